"""Mine and fit on a standalone cluster whose two executors have less memory than the data. Print times and peaks."""

import argparse
import os
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import sparkmine as sm
from benchmarks import inputs
from benchmarks.timing import ENVIRONMENT, SETTINGS
from testbed.standalone import standalone

_FILE_ROWS, _PARTS_A_BASKET = 1_000_000, 2


def write_files(folder: Path, rows: int, table: Callable[[int], pa.Table]) -> str:
    """Write a million rows a file, none of them kept in memory."""
    folder.mkdir()

    def write(number: int) -> None:
        own = table(number)
        is_text = "items" in own.column_names
        pq.write_table(own, folder / f"{number}.parquet", use_dictionary=is_text, store_schema=False)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(write, range(rows // _FILE_ROWS)))
    return str(folder)


def baskets() -> Callable[[int], pa.Table]:
    """Each basket joins two random ones of a million half-sized baskets, which is much quicker than generating it."""
    lists = pq.read_table(inputs.quest(_FILE_ROWS, 20_000, 6))["items"].combine_chunks()
    items = lists.flatten().dictionary_encode()
    halves = pa.ListArray.from_arrays(lists.offsets, items.indices)

    def table(number: int) -> pa.Table:
        drawn = halves.take(np.random.default_rng(number).integers(len(halves), size=_PARTS_A_BASKET * _FILE_ROWS))
        values = pa.DictionaryArray.from_arrays(drawn.flatten(), items.dictionary)
        return pa.table({"items": pa.ListArray.from_arrays(drawn.offsets.to_numpy()[::_PARTS_A_BASKET], values)})

    return table


def labelled(number: int) -> pa.Table:
    return inputs.labelled_rows(np.random.default_rng([7, number]), _FILE_ROWS, np.float32)


@contextmanager
def measured(work: str, source: str, scratch: Path) -> Iterator[None]:
    peaks, done, started = Counter[str](), threading.Event(), time.perf_counter()

    def watch() -> None:
        while not done.wait(2):
            peaks["driver"] = max(peaks["driver"], psutil.Process().memory_info().rss)
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    line = " ".join(process.cmdline())
                    role = next((each for each in ("pyspark.daemon", "ExecutorBackend") if each in line), "")
                    peaks[role] = max(peaks[role], process.memory_info().rss)
            with suppress(OSError):
                peaks["disk"] = max(peaks["disk"], _size(scratch))

    threading.Thread(target=watch, daemon=True).start()
    yield
    done.set()
    sizes = [_size(Path(source)), *(peaks[role] for role in ("driver", "ExecutorBackend", "pyspark.daemon", "disk"))]
    print(f"| {work} | {time.perf_counter() - started:.0f} |", *(f"{size / 1e9:.2f} |" for size in sizes), flush=True)


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large", description=__doc__)
    parser.add_argument("--baskets", type=int, default=200, help="Millions of baskets.")
    parser.add_argument("--rows", type=int, default=100, help="Millions of rows.")
    options = parser.parse_args()
    os.environ |= ENVIRONMENT
    with tempfile.TemporaryDirectory() as name:
        (scratch := Path(name, "cluster")).mkdir()
        with standalone(scratch, os.environ["PATH"]) as cluster:
            own = {"spark.master": cluster.master, "spark.driver.memory": "2g", "spark.executor.memory": "1g"}
            own["spark.executorEnv.PYTHONPATH"] = os.pathsep.join(sys.path[:1])
            spark = SparkSession.builder.config(map=dict(SETTINGS | own)).getOrCreate()
            print("| Work | s | Parquet, GB | Driver's Python | Executor's JVM | Python worker | Executors' disks |")
            path = write_files(Path(name, "rows"), options.rows * _FILE_ROWS, labelled)
            for learner in (sm.DecisionTree(max_depth=10), sm.GradientBoosting()):
                with measured(f"{type(learner).__name__}, {options.rows} million rows of 20", path, scratch):
                    model = learner.fit(spark.read.parquet(path))
                judged = model.evaluate(spark.read.parquet(inputs.labelled(200_000, 1)))
                print(judged.auc, model.summary["counts"], model.summary["seconds"], file=sys.stderr)
            shutil.rmtree(path)
            path = write_files(Path(name, "baskets"), options.baskets * _FILE_ROWS, baskets())
            with measured(f"FP-growth, {options.baskets} million baskets", path, scratch):
                model = sm.FPGrowth(min_support=0.001).fit(spark.read.parquet(path))
            print(model.summary["counts"], model.summary["seconds"], file=sys.stderr)
            spark.stop()


if __name__ == "__main__":
    main()
