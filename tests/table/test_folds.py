from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from sparkmine.engine.blocks import Blocks
from sparkmine.table.bins import Examples
from sparkmine.table.folds import at_even_steps, shuffled, turns


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_shuffling_keeps_every_weighted_row_whatever_the_order(spark, dtype):
    rng = np.random.default_rng(0)
    rows = Examples(
        rng.integers(3, size=(30_000, 2)).astype(dtype),
        rng.integers(3, size=30_000).astype(np.uint16),
        rng.integers(1, 3, size=30_000) << 33,
    )
    for values in rows[:3]:
        values[:20_000] = 1

    def shuffle(order, tasks):
        parts = [rows.take(picks) for picks in np.array_split(order, tasks)]
        blocks = Blocks.of_frame(spark.range(1)).numbered_tasks(tasks).map(lambda number: parts[number])
        # Rows this wide make small blocks, so the many copies need several.
        return shuffled(blocks, SimpleNamespace(row_bytes=1 << 20, no_rows=rows.take([])), 30_000, 0).collect()

    def listed(block):
        return list(map(tuple, np.column_stack(block[:3]).tolist()))

    blocks = shuffle(np.arange(30_000), 1)
    assert Counter(row for block in blocks for row in listed(block)) == Counter(listed(rows))
    assert sorted(map(listed, blocks)) == sorted(map(listed, shuffle(rng.permutation(30_000), 3)))
    for block in blocks:
        assert len(block.target) <= 4100
        picked = np.bincount(block.target, at_even_steps(turns(block), 0.3))
        assert picked == pytest.approx(0.3 * np.bincount(block.target), abs=1)
