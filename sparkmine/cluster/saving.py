"""Fitted k-means as a result folder, and back."""

from typing import Any

import numpy as np
import pyarrow as pa

from sparkmine.cluster.fitted import Clusters
from sparkmine.cluster.model import KMeansModel
from sparkmine.cluster.points import Space
from sparkmine.cluster.tables import center_table, profile_table
from sparkmine.engine.batches import as_lists
from sparkmine.engine.progress import step
from sparkmine.storage.publishing import Draft
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable
from sparkmine.table.scaling import Scaling

_VECTORS = ("tie_order", "sizes", "mean_distance", "distance_sd")
_MATRICES = ("centers", "means", "standing")


def write(model: KMeansModel, draft: Draft) -> dict[str, Any]:
    clusters, scaling = model.clusters, model.clusters.space.scaling
    state = {name: getattr(clusters, name) for name in _VECTORS} | {
        name: as_lists(getattr(clusters, name)) for name in _MATRICES
    }
    with step(model.spark, "writing the result", model.summary["seconds"]):
        draft.write_table("centers", center_table(clusters, model.is_weighted))
        view = pa.table(list(clusters.view.T), names=["x", "y", "cluster"])
        draft.write_table("view", SmallTable.of(view))
        draft.write_table("profiles", profile_table(clusters, model.is_weighted))
        draft.write_table("state", SmallTable.of(pa.table({"cluster": np.arange(model.k), **state})))
    return {
        "names": clusters.names,
        "widths": clusters.widths,
        "axes": clusters.axes,
        "cosine": clusters.space.cosine,
        "scaling": {name: None if values is None else values.tolist() for name, values in vars(scaling).items()},
    }


def read(result: SavedResult) -> KMeansModel:
    saved, table = result.run["model"], result.small_table("state").table.sort_by("cluster").combine_chunks()
    scaling: Any = {name: None if values is None else np.array(values) for name, values in saved["scaling"].items()}
    state = {name: table[name].to_numpy() for name in _VECTORS}
    state |= {name: table[name].chunk(0).flatten().to_numpy().reshape(table.num_rows, -1) for name in _MATRICES}
    view = np.column_stack([values.to_numpy() for values in result.small_table("view").table.columns])
    space = Space(Scaling(**scaling), saved["cosine"])
    clusters = Clusters(saved["names"], saved["widths"], saved["axes"], space, view=view, **state)
    return KMeansModel(result.folder.spark, clusters, result.summary)
