"""k-means on wide, sparse vectors, at a cost that follows the values that are not zero."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from scipy.sparse import csr_array, diags_array, vstack

from sparkmine.cluster.kmeans.clusters import VIEW_ROWS, Clusters, principal_plane
from sparkmine.cluster.kmeans.fitting import check_size
from sparkmine.cluster.kmeans.model import KMeansModel
from sparkmine.cluster.kmeans.options import KMeansOptions
from sparkmine.cluster.kmeans.sums import Sums
from sparkmine.cluster.points import Space, on_sphere
from sparkmine.engine.blocks import Blocks, Note
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.progress import step
from sparkmine.engine.sampling import uniform
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import merge_by_key
from sparkmine.errors import InputError
from sparkmine.table.features import Feature
from sparkmine.table.rows import TableRows, feature_batches, row_blocks
from sparkmine.table.scaling import Scaling
from sparkmine.table.vectors import as_csr, matrix_checksum, row_hashes, stored_form

type Weighted = tuple[csr_array, FloatArray]

_SAMPLE_VALUES, _ROWS_A_CLUSTER = 400_000, 40
_RESTARTS, _SAMPLE_ITERATIONS = 3, 15


def fit_sparse(frame: DataFrame, vectors: str, width: int, options: KMeansOptions) -> KMeansModel:
    """Take the best of a few runs on a sample, and go on from there on all rows."""
    spark, seconds, k, cosine = frame.sparkSession, dict[str, float](), options.ks[0], options.distance == "cosine"
    check_size(k, width)

    def points(blocks: Iterator[TableRows]) -> Iterator[Weighted | Note]:
        sizes = np.zeros(2, np.int64)
        for block in blocks:
            present = np.asarray(block.carried.is_valid(), np.bool_)  # type: ignore[union-attr]
            matrix = placed(as_csr(block.carried, vectors, width)[present], cosine)
            sizes += matrix.shape[0], matrix.nnz
            yield matrix, block.weights[present]
        yield Note(sizes)

    with ExitStack() as cleanup:
        with step(spark, "reading points", seconds):
            rows = row_blocks(feature_batches(frame, [], options.weight, None, stored_form(frame, vectors)), []).stream(
                points
            )
            stored: Any = rows.checked_by(
                lambda block: 0 if isinstance(block, Note) else matrix_checksum(block[0])
            ).store()
            cleanup.callback(stored.release)
            n_rows, n_values = np.sum(stored.notes, axis=0).tolist()
            blocks = stored.balanced()
        with step(spark, "searching a sample", seconds):
            sample, weights = _sample(
                blocks, k, max(_SAMPLE_VALUES / max(n_values, 1), _ROWS_A_CLUSTER * k / n_rows), options.seed
            )
            seen, centers = np.unique(sample.indices), np.zeros((k, width))
            runs = (_run(sample[:, seen], weights, k, cosine, [abs(options.seed), n]) for n in range(_RESTARTS))
            centers[:, seen] = min(runs, key=lambda sums: sums.sse).centers
        with step(spark, "settling on all rows", seconds):
            for updates in range(options.max_iter + 1):  # noqa: B007
                sums, squares = _pass(blocks, centers)
                centers, saving = sums.moved(cosine)
                if converged := saving <= options.tolerance * sums.sse:
                    break
    sums = Sums(sums.centers[sums.sizes > 0], sums.table[sums.sizes > 0])
    spread = np.sqrt((squares / sums.sizes.sum() - (sums.sizes @ sums.means / sums.sizes.sum()) ** 2).clip(min=0))
    view = np.column_stack([principal_plane(sample[:VIEW_ROWS]), nearest(sample[:VIEW_ROWS], sums.centers)[0]])
    space = Space(Scaling(np.zeros(width), np.ones(width), None), cosine)
    clusters = Clusters.largest_first(sums, [Feature(vectors, "vector", width=width)], space, spread, view)
    choice: dict[str, Any] = {"k": len(sums.sizes), "sse": sums.sse / (1 + cosine)}
    choice |= dict.fromkeys(("silhouette", "calinski_harabasz", "davies_bouldin"))
    summary = {"counts": {"rows": n_rows, "incomplete_rows": 0}, "features": [vectors], "left_out": {}, "scale": "none"}
    summary |= {"metrics": choice | {"hopkins": None, "n_iter": updates, "converged": converged}}
    return KMeansModel(spark, options, clusters, summary | {"choices": [choice], "seconds": seconds})


def placed(matrix: csr_array, cosine: bool) -> csr_array:
    if not np.isfinite(matrix.data).all():
        raise InputError("A wide, sparse vector holds NaN or infinity. Filter such rows out.")
    matrix.eliminate_zeros()
    if not cosine:
        return matrix
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return csr_array(diags_array(on_sphere(lengths[:, None])[:, 0] / lengths) @ matrix).sorted_indices()


def nearest(matrix: csr_array, centers: FloatArray) -> tuple[Int64Array, FloatArray]:
    """Give each row's center, and the squared distance to it."""
    scores = np.einsum("ij,ij->i", centers, centers) - 2 * (matrix @ centers.T)
    return scores.argmin(axis=1), (scores.min(axis=1) + matrix.power(2).sum(axis=1)).clip(min=0)


