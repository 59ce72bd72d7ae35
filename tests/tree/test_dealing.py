from collections import Counter

import numpy as np
import pytest

from sparkmine.engine.blocks import Blocks
from sparkmine.tree.binning import Binned
from sparkmine.tree.dealing import dealt, in_share


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_dealing_keeps_every_weighted_row_whatever_the_order(spark, dtype):
    rng = np.random.default_rng(0)
    rows, units = rng.integers(3, size=(30_000, 3)).astype(dtype), rng.integers(1, 3, size=30_000) << 33
    rows[:20_000], units[:20_000] = 1, 5

    def deal(order, tasks):
        parts = [Binned(rows[picks], units[picks]) for picks in np.array_split(order, tasks)]
        blocks = Blocks.of_frame(spark.range(1)).numbered_tasks(tasks).map(lambda number: parts[number])
        # Rows this wide make small blocks, so the many copies need several.
        return dealt(blocks, len(rows), 1 << 20, 0, weighted=True).collect()

    def listed(block):
        return list(map(tuple, np.column_stack([block.rows, block.units]).tolist()))

    blocks = deal(np.arange(len(rows)), 1)
    assert Counter(row for block in blocks for row in listed(block)) == Counter(listed(Binned(rows, units)))
    assert sorted(map(listed, blocks)) == sorted(map(listed, deal(rng.permutation(len(rows)), 3)))
    for block in blocks:
        labels = block.rows[:, -1]
        assert len(labels) <= 4100
        assert np.bincount(labels, in_share(block, 0.3)) == pytest.approx(0.3 * np.bincount(labels), abs=1)
