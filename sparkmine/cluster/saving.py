"""Fitted k-means as a result folder, and back."""

from typing import Any

import numpy as np
import pyarrow as pa

from sparkmine.cluster.fitted import Clusters
from sparkmine.cluster.model import KMeansModel
from sparkmine.cluster.points import Space
from sparkmine.engine.batches import as_lists
from sparkmine.engine.progress import step
from sparkmine.prepare.scaling import Scaling
from sparkmine.storage.publishing import Draft
from sparkmine.storage.results import SavedResult

_VECTORS = ("tie_order", "sizes", "mean_distance", "distance_sd")
_MATRICES = ("centers", "means", "standing")


def write(model: KMeansModel, draft: Draft) -> dict[str, Any]:
    clusters, scaling = model.clusters, model.clusters.space.scaling
    state = {name: getattr(clusters, name) for name in _VECTORS} | {
        name: as_lists(getattr(clusters, name)) for name in _MATRICES
    }
    with step(model.spark, "writing the result", model.summary["seconds"]):
        draft.write_table("centers", model.centers.coalesce(1))
        view = pa.table(list(clusters.view.T), names=["x", "y", "cluster"])
        draft.write_table("view", model.spark.createDataFrame(view).coalesce(1))
        draft.write_table("profiles", model.profiles.coalesce(1))
        draft.write_table(
            "state", model.spark.createDataFrame(pa.table({"cluster": np.arange(model.k), **state})).coalesce(1)
        )
    return {
        "names": clusters.names,
        "widths": clusters.widths,
        "axes": clusters.axes,
        "cosine": clusters.space.cosine,
        "scaling": {name: None if values is None else values.tolist() for name, values in vars(scaling).items()},
    }


def read(result: SavedResult) -> KMeansModel:
    saved, table = result.run["model"], result.table("state").toArrow().sort_by("cluster").combine_chunks()
    scaling: Any = {name: None if values is None else np.array(values) for name, values in saved["scaling"].items()}
    state = {name: table[name].to_numpy() for name in _VECTORS}
    state |= {name: table[name].chunk(0).flatten().to_numpy().reshape(table.num_rows, -1) for name in _MATRICES}
    view = np.column_stack([values.to_numpy() for values in result.table("view").toArrow().columns])
    space = Space(Scaling(**scaling), saved["cosine"])
    clusters = Clusters(saved["names"], saved["widths"], saved["axes"], space, view=view, **state)
    return KMeansModel(result.folder.spark, clusters, result.summary)
