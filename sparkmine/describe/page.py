"""What the report of a description shows."""

from itertools import pairwise
from typing import Any

import numpy as np

from sparkmine.report.parts import Bars, Page, Section, Table, spelled

_CHARTS, _PAIRS, _COLUMNS = 60, 200, 2000
_SIZE_EDGES = np.array([0, 1, 2, 3, 4, 5, 6, 11, 21, 51, 101, 501])
_HEADERS = ("Column", "Type", "Missing", "Distinct", "Mean", "Min", "Q1", "Median", "Q3", "Max", "Most common")


def page(counts: dict[str, int], findings: dict[str, Any]) -> Page:
    columns, baskets = findings["columns"], findings["baskets"]
    facts = [("rows", counts["rows"]), *([("columns", len(columns))] if columns else [])]
    if baskets:
        facts += [("baskets", baskets["baskets"]), ("distinct items", baskets["items"])]
        facts.append(("items in a median basket", baskets["median_size"]))
    limits = {_CHARTS: "have a chart", _COLUMNS: "are listed"}
    cuts = "".join(f" Only the first {most:,} {what}." for most, what in limits.items() if len(columns) > most)
    table = [Table(_HEADERS, _column_rows(columns[:_COLUMNS]), True, digits=5)] if columns else []
    tests = {"cramers_v": "V", "chi2": "χ²", "p": "p"}
    sections = [
        Section("Columns", f"Missing is a share of the rows.{cuts}", table, wide=True),
        *(_basket_sections(baskets) if baskets else ()),
        _pairs("Numbers that move together", "Pearson's r runs from -1 to 1.", findings["correlations"], {"r": "r"}),
        _pairs("Categories that go together", "Cramér's V runs from 0 to 1.", findings["chi2"], tests),
        *(_chart(each) for each in columns[:_CHARTS]),
    ]
    finding = " ".join(_remarks(counts, findings)) or "No value is missing, and no column is constant."
    printed = [Section("Columns", "", [Table(_HEADERS, _column_rows(columns[:_CHARTS]), digits=5)])]
    return Page("A look at the input", finding, facts, sections, printed=printed)


def _column_rows(columns: list[dict[str, Any]]) -> list[list[Any]]:
    def row(each: dict[str, Any]) -> list[Any]:
        figures = [each[name] for name in ("distinct", "mean", "min", "q1", "median", "q3", "max")]
        commonest = each["common"][0]["value"] if each["common"] else None
        return [each["column"], each["type"], float(f"{each['missing']:.3g}"), *figures, commonest]

    return list(map(row, columns))


def _remarks(counts: dict[str, int], findings: dict[str, Any]) -> list[str]:
    """Say what may need attention before mining."""
    columns, baskets, said = findings["columns"], findings["baskets"], []
    if gaps := sorted((each for each in columns if each["missing"]), key=lambda each: -each["missing"]):
        listed = ", ".join(f"{each['column']} ({100 * each['missing']:.2g}%)" for each in gaps[:4])
        said.append(f"Values are missing in {listed}.")
    if constant := [each["column"] for each in columns if each["distinct"] <= 1]:
        said.append(f"Every row has the same {spelled(constant[:4])}.")
    if counts.get("repeated_rows"):
        said.append(f"{counts['repeated_rows']:,} rows repeat an earlier one.")
    if baskets and baskets["giant_baskets"]:
        said.append(
            f"{baskets['giant_baskets']:,} baskets hold more than {baskets['giant_above']:,} items, the largest "
            f"{baskets['largest_size']:,}; max_basket_size would leave them out."
        )
    if baskets and baskets["names_alike"]:
        example = " and ".join(baskets["examples_alike"][0])
        said.append(
            f"{baskets['names_alike']:,} names have spellings that differ only in letter case "
            f"or outer spaces, such as {example}."
        )
    return said


def _basket_sections(baskets: dict[str, Any]) -> list[Section]:
    if not baskets["top_items"]:
        return []
    size, number = np.array(baskets["sizes"]).T
    by_range = np.bincount(np.searchsorted(_SIZE_EDGES, size, side="right") - 1, number).astype(int)
    ranges = [f"{low}" if high == low + 1 else f"{low} to {high - 1}" for low, high in pairwise(_SIZE_EDGES)]
    labels, first = ([*ranges, f"over {_SIZE_EDGES[-1] - 1}"][: len(by_range)], int(np.flatnonzero(by_range)[0]))
    sizes, (items, counts) = Bars(labels[first:], by_range[first:].tolist()), zip(*baskets["top_items"], strict=True)
    common = Bars(items, [count / baskets["baskets"] for count in counts], percent=True)
    alike = Table(["Spellings"], [[" | ".join(names)] for names in baskets["examples_alike"]])
    apart = f"The first of {baskets['names_alike']:,}. They are mined as different items."
    return [
        Section("Basket sizes", "Baskets by their number of distinct items.", [sizes]),
        Section("The most common items", "The share of all baskets that hold each.", [common]),
        Section("Names that are nearly equal", apart, [alike] if alike.rows else []),
    ]


def _pairs(title: str, note: str, pairs: list[dict[str, Any]], figures: dict[str, str]) -> Section:
    cut = f" Only the {_PAIRS} strongest of {len(pairs):,} pairs are shown." if len(pairs) > _PAIRS else ""
    rows = [[pair["first"], pair["second"], *(pair[key] for key in figures)] for pair in pairs[:_PAIRS]]
    return Section(title, note + cut, [Table(["Column", "and", *figures.values()], rows)] if rows else [])


def _chart(described: dict[str, Any]) -> Section:
    common, histogram = described["common"], described["histogram"]
    if histogram and described["distinct"] > len(common):
        ranges = [f"{spelled(each['low'], 4)} to {spelled(each['high'], 4)}" for each in histogram]
        bars = Bars(ranges, [each["count"] for each in histogram])
        return Section(described["column"], "Rows in each range.", [bars])
    repeats = common and common[0]["count"] > 1
    bars = Bars([each["value"] for each in common], [each["count"] for each in common])
    return Section(described["column"], "Rows with the most common values.", [bars] if repeats else [])
