import gc
import time

import numpy as np
import pytest
from pyspark.sql import functions as F

import sparkmine as sm
from sparkmine.engine import summing
from sparkmine.engine.blocks import Blocks, Note
from sparkmine.engine.tasks import lanes
from tests.patterns.cases import frame_of, random_baskets


def persisted(spark):
    return spark.sparkContext._jsc.getPersistentRDDs().size()


def settled(spark, expected):
    """Dropped results are freed by another thread."""
    for _ in range(100):
        gc.collect()
        if persisted(spark) <= expected:
            break
        time.sleep(0.05)
    return persisted(spark)


@pytest.mark.parametrize("tasks", [1, 2, 7, 200])
def test_each_lane_reaches_its_own_task(spark, tasks):
    keys = spark.createDataFrame([(lane,) for lane in lanes(tasks)], "lane int").coalesce(1)
    assert [row[0] for row in keys.select(F.pmod(F.hash("lane"), F.lit(tasks))).collect()] == list(range(tasks))


def test_an_exchange_streams_each_group_through_one_task(spark):
    numbers = Blocks.of_frame(spark.range(0, 100, 1, 5)).flat_map(lambda batch: batch["id"].to_pylist())
    groups = numbers.map(lambda n: (n % 30, n)).exchange(30).map(lambda group: (group[0], sorted(group[1])))
    assert sorted(groups.collect()) == [(group, list(range(group, 100, 30))) for group in range(30)]


@pytest.mark.parametrize("driver_bytes", [0, 1 << 30])
def test_sums_do_not_overflow(spark, monkeypatch, driver_bytes):
    monkeypatch.setattr(summing, "DRIVER_BYTES", driver_bytes)
    tasks, cells = Blocks.of_frame(spark.range(1)).numbered_tasks(3), 600_000
    total = summing.sum_over_tasks(tasks, lambda _: np.arange(cells, dtype=np.uint32) * 7000, cells)
    assert np.array_equal(total, np.arange(cells) * 21_000)


def test_uneven_blocks_are_spread_evenly(spark):
    one_task = Blocks.of_frame(spark.range(1)).numbered_tasks(1)
    stored = one_task.flat_map(lambda _: [*(np.full(50_000, n) for n in range(16)), Note("done")]).store()
    by_task = stored.balanced().stream(lambda blocks: [[int(block[0]) for block in blocks]]).collect()
    assert stored.notes == ["done"]
    assert all(by_task)
    assert sorted(by_task[0] + by_task[1]) == list(range(16))


@pytest.mark.parametrize(
    "after", [lambda blocks: blocks, lambda blocks: blocks.map(lambda n: (0, n)).exchange(1).map(lambda _: 0)]
)
def test_a_source_that_changes_fails_the_next_pass(spark, tmp_path, after):
    source = tmp_path / "number"
    source.write_text("1")
    blocks = Blocks.of_frame(spark.range(1)).map(lambda _: int(source.read_text())).checked_by(lambda n: n).store()
    blocks.release()
    assert after(blocks).collect()
    source.write_text("2")
    with pytest.raises(Exception, match="gave other rows"):
        after(blocks).collect()


def test_results_are_freed_when_closed_and_the_callers_cache_is_not(spark):
    baskets = frame_of(spark, random_baskets(0)).persist()
    baskets.count()
    before = settled(spark, 1)
    with sm.FPGrowth(min_count=5).fit(baskets) as model:
        assert persisted(spark) == before + 1
        with model.with_rules(prune_redundant=True) as other:
            other.rules.count()
        assert persisted(spark) == before + 1
    with sm.Apriori(min_count=5, kind="closed", chunks=2).fit(baskets) as model:
        model.rules.count()
    with pytest.raises(sm.LimitError):
        sm.FPGrowth(min_count=5, max_itemsets=3).fit(baskets)
    assert persisted(spark) == before
    assert baskets.storageLevel.useMemory
    baskets.unpersist()


def test_a_derived_frame_outlives_the_collection_of_its_model(spark):
    baskets = spark.range(8000).selectExpr("array(id % 4000) as items")
    derived = sm.FPGrowth(min_count=2).fit(baskets).itemsets.where("count = 2")
    for _ in range(3):
        gc.collect()
        spark._jvm.System.gc()
        time.sleep(0.7)
    assert derived.count() == 4000


def test_results_live_as_long_as_their_frame(spark):
    before = settled(spark, 0)
    itemsets = sm.FPGrowth(min_count=1).fit(frame_of(spark, [["a", "b"]])).itemsets
    assert settled(spark, before + 1) == before + 1
    derived = itemsets.where("size(items) = 1")
    del itemsets
    assert settled(spark, before) == before
    assert derived.count() == 2
