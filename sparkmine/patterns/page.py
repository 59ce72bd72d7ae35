"""What the report of a basket model shows."""

from typing import Any

import numpy as np

from sparkmine.patterns.fitted import FittedBaskets
from sparkmine.patterns.rules.highlights import EACH
from sparkmine.report.parts import Bars, Links, Page, Plot, Section, Table, spelled

_LINKS, _TOP_ITEMS = 20, 20


def page(fitted: FittedBaskets, rules: list[dict[str, Any]], summary: dict[str, Any]) -> Page:
    counts, by = summary["counts"], [key.name for key in fitted.preparation.by]
    facts = [("baskets", counts["baskets"]), ("frequent itemsets", counts["itemsets"]), ("rules", counts["rules"])]
    facts += (
        [("segments", counts["segments"])] if by else [("baskets needed for an itemset", int(fitted.min_counts[0]))]
    )
    if rate := summary["metrics"].get("hit_rate"):
        facts.append((f"hit rate at {rate['top']} (popular items: {rate['popularity']:.1%})", f"{rate['rules']:.1%}"))
    sections = [*(_rule_sections(rules, counts["rules"], by) if rules else ()), _top_items(fitted, counts["baskets"])]
    return Page("What is bought together", _finding(rules, by), facts, sections)


def _finding(rules: list[dict[str, Any]], by: list[str]) -> str:
    if not rules:
        return "No rule reached the thresholds. A lower support or confidence would find some."
    # The most baskets above chance: the highest lift alone is often a rare accident.
    best = max(
        rules, key=lambda rule: (rule["count"] * (1 - 1 / rule["lift"]) * min(rule["lift"], 10), rule["confidence"])
    )
    place = f"Where {', '.join(by)} is {spelled(best['segment'])}, " if by else ""
    return (
        f"{place}{best['confidence']:.0%} of the baskets with {spelled(best['antecedent'])} also hold "
        f"{spelled(best['consequent'])}: {best['lift']:.1f} times as often as baskets in general. "
        f"That is {best['count']:,} baskets."
    )


def _rule_sections(rules: list[dict[str, Any]], total: int, by: list[str]) -> list[Section]:
    cut = (
        f" Only the top {len(rules):,} of {total:,} rules are shown: "
        f"the {EACH:,} of highest lift and the {EACH:,} most common."
    )
    shown = cut if len(rules) < total else ""
    names = ("antecedent", "consequent", "count", "support", "confidence", "lift")
    rows = [[*map(str, rule["segment"]), *(rule[name] for name in names)] for rule in rules]
    table = Table(
        [*by, "If a basket holds", "it also holds", "Baskets", "Support", "Confidence", "Lift"],
        rows,
        True,
        ("Baskets", "Confidence", "Lift"),
    )
    dots = [(rule["support"], rule["confidence"], rule["lift"]) for rule in reversed(rules)]
    # Short rules first, since a long one mostly repeats a short one.
    strongest = sorted((rule for rule in rules if rule["lift"] > 1), key=lambda rule: len(rule["antecedent"]))[:_LINKS]
    links = [(spelled(rule["antecedent"]), spelled(rule["consequent"]), rule["lift"]) for rule in strongest]
    return [
        Section(
            "Rules",
            "Support is the share of all baskets that hold both sides. "
            "Confidence is how often the left side comes with the "
            f"right. Lift is how many times more often than chance. Click a heading to sort.{shown}",
            [table],
            wide=True,
        ),
        Section(
            "Support against confidence",
            "Each dot is a rule of the table. Common and reliable rules lie to the upper right.",
            [Plot("support", "confidence", dots=dots, scale="lift", log_x=True)],
        ),
        Section("The strongest short rules", "A thicker line has a higher lift.", [Links(links)] if links else []),
    ]


def _top_items(fitted: FittedBaskets, baskets: int) -> Section:
    vocabulary = fitted.tables.vocabulary.value
    plain = fitted.preparation.is_plain_item(vocabulary.values)
    counts = np.bincount(vocabulary.place, vocabulary.counts, len(vocabulary.values)) * plain
    top = np.argsort(-counts, kind="stable")[: min(_TOP_ITEMS, np.count_nonzero(counts))]
    bars = Bars(
        [str(item) for item in vocabulary.values.take(top).to_pylist()], (counts[top] / baskets).tolist(), percent=True
    )
    return Section(
        "The most common items", "The share of all baskets that hold each.", [bars] if len(top) else [], wide=True
    )
