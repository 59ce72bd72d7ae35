"""The benchmarks of the tree, k-means and reading. Each public function is a case."""

from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow.parquet as pq

import sparkmine as sm
from benchmarks import table_work as work
from benchmarks.bench import Bench, Result

SEPARATED, OVERLAPPING = 0.3, 1.2


def _tree(
    bench: Bench, label: str, rows: int, texts: int, depth: int, target: float, lightgbm: float | None = None
) -> Result | None:
    path, test = bench.labelled(rows, texts), bench.labelled(200_000, texts, seed=1)
    ours = bench.run(partial(work.fit, sm.DecisionTree(max_depth=depth), path), runs=3)
    accuracy = bench.ours.call(partial(work.accuracy, test))

    def compare(peer: Result | None, judge: Any, goal: float | None) -> None:
        theirs = f", against {bench.theirs.call(partial(judge, test)):.4f}" if peer and peer.timing.finished else ""
        bench.faster(f"Tree, {label}, depth {depth}", ours, peer, goal, f"accuracy {accuracy:.4f}{theirs}")

    compare(
        bench.peer("one LightGBM tree", {"": partial(work.lightgbm_tree, path, depth)}, 40),
        work.lightgbm_accuracy,
        lightgbm,
    )
    mllib = bench.peer(
        "MLlib",
        {"": partial(work.mllib_tree, path, depth)},
        max(60, target * ours.seconds),
        partial(work.mllib_tree, test, 3),
    )
    compare(mllib, work.mllib_accuracy, target)
    return mllib


def tree(bench: Bench) -> None:
    mllib, path = _tree(bench, "5M x 20", 5_000_000, 0, 10, 5, lightgbm=1), bench.labelled(5_000_000)
    crossing = bench.run(partial(work.fit, sm.DecisionTree(max_depth=10), path, direct=False), runs=1)
    bench.faster("The same, read through the JVM", crossing, mllib, None)
    ours = bench.run(partial(work.score, path), runs=1)
    bench.faster(
        "Scoring those 5M rows to Parquet", ours, bench.peer("MLlib", {"": partial(work.mllib_score, path)}, 120), 1
    )


def deep_tree(bench: Bench) -> None:
    _tree(bench, "5M x 20", 5_000_000, 0, 20, 8)


def text_tree(bench: Bench) -> None:
    _tree(bench, "2M x 20, half text", 2_000_000, 10, 10, 3)


def fifty_million(bench: Bench) -> None:
    small, large = (
        partial(work.fit, sm.DecisionTree(max_depth=10), bench.labelled(rows)) for rows in (5_000_000, 50_000_000)
    )
    bench.tenfold("Tree, 50M x 20, depth 10", small, large)


def _sse(ours: Result, peer: Result | None) -> str:
    return (
        f"our SSE is {ours.timing.figures['metrics']['sse'] / peer.timing.figures:.7f} of its"
        if peer and peer.timing.finished
        else "peer stopped"
    )


def _mllib(bench: Bench, path: str, needed: float, **options: Any) -> Result | None:
    warm_up = partial(work.mllib_kmeans, bench.blobs(50_000, 8, 5, SEPARATED), {"k": 5})
    return bench.peer("MLlib", {"": partial(work.mllib_kmeans, path, options)}, needed, warm_up)


def _kmeans(bench: Bench, size: str, rows: int, width: int, k: int, mllib: float, sklearn: float | None) -> None:
    for shape, spread in (("separated", SEPARATED), ("overlapping", OVERLAPPING)):
        path, label = bench.blobs(rows, width, k, spread), f"k-means, {size}, k = {k}, {shape}"
        ours = bench.run(partial(work.fit, sm.KMeans(k=k), path), runs=3)
        for name, peer_work, target in (
            ("scikit-learn", work.sklearn_kmeans, sklearn),
            ("faiss", work.faiss_kmeans, None),
        ):
            peer = bench.peer(name, {"": partial(peer_work, path, k)}, 60)
            bench.faster(label, ours, peer, target, _sse(ours, peer))
        peer = _mllib(bench, path, max(60, mllib * ours.seconds), k=k)
        bench.faster(label, ours, peer, mllib, _sse(ours, peer))


def kmeans(bench: Bench) -> None:
    _kmeans(bench, "2M x 32", 2_000_000, 32, 100, 10, 2)


def narrow_kmeans(bench: Bench) -> None:
    _kmeans(bench, "10M x 4", 10_000_000, 4, 8, 3, None)


def wide_kmeans(bench: Bench) -> None:
    _kmeans(bench, "200,000 x 384", 200_000, 384, 256, 10, None)


def full_passes(bench: Bench) -> None:
    path = bench.blobs(2_000_000, 32, 100, OVERLAPPING)
    centers = next(pq.ParquetDataset(path).fragments[0].to_batches(batch_size=100)).to_pandas().to_numpy()
    miner = sm.KMeans(initial_centers=centers, max_iter=20, tolerance=0)
    ours = bench.run(partial(work.fit, miner, path), runs=1)
    peer = _mllib(bench, path, 5 * ours.seconds, k=100, maxIter=20, tol=0, initMode="random")
    bench.faster(
        "k-means, 2M x 32, k = 100, 20 full passes",
        ours,
        peer,
        5,
        f"{ours.timing.figures['metrics']['n_iter']} updates",
    )
    crossing = bench.run(partial(work.fit, miner, path, direct=False), runs=1)
    bench.faster("The same, read through the JVM", crossing, replace(ours, name="reading in the tasks"), None)


def choosing_k(bench: Bench) -> None:
    path = bench.blobs(2_000_000, 32, 8, OVERLAPPING)
    one = bench.run(partial(work.fit, sm.KMeans(k=12), path), "one fit at k = 12", runs=3)
    bench.within(
        "k-means, 2M x 32, `k=range(2, 13)`",
        bench.run(partial(work.fit, sm.KMeans(k=range(2, 13)), path), runs=3),
        one,
        3,
    )


def twenty_million(bench: Bench) -> None:
    small, large = (
        partial(work.fit, sm.KMeans(k=100), bench.blobs(rows, 32, 100, SEPARATED)) for rows in (2_000_000, 20_000_000)
    )
    bench.tenfold("k-means, 20M x 32, k = 100", small, large)


def reading(bench: Bench) -> None:
    path = str(bench.folder / "inputs" / "sales-csv")
    bench.ours.call(partial(work.write_sales, path, 5_000_000))
    opening = bench.run(partial(work.open_sales, path), runs=1)
    theirs = bench.run(partial(work.scan_sales, path), "Spark's reader, given the schema", runs=2)
    ours = bench.run(partial(work.scan_sales, None), runs=2)
    bench.within("Reading a CSV of 5M rows", ours, theirs, 1.5, f"after {opening.seconds:.1f} s to check and type it")
