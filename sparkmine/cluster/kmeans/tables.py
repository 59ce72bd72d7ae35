"""Fitted clusters as tables, and back."""

from typing import Any

import numpy as np
import pyarrow as pa

from sparkmine.cluster.kmeans.clusters import Clusters
from sparkmine.cluster.points import Space
from sparkmine.engine.batches import as_lists, as_maps
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.table.features import Feature
from sparkmine.table.scaling import Scaling

_VECTORS = ("tie_order", "sizes", "mean_distance", "distance_sd")
_MATRICES = ("centers", "means", "standing")


def center_table(clusters: Clusters, weighted: bool) -> SmallTable:
    return _table(clusters, weighted, center=as_lists(clusters.space.scaling.undo(clusters.centers)))


def profile_table(clusters: Clusters, weighted: bool) -> SmallTable:
    share, standing = clusters.sizes / clusters.sizes.sum(), as_maps(clusters.axes, clusters.standing)
    traits = [clusters.traits(cluster) for cluster in range(len(share))]
    return _table(clusters, weighted, share=share, spread=clusters.spread, traits=traits, standing=standing)


def saved_state(clusters: Clusters, weighted: bool) -> tuple[dict[str, SmallTable], dict[str, Any]]:
    state = {name: getattr(clusters, name) for name in _VECTORS} | {
        name: as_lists(getattr(clusters, name)) for name in _MATRICES
    }
    tables = {
        "centers": center_table(clusters, weighted),
        "profiles": profile_table(clusters, weighted),
        "view": SmallTable.of(pa.table(list(clusters.view.T), names=["x", "y", "cluster"])),
        "state": SmallTable.of(pa.table({"cluster": np.arange(len(clusters.sizes)), **state})),
    }
    scaling = {
        name: None if values is None else values.tolist() for name, values in vars(clusters.space.scaling).items()
    }
    return tables, {"cosine": clusters.space.cosine, "scaling": scaling}


def read_clusters(result: SavedResult, features: list[Feature]) -> Clusters:
    saved, table = result.run["model"], result.small_table("state").table.sort_by("cluster").combine_chunks()
    scaling: Any = {name: None if values is None else np.array(values) for name, values in saved["scaling"].items()}
    state = {name: table[name].to_numpy() for name in _VECTORS}
    state |= {name: table[name].chunk(0).flatten().to_numpy().reshape(table.num_rows, -1) for name in _MATRICES}
    view = np.column_stack([values.to_numpy() for values in result.small_table("view").table.columns])
    return Clusters(features, Space(Scaling(**scaling), saved["cosine"]), view=view, **state)


def _table(clusters: Clusters, weighted: bool, **columns: Any) -> SmallTable:
    sizes = clusters.sizes if weighted else clusters.sizes.astype(np.int64)
    return SmallTable.of(pa.table({"cluster": np.arange(len(sizes), dtype=np.int32), "size": sizes, **columns}))
