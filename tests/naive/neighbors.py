"""Recommending from item neighbors, with SciPy's and scikit-learn's own solvers."""

import numpy as np
from scipy.optimize import nnls
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import MultiLabelBinarizer


def regressions(baskets):
    """Give the items, their intercepts, and weights[source, target], for few items whose pairs are all common."""
    binarizer = MultiLabelBinarizer()
    held = binarizer.fit_transform(baskets).astype(float)
    centered = held - held.mean(axis=0)
    covariance = centered.T @ centered
    gram = np.maximum(covariance, 0) + np.diag(0.2 * np.diag(covariance) + min(20, len(baskets) / 100))
    weights = np.zeros_like(gram)
    for target in range(len(gram)):
        near = [item for item in range(len(gram)) if item != target and covariance[item, target] > 1e-9]
        if near:
            root = np.linalg.cholesky(gram[np.ix_(near, near)])
            weights[near, target] = nnls(root.T, np.linalg.solve(root, covariance[near, target]))[0]
    weights[weights < 0.001] = 0
    return list(binarizer.classes_), held.mean(axis=0) - held.mean(axis=0) @ weights, weights


def recommend(basket, fitted, top, never=()):
    """Give (item, score, because), best first."""
    items, intercepts, weights = fitted
    used = weights * np.array([item in basket for item in items])[:, None]
    scores = intercepts + used.sum(axis=0)
    return [
        (items[n], np.clip(scores[n], 0, 1), [items[used[:, n].argmax()]] if used[:, n].any() else [])
        for n in np.argsort(-scores)
        if items[n] not in basket and items[n] not in never
    ][:top]


def cosine_hit_rate(train, test, neighbors):
    """Score an item by the sum of its cosines with the basket's items, among each one's nearest neighbors."""
    binarizer = MultiLabelBinarizer(sparse_output=True).fit([*train, *([hidden, *rest] for hidden, rest in test)])
    similar = cosine_similarity(binarizer.transform(train).T, dense_output=False).tocsr()
    for start, stop in zip(similar.indptr, similar.indptr[1:], strict=False):
        row = similar.data[start:stop]
        row[np.argsort(-row)[neighbors + 1 :]] = 0
    similar.eliminate_zeros()
    scores, hits = (binarizer.transform([rest for _, rest in test]) @ similar).tocsr(), 0
    for (hidden, rest), start, stop in zip(test, scores.indptr, scores.indptr[1:], strict=False):
        best = scores.indices[start:stop][np.argsort(-scores.data[start:stop])[: len(rest) + 5]]
        hits += hidden in [item for item in binarizer.classes_[best] if item not in rest][:5]
    return hits / len(test)
