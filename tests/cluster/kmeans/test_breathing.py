import numpy as np
import pytest

from sparkmine.cluster.kmeans.breathing import breathe
from sparkmine.cluster.kmeans.search import CenterSearch
from sparkmine.cluster.points import on_sphere
from tests.naive import kmeans as naive


def blobs(cosine):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(20, 16))
    points = centers[rng.integers(20, size=6000)] + 0.4 * rng.normal(size=(6000, 16))
    return (on_sphere(points), on_sphere(centers)) if cosine else (points, centers)


@pytest.mark.parametrize("cosine", [False, True])
def test_missed_clusters_are_found(cosine):
    points, centers = blobs(cosine)
    search = CenterSearch(points, np.ones(len(points)), 20, cosine, 0, threads=2)
    stuck = search.lloyd(np.concatenate([centers[3:], search.allowed(centers[3:6] + 0.01)]), 50)
    planted = naive.squares(points, centers).min(axis=1).sum()
    found = breathe(search, stuck, 0).sums.centers
    assert len(found) == 20
    assert naive.squares(points, found).min(axis=1).sum() <= planted < 0.9 * stuck.sums.sse


def test_the_best_centers_are_left_alone():
    points, centers = blobs(False)
    search = CenterSearch(points, np.ones(len(points)), 20, False, 0)
    state = search.lloyd(centers, 50)
    assert breathe(search, state, 0) is state
