"""A tree in words: merged IF-THEN rules, and an indented outline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sparkmine.engine.compiling import Int64Array
from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.table.classes import Classes
from sparkmine.table.features import TIMES, Feature

_MOST_NAMED = 12


@dataclass(frozen=True)
class Condition:
    """What a path says of one feature: a range, or the categories that it is among or is not."""

    low: float = -math.inf
    high: float = math.inf
    among: frozenset[str] | None = None
    outside: frozenset[str] = frozenset()
    missing: bool = True


def narrowed(tree: Tree, node: int, before: Condition) -> Condition:
    """Add the step from a node's parent to what was known of that feature."""
    parent, is_default = int(tree.nodes.parent[node]), bool(tree.nodes.is_default[node])
    threshold, siblings = float(tree.thresholds[parent]), tree.children[parent]
    if not math.isnan(threshold):
        before = replace(before, missing=before.missing and is_default)
        if node == siblings[0]:
            return replace(before, high=min(before.high, threshold))
        return replace(before, low=max(before.low, threshold))
    listed = {value for each in (siblings if is_default else [node]) for value in tree.listed.get(each, ())}
    values = frozenset(value for value in listed if value is not None)
    missing = before.missing and (None in listed) != is_default
    if not is_default:
        return replace(before, among=values, missing=missing)
    if before.among is not None:
        return replace(before, among=before.among - values, missing=missing)
    return replace(before, outside=before.outside | values, missing=missing)


def worded(tree: Tree, number: int, condition: Condition) -> str:
    feature = tree.features[number]
    known = tree.few_categories[number]
    if condition.among is None and 0 < len(known - condition.outside) <= len(condition.outside):
        condition = replace(condition, among=known - condition.outside)
    text = _categories(feature.name, condition) if feature.categorical else _range(feature, condition)
    if text is None:
        return f"{feature.name} is missing"
    if not text:
        return f"{feature.name} is not missing"
    return f"({text} or missing)" if condition.missing and feature.has_missing else text


def step_text(tree: Tree, node: int) -> str:
    """Word the one step that leads to a node."""
    return worded(tree, int(tree.nodes.feature[tree.nodes.parent[node]]), narrowed(tree, node, Condition()))


def rule_texts(tree: Tree, leaves: Int64Array) -> list[str]:
    """Word the path to each of the leaves, with one condition for each feature."""
    parents, features = tree.nodes.parent.tolist(), tree.nodes.feature.tolist()

    @cache
    def path(node: int) -> dict[int, tuple[Condition, str]]:
        if not node:
            return {}
        above, number = path(parents[node]), features[parents[node]]
        condition = narrowed(tree, node, above[number][0] if number in above else Condition())
        return above | {number: (condition, worded(tree, number, condition))}

    conditions = (" AND ".join(text for _, text in path(leaf).values()) or "true" for leaf in leaves.tolist())
    return [
        f"IF {text} THEN {tree.target.label.name} = {tree.verdict(leaf)}"
        for text, leaf in zip(conditions, leaves.tolist(), strict=True)
    ]


def outline(tree: Tree, max_depth: int | None, node: int = 0, depth: int = 0) -> Iterator[str]:
    share = f"{tree.outputs[node, tree.predicted[node]]:.0%} of " if isinstance(tree.target, Classes) else ""
    cut_off = depth == max_depth and tree.children[node]
    verdict = f"{tree.verdict(node)} ({share}{tree.rows[node]:,.0f} rows)"
    step = step_text(tree, node) if node else "all rows"
    yield f"{'|   ' * depth}{step}: {verdict}{' ...' if cut_off else ''}"
    for child in () if cut_off else tree.children[node]:
        yield from outline(tree, max_depth, child, depth + 1)


def value_text(feature: Feature, value: float) -> str:
    """Spell a threshold. Dates and times are whole units, so the one below the midpoint serves as well."""
    if feature.kind in TIMES:
        return feature.time_text(value)
    is_plain = 1e-6 < abs(value) < 1e15
    return np.format_float_positional(value, 12, fractional=False, trim="-") if is_plain else f"{value:.12g}"


def _range(feature: Feature, condition: Condition) -> str | None:
    if condition.low == math.inf:
        return None
    if condition.high == math.inf:
        return f"{feature.name} > {value_text(feature, condition.low)}" if condition.low > -math.inf else ""
    above = f"{value_text(feature, condition.low)} < " if condition.low > -math.inf else ""
    return f"{above}{feature.name} <= {value_text(feature, condition.high)}"


def _categories(name: str, condition: Condition) -> str | None:
    values, among = (condition.outside, False) if condition.among is None else (condition.among, True)
    if not values:
        return None if among else ""
    named = sorted(values)
    if len(named) == 1:
        return f"{name} {'=' if among else '!='} {named[0]}"
    more = f" and {len(named) - _MOST_NAMED:,} more" if len(named) > _MOST_NAMED else ""
    return f"{name} {'in' if among else 'not in'} {{{', '.join(named[:_MOST_NAMED])}{more}}}"
