"""What the job's summary and the report both say of a basket model."""

from collections.abc import Sequence
from typing import Any

from sparkmine.patterns.input.vocabulary import NAMES_OF
from sparkmine.patterns.rules.families import EXCESS, EXCESS_VALUE, N_RULES

_LISTED = 12


def notes(summary: dict[str, Any]) -> list[str]:
    """Say what was left out, and what may mislead."""
    counts, thresholds, said = summary["counts"], summary["thresholds"], []
    for name, rows in counts.get("negative_rows", {}).items():
        said.append(
            f"{name} is negative in {rows:,} rows, which were mined as sales. Set `quantity` to leave them out."
        )
    outside = "".join(f", such as {name!r}" for name in counts.get("outside_hierarchy", ())[:1])
    for key, text in (
        ("returns", "rows were left out for a `quantity` of zero or less."),
        ("null_baskets", "rows were skipped for a null basket or basket key."),
        ("large_baskets", "baskets were left out as larger than `max_basket_size`."),
        ("items_outside_hierarchy", f"items are not in the `hierarchy`{outside}. They were mined without a group."),
    ):
        if counts.get(key):
            said.append(f"{counts[key]:,} {text}")
    if small := thresholds.get("small_segments"):
        listed = "; ".join(thresholds["too_small"][:_LISTED]) + ("; and more" if small > _LISTED else "")
        said.append(f"{small:,} of {counts['segments']:,} segments have too few baskets to mine: {listed}.")
    if length := thresholds.get("max_length"):
        said.append(
            f"Itemsets stop at {length} items, since copies of a large basket make thousands of them equally frequent. "
            "`kind` closed gives such a basket as one itemset."
        )
    return said


def described(row: dict[str, Any], side: str) -> list[str]:
    """Give the items of one column of a result's row, each with its description if it has one."""
    names = row.get(NAMES_OF[side]) or [None] * len(row[side])
    return [f"{name} ({item})" if name else str(item) for item, name in zip(row[side], names, strict=True)]


def rule_cells(rule: dict[str, Any], by: Sequence[str]) -> list[Any]:
    """Give the segment and both sides."""
    return [*(str(rule[name]) for name in by), described(rule, "antecedent"), described(rule, "consequent")]


def family_table(families: list[dict[str, Any]], by: Sequence[str]) -> tuple[list[str], list[list[Any]]]:
    """Give the headers, and a line for each family."""
    stakes = {EXCESS: "Beyond chance"} | ({EXCESS_VALUE: "Value"} if families and EXCESS_VALUE in families[0] else {})
    headers = [*by, "If a basket holds", "it also holds", "Baskets", *stakes.values(), "Confidence", "Lift", "Rules"]

    def line(row: dict[str, Any]) -> list[Any]:
        at_stake = [round(row[name], 1) for name in stakes]
        return [*rule_cells(row, by), row["count"], *at_stake, row["confidence"], row["lift"], row[N_RULES]]

    return headers, list(map(line, families))
