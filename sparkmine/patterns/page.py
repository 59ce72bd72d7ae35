"""What the report of a basket model shows."""

from typing import Any

import numpy as np

from sparkmine.patterns.fitted import FittedBaskets
from sparkmine.patterns.input.vocabulary import NAME, NAMES_OF
from sparkmine.patterns.rules.highlights import EACH
from sparkmine.patterns.wording import described, family_table, notes, rule_cells
from sparkmine.report.parts import Bars, Links, Page, Plot, Section, Table, spelled

_LINKS, _TOP_ITEMS, _OTHER_ITEMS = 20, 20, 2
SHOWN_FAMILIES = 200
_NO_RULE = "No rule reached the thresholds. A lower support or confidence would find some."
_NO_FAMILY = "No rule that may be recommended is more common than chance would make it."

type Row = dict[str, Any]


def page(fitted: FittedBaskets, families: list[Row], rules: list[Row], summary: dict[str, Any]) -> Page:
    counts, by = summary["counts"], [key.name for key in fitted.preparation.by]
    facts = [(name, counts[name]) for name in ("baskets", "itemsets", "rules")]
    facts.append(("families of rules", counts["families"]))
    facts += (
        [("segments", counts["segments"])] if by else [("baskets needed for an itemset", int(fitted.min_counts[0]))]
    )
    if rate := summary["metrics"].get("hit_rate"):
        facts.append((f"hit rate at {rate['top']} (popular items: {rate['popularity']:.1%})", f"{rate['rules']:.1%}"))
    sections = [
        *([_family_section(families, counts["families"], by)] if families else ()),
        *(_rule_sections(rules, counts["rules"], by) if rules else ()),
        _top_items(fitted, counts["baskets"]),
    ]
    finding = _finding(families[0], by) if families else _NO_FAMILY if rules else _NO_RULE
    return Page("What is bought together", finding, facts, sections, notes(summary))


def _finding(best: Row, by: list[str]) -> str:
    *segment, left, right = rule_cells(best, by)
    place = f"Where {', '.join(by)} is {spelled(segment)}, " if by else ""
    return (
        f"{place}{best['confidence']:.0%} of the baskets with {spelled(left)} also hold {spelled(right)}: "
        f"{best['lift']:.1f} times as often as baskets in general. That is {best['count']:,} baskets."
    )


def _family_section(families: list[Row], total: int, by: list[str]) -> Section:
    headers, rows = family_table(families, by)
    for family, row in zip(families, rows, strict=True):
        leading = {*described(family, "antecedent"), *described(family, "consequent")}
        others = [item for item in described(family, "items") if item not in leading]
        more = len(others) - _OTHER_ITEMS
        row.append(spelled(others[:_OTHER_ITEMS]) + (f" and {more} more" if more > 0 else ""))
    value = " Value is that number times the value of both sides." if "Value" in headers else ""
    cut = f" The first {len(families):,} of {total:,} are shown." if len(families) < total else ""
    return Section(
        "Families of rules",
        "Rules about mostly the same baskets are one line, led by the rule with the most at stake. Beyond chance is "
        f"how many more baskets hold both sides than if they were unrelated.{value}{cut}",
        [Table([*headers, "Other items in the family"], rows, True)],
        wide=True,
    )


def _rule_sections(rules: list[Row], total: int, by: list[str]) -> list[Section]:
    cut = (
        f" Only the top {len(rules):,} of {total:,} rules are shown: "
        f"the {EACH:,} of highest lift and the {EACH:,} most common."
    )
    shown = cut if len(rules) < total else ""
    rows = [
        [*rule_cells(rule, by), *(rule[name] for name in ("count", "support", "confidence", "lift"))] for rule in rules
    ]
    headers = [*by, "If a basket holds", "it also holds", "Baskets", "Support", "Confidence", "Lift"]
    table = Table(headers, rows, True, ("Baskets", "Confidence", "Lift"))
    dots = [(rule["support"], rule["confidence"], rule["lift"]) for rule in reversed(rules)]
    # Short rules first, since a long one mostly repeats a short one.
    strongest = sorted((rule for rule in rules if rule["lift"] > 1), key=lambda rule: len(rule["antecedent"]))[:_LINKS]
    links = [
        (spelled(described(rule, "antecedent")), spelled(described(rule, "consequent")), rule["lift"])
        for rule in strongest
    ]
    meaning = (
        "Support is the share of all baskets that hold both sides. Confidence is how often the left side comes with "
        f"the right. Lift is how many times more often than chance. Click a heading to sort.{shown}"
    )
    reading = "Each dot is a rule of the table. Common and reliable rules lie to the upper right."
    plot = Plot("support", "confidence", dots=dots, scale="lift", log_x=True)
    return [
        Section("Rules", meaning, [table], wide=True),
        Section("Support against confidence", reading, [plot]),
        Section("The strongest short rules", "A thicker line has a higher lift.", [Links(links)] if links else []),
    ]


def _top_items(fitted: FittedBaskets, baskets: int) -> Section:
    vocabulary = fitted.tables.vocabulary.value
    plain = fitted.preparation.is_plain_item(vocabulary.values)
    counts = np.bincount(vocabulary.place, vocabulary.counts, len(vocabulary.values)) * plain
    top = np.argsort(-counts, kind="stable")[: min(_TOP_ITEMS, np.count_nonzero(counts))]
    items = {"items": vocabulary.values.take(top).to_pylist()}
    if NAME in vocabulary.details:
        items[NAMES_OF["items"]] = vocabulary.names.take(top).to_pylist()
    bars = Bars(described(items, "items"), (counts[top] / baskets).tolist(), percent=True)
    return Section(
        "The most common items", "The share of all baskets that hold each.", [bars] if len(top) else [], wide=True
    )