def _totals(matrix: csr_array, weights: FloatArray, centers: FloatArray) -> tuple[FloatArray, csr_array]:
    """Give each cluster's weight and its sums of distances and of their squares; and its sum of rows."""
    cluster, square = nearest(matrix, centers)
    members = csr_array((weights, (cluster, np.arange(len(weights)))), (len(centers), len(weights)))
    return members @ np.column_stack([np.ones(len(weights)), np.sqrt(square), square]), members @ matrix


def _sums(centers: FloatArray, figures: FloatArray, rows: csr_array) -> Sums:
    return Sums(centers, np.hstack([figures, rows.toarray() - figures[:, :1] * centers]))


def _pass(blocks: Blocks[Weighted], centers: FloatArray) -> tuple[Sums, FloatArray]:
    """Also add up the squares on each axis."""
    shared = Shared(blocks.spark, csr_array(centers), "centers")

    def add(one: list[Any], other: list[Any]) -> list[Any]:
        return [left + right for left, right in zip(one, other, strict=True)]

    def sum_up(task_blocks: Iterator[Weighted]) -> list[tuple[int, list[Any]]]:
        own, found = shared.value.toarray(order="F"), None
        for matrix, weights in task_blocks:
            part = [*_totals(matrix, weights, own), weights @ matrix.power(2)]
            found = add(found, part) if found else part
        return [(0, found)] if found else []

    figures, rows, squares = merge_by_key(blocks.stream(sum_up), add, 1, 12 * centers.size)[0]
    return _sums(centers, figures, rows), squares


def _sample(blocks: Blocks[Weighted], k: int, chance: float, seed: int) -> Weighted:
    """Draw distinct rows by their content, each with the weight of its copies."""

    def distinct(keys: np.ndarray, matrix: csr_array, weights: FloatArray) -> tuple[np.ndarray, csr_array, FloatArray]:
        keys, first, number = np.unique(keys, return_index=True, return_inverse=True)
        return keys, matrix[first], np.bincount(number, weights)

    def draw(block: Weighted) -> tuple[np.ndarray, csr_array, FloatArray]:
        drawn = uniform(keys := row_hashes(block[0], seed)) < chance
        return distinct(keys[drawn], block[0][drawn], block[1][drawn])

    keys, matrices, weights = zip(*blocks.map(draw).collect(), strict=True)
    found = distinct(np.concatenate(keys), vstack(matrices, "csr"), np.concatenate(weights))
    if len(found[0]) >= k:
        return found[1:]
    if chance >= 1:
        raise InputError(f"There are only {len(found[0]):,} distinct points, too few for {k:,} clusters. Lower `k`.")
    return _sample(blocks, k, 16 * chance, seed)


def _run(matrix: csr_array, weights: FloatArray, k: int, cosine: bool, seed: list[int]) -> Sums:
    """Greedy k-means++, and then Lloyd's algorithm."""
    rng, norms, picks = np.random.default_rng(seed), matrix.power(2).sum(axis=1), list[int]()
    squares = np.full(len(weights), 4 * norms.max() + 1e-30)
    for _ in range(k):
        chances = weights * squares + 1e-300
        tried = rng.choice(len(weights), 2 + int(np.log(k)), p=chances / chances.sum())
        after = np.minimum(
            norms[:, None] + norms[tried] - 2 * (matrix @ matrix[tried].toarray().T), squares[:, None]
        ).clip(min=0)
        picks.append(tried[best := (weights @ after).argmin()])
        squares = after[:, best]
    centers = matrix[picks].toarray()
    for _ in range(_SAMPLE_ITERATIONS):
        centers, saving = (sums := _sums(centers, *_totals(matrix, weights, centers))).moved(cosine)
        if saving <= 1e-6 * sums.sse:
            break
    return sums
