"""Fitted clusters as tables."""

from typing import Any

import numpy as np
import pyarrow as pa

from sparkmine.cluster.fitted import Clusters
from sparkmine.engine.batches import as_lists
from sparkmine.storage.small_tables import SmallTable


def center_table(clusters: Clusters, weighted: bool) -> SmallTable:
    return _table(clusters, weighted, center=as_lists(clusters.space.scaling.undo(clusters.centers)))


def profile_table(clusters: Clusters, weighted: bool) -> SmallTable:
    k, share = len(clusters.sizes), clusters.sizes / clusters.sizes.sum()
    names = pa.array(clusters.axes).take(np.tile(np.arange(len(clusters.axes)), k))
    standing = pa.MapArray.from_arrays(as_lists(clusters.standing).offsets, names, clusters.standing.ravel())
    traits = [clusters.traits(cluster) for cluster in range(k)]
    return _table(clusters, weighted, share=share, spread=clusters.spread, traits=traits, standing=standing)


def _table(clusters: Clusters, weighted: bool, **columns: Any) -> SmallTable:
    sizes = clusters.sizes if weighted else clusters.sizes.astype(np.int64)
    return SmallTable.of(pa.table({"cluster": np.arange(len(sizes), dtype=np.int32), "size": sizes, **columns}))
