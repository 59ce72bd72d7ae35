"""What the machine changes: a cold start, a first run, and a second core. Each public function is a case."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import sparkmine as sm
from benchmarks import basket_work, table_work
from benchmarks.bench import Bench, Result
from benchmarks.runner import ONE_CORE, Runner, Timing

_ROOT = Path(__file__).resolve().parents[1]
_JOBS = {
    "baskets": ("sales.csv", "--basket receipt --item product --min-support 0.01"),
    "tree": ("customers.csv", "--label churned"),
    "kmeans": ("customers.csv", "--features age monthly_spend data_gb --scale zscore --k 4"),
}


def _submit(bench: Bench, name: str, arguments: list[str], kernels: str) -> Result:
    settings = [part for key, value in {"spark.ui.enabled": "false"}.items() for part in ("--conf", f"{key}={value}")]
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "NUMBA_CACHE_DIR": kernels}
    output, started = bench.output(), time.perf_counter()
    command = ["spark-submit", "--master", "local[2]", *settings, *arguments, str(output)]
    subprocess.run(command, cwd=_ROOT, env=environment, check=True, capture_output=True)
    return Result(name, Timing(time.perf_counter() - started), output)


def cold_jobs(bench: Bench) -> None:
    for job, (file, flags) in _JOBS.items():
        ours = [f"jobs/{job}.py", "--input", f"examples/{file}", *flags.split(), "--output"]
        with tempfile.TemporaryDirectory() as kernels:
            first, second = (_submit(bench, "the second run", ours, kernels) for _ in range(2))
            theirs = ["benchmarks/mllib_job.py", job, f"examples/{file}"]
            mllib = _submit(bench, "a script with MLlib", theirs, kernels) if bench.with_peers else None
        bench.within(f"The {job} job on `{file}`, cold", second, mllib, 1.25)
        bench.within("The same, with no kernel compiled yet", first, second, 1, slack=15)


def two_cores(bench: Bench) -> None:
    baskets, rows, points = bench.baskets(4_000_000), bench.labelled(5_000_000), bench.blobs(2_000_000, 32, 100, 1.2)
    works = {
        "FP-growth, 4M generated, 0.0005": partial(basket_work.mine, sm.FPGrowth(min_support=0.0005), baskets),
        "Apriori, 4M generated, 0.002": partial(basket_work.mine, sm.Apriori(min_support=0.002), baskets),
        "Tree, 5M x 20, depth 10": partial(table_work.fit, sm.DecisionTree(max_depth=10), rows),
        "k-means, 2M x 32, k = 100": partial(table_work.fit, sm.KMeans(k=100), points),
    }
    pinned = Runner(ONE_CORE, cores=1)
    try:
        for name, work in works.items():
            one = bench.run(work, "one core", pinned, runs=2)
            bench.faster(f"{name}, two cores", bench.run(work, runs=2), one, 1.7)
    finally:
        pinned.stop()
