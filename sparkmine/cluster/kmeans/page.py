"""What the report of k-means shows."""

from typing import Any

import numpy as np

from sparkmine.cluster.kmeans.clusters import Clusters
from sparkmine.cluster.kmeans.quality import WELL_APART, holds_only_outliers
from sparkmine.report.parts import Bars, HeatMap, Page, Plot, Section, Table

_CLUSTERS, _DRAWN, _FEATURES, _PRINTED = 1000, 30, 25, 20
_CURVES = (
    ("silhouette", "Silhouette", "Higher is better."),
    ("sse", "Sum of squared distances", "It always falls. Look for a bend."),
    ("calinski_harabasz", "Calinski-Harabasz index", "Higher is better."),
    ("davies_bouldin", "Davies-Bouldin index", "Lower is better."),
)


def page(clusters: Clusters, summary: dict[str, Any], notes: list[str]) -> Page:
    metrics, choices, k = summary["metrics"], summary["choices"], len(clusters.sizes)
    shares, names = (clusters.sizes / clusters.sizes.sum()).tolist(), [f"Cluster {n}" for n in range(k)]
    facts = [("rows", summary["counts"]["rows"]), ("clusters", k), ("features", len(clusters.axes))]
    indices = {"silhouette (1 is well apart)": "silhouette", "Hopkins (0.5 is no structure)": "hopkins"}
    facts += [(shown, metrics[name]) for shown, name in indices.items() if metrics[name] is not None]
    spread = "Spread is the typical distance of a row from its center." + _cut(k, _CLUSTERS)
    sizes = Bars(names[:_DRAWN], shares[:_DRAWN], percent=True)
    sections = [
        Section("The clusters", spread, [_table(clusters, _CLUSTERS)], wide=True),
        _heat_map(clusters, names),
        Section("Sizes", "Each cluster's share of the rows." + _cut(k, _DRAWN), [sizes]),
        _view(clusters, names),
        *(_choosing(choices) if len(choices) > 1 else ()),
    ]
    finding = (
        f"The rows fall into {k:,} clusters{_separation(clusters, metrics['silhouette'])}. "
        f"The largest holds {shares[0]:.0%} of them: {clusters.traits(0)}."
    )
    tried = [Table(list(choices[0]), [list(choice.values()) for choice in choices])] * (len(choices) > 1)
    printed = [
        Section("Choosing k", "", tried),
        Section("Clusters." + _cut(k, _PRINTED), "", [_table(clusters, _PRINTED)]),
    ]
    return Page("Segments", finding, facts, sections, notes, printed)


def _table(clusters: Clusters, most: int) -> Table:
    sizes, spread = clusters.sizes, clusters.spread
    rows = [
        [n, round(sizes[n]), float(sizes[n] / sizes.sum()), float(spread[n]), clusters.traits(n)]
        for n in range(min(most, len(sizes)))
    ]
    return Table(["Cluster", "Rows", "Share", "Spread", "What sets it apart"], rows, True)


def _separation(clusters: Clusters, silhouette: float | None) -> str:
    if outlying := int(holds_only_outliers(clusters.sizes).sum()):
        return f", but {outlying:,} of them {'holds' if outlying == 1 else 'hold'} only a few outliers"
    if silhouette is None:
        return ""
    return ", which " + (
        "are well apart" if silhouette > WELL_APART else "overlap somewhat" if silhouette > 0.25 else "overlap a lot"
    )


def _cut(total: int, shown: int, what: str = "largest clusters") -> str:
    return f" Only the {shown:,} {what} of {total:,} are shown." if total > shown else ""


def _heat_map(clusters: Clusters, names: list[str]) -> Section:
    standing = clusters.standing[:_DRAWN]
    axes = np.sort(np.argsort(-np.abs(standing).max(axis=0), kind="stable")[:_FEATURES])
    means = [[clusters.mean_text(n, axis) for n in range(len(standing))] for axis in axes]
    heat = HeatMap("Mean", names[:_DRAWN], [clusters.axes[n] for n in axes], (standing.T[axes] / 2).tolist(), means)
    cuts = " Long tails were compressed before averaging." * (clusters.space.scaling.knee is not None)
    cuts += _cut(len(names), _DRAWN) + _cut(len(clusters.axes), _FEATURES, "most telling features")
    note = f"Each cluster's means. Orange is above the mean of all rows, and blue below.{cuts}"
    return Section("Profiles", note, [heat], wide=True)


def _view(clusters: Clusters, names: list[str]) -> Section:
    plot = Plot("first principal component", "second principal component", dots=clusters.view.tolist(), groups=names)
    repeats = " Colours repeat after ten clusters." if len(names) > 10 else ""
    note = f"A sample of {len(clusters.view):,} rows, on the two directions in which they differ most.{repeats}"
    return Section("The rows in two dimensions", note, [plot])


def _choosing(choices: list[dict[str, Any]]) -> list[Section]:
    sections = []
    for key, name, advice in _CURVES:
        curve = [(choice["k"], choice[key]) for choice in choices if choice[key] is not None]
        sections.append(Section(f"Choosing k: {name}", advice, [Plot("k", name, [(name, curve)])] if curve else []))
    return sections
