"""What the report of k-means shows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparkmine.cluster.fitted import Clusters
from sparkmine.report.parts import Bars, HeatMap, Page, Plot, Section, Table

if TYPE_CHECKING:
    from sparkmine.cluster.model import KMeansModel

_CLUSTERS, _DRAWN, _FEATURES = 1000, 30, 25
_CURVES = (
    ("silhouette", "Silhouette", "Higher is better. The highest was kept."),
    ("sse", "Sum of squared distances", "It always falls. Look for a bend."),
    ("calinski_harabasz", "Calinski-Harabasz index", "Higher is better."),
    ("davies_bouldin", "Davies-Bouldin index", "Lower is better."),
)


def page(model: KMeansModel) -> Page:
    clusters, metrics, k = model.clusters, model.summary["metrics"], model.k
    shares, names = (clusters.sizes / clusters.sizes.sum()).tolist(), [f"Cluster {n}" for n in range(k)]
    facts = [("rows", model.summary["counts"]["rows"]), ("clusters", k), ("features", len(clusters.axes))]
    indices = (
        ("silhouette (1 is well apart)", metrics["silhouette"]),
        ("Hopkins (0.5 is no structure)", metrics["hopkins"]),
    )
    facts += [fact for fact in indices if fact[1] is not None]
    table = Table(["Cluster", "Rows", "Share", "Spread", "What sets it apart"], cluster_rows(clusters, _CLUSTERS), True)
    sections = [
        Section(
            "The clusters",
            "Spread is the typical distance of a row from its center." + _cut(k, _CLUSTERS),
            [table],
            wide=True,
        ),
        _heat_map(clusters, names),
        Section(
            "Sizes",
            "Each cluster's share of the rows." + _cut(k, _DRAWN),
            [Bars(names[:_DRAWN], shares[:_DRAWN], percent=True)],
        ),
        _view(clusters, names),
        *(_choosing(model.summary["choices"]) if len(model.summary["choices"]) > 1 else ()),
    ]
    finding = (
        f"The rows fall into {k:,} clusters{separation(metrics)}. "
        f"The largest holds {shares[0]:.0%} of them: {clusters.traits(0)}."
    )
    return Page("Segments", finding, facts, sections)


def cluster_rows(clusters: Clusters, most: int) -> list[list[Any]]:
    sizes, spread = clusters.sizes, clusters.spread
    return [
        [n, round(sizes[n]), float(sizes[n] / sizes.sum()), float(spread[n]), clusters.traits(n)]
        for n in range(min(most, len(sizes)))
    ]


def separation(metrics: dict[str, Any]) -> str:
    silhouette = metrics["silhouette"]
    if silhouette is None:
        return ""
    return ", which " + (
        "are well apart" if silhouette > 0.5 else "overlap somewhat" if silhouette > 0.25 else "overlap a lot"
    )


def _cut(total: int, shown: int, what: str = "largest clusters") -> str:
    return f" Only the {shown:,} {what} of {total:,} are shown." if total > shown else ""


def _heat_map(clusters: Clusters, names: list[str]) -> Section:
    standing, means = clusters.standing[:_DRAWN], clusters.means[:_DRAWN]
    axes = np.sort(np.argsort(-np.abs(standing).max(axis=0), kind="stable")[:_FEATURES])
    heat = HeatMap(
        "Mean",
        names[:_DRAWN],
        [clusters.axes[n] for n in axes],
        (standing.T[axes] / 2).tolist(),
        means.T[axes].tolist(),
    )
    cuts = _cut(len(names), _DRAWN) + _cut(len(clusters.axes), _FEATURES, "most telling features")
    return Section(
        "Profiles",
        f"Each cluster's means. Orange is above the mean of all rows, and blue below.{cuts}",
        [heat],
        wide=True,
    )


def _view(clusters: Clusters, names: list[str]) -> Section:
    plot = Plot("first principal component", "second principal component", dots=clusters.view.tolist(), groups=names)
    repeats = " Colours repeat after ten clusters." if len(names) > 10 else ""
    note = f"A sample of {len(clusters.view):,} rows, on the two directions in which they differ most.{repeats}"
    return Section("A view from above", note, [plot])


def _choosing(choices: list[dict[str, Any]]) -> list[Section]:
    sections = []
    for key, name, advice in _CURVES:
        curve = [(choice["k"], choice[key]) for choice in choices if choice[key] is not None]
        sections.append(Section(f"Choosing k: {name}", advice, [Plot("k", name, [(name, curve)])] if curve else []))
    return sections
