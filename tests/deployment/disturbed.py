"""For spark-submit: run each algorithm undisturbed and under failures, and print the answers as JSON."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from pyspark import TaskContext
from pyspark.sql import SparkSession

from sparkmine.engine.blocks import Blocks
from tests.deployment.algorithms import ALGORITHMS, source

spark = SparkSession.builder.getOrCreate()
folder, workers = Path(sys.argv[1]), [psutil.Process(int(pid)) for pid in sys.argv[2:]]
events = []


def wait_for_both_executors():
    while len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) < 3:
        time.sleep(0.2)


def lock_the_install(_):
    subprocess.run(["chmod", "-R", "a-w", "environment"], check=True)
    return [sorted(str(path) for path in Path("environment").rglob("*"))]


def killing_an_executor(name, run):
    """Kill one after the first blocks are stored, so that they are lost."""
    store = Blocks.store

    def store_then_kill(blocks):
        Blocks.store = store
        stored = store(blocks)
        # Besides its executor, a worker may have other children for a moment.
        processes = workers[0].children(recursive=True)
        assert processes
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        events.append(f"killed in {name}")
        return stored

    wait_for_both_executors()
    Blocks.store = store_then_kill
    return run(source(spark))


def stumbling(name, how):
    """The source, but its first task fails, or hangs until a copy of it has been started."""
    marks = str(folder / f"{name}-{how}")

    def stumble(batches):
        context = TaskContext.get()
        if context.partitionId() == 0 and context.attemptNumber() > 0:
            Path(f"{marks}-again").touch()
        elif context.partitionId() == 0 and not Path(marks).exists():
            Path(marks).touch()
            if how == "fails":
                raise OSError("a passing fault")
            for _ in range(300):
                time.sleep(0.1 * (not Path(f"{marks}-again").exists()))
        yield from batches

    return source(spark).mapInArrow(stumble, source(spark).schema)


wait_for_both_executors()
installed = spark.sparkContext.parallelize([0, 1], 2).mapPartitions(lock_the_install)
before, answers = installed.collect()[0], {}
for name, run in ALGORITHMS.items():
    answers[name] = {"undisturbed": run(source(spark))}
untouched = installed.collect()[0] == before
for name, run in ALGORITHMS.items():
    for how in ("fails", "hangs"):
        answers[name][how] = run(stumbling(name, how))
for name, run in ALGORITHMS.items():
    answers[name]["killed"] = killing_an_executor(name, run)
print(json.dumps({"answers": answers, "events": events, "install_untouched": untouched}))
