"""What one pass learns of each cluster, and the centers that follow from it."""

from dataclasses import dataclass

import numpy as np

from sparkmine.cluster.kmeans.kernels.assignment import Assignment, cluster_sums
from sparkmine.engine.compiling import FloatArray

_OVERSHOOT = 0.7


@dataclass(frozen=True)
class Sums:
    centers: FloatArray
    table: FloatArray
    """As `cluster_sums` gives it. Tables of the same centers add up."""

    @staticmethod
    def of(points: FloatArray, weights: FloatArray, centers: FloatArray, found: Assignment) -> Sums:
        return Sums(centers, cluster_sums(points, weights, centers, found.cluster, found.square))

    @property
    def sizes(self) -> FloatArray:
        return self.table[:, 0]

    @property
    def distances(self) -> FloatArray:
        return self.table[:, 1]

    @property
    def squares(self) -> FloatArray:
        return self.table[:, 2]

    @property
    def sse(self) -> float:
        return float(self.squares.sum())

    @property
    def means(self) -> FloatArray:
        return self.centers + self.table[:, 3:] / np.where(self.sizes > 0, self.sizes, 1)[:, None]

    def without(self, gaps: FloatArray) -> Sums:
        """Have each mean follow only the rows with that value. Gaps were filled from the center, and add nothing."""
        present = 1 - gaps / np.where(self.sizes > 0, self.sizes, 1)[:, None]
        return Sums(self.centers, np.hstack([self.table[:, :3], self.table[:, 3:] / present.clip(min=1e-6)]))

    def moved(self, cosine: bool) -> tuple[FloatArray, float]:
        """Give the next centers, and the SSE that the move saves before any point changes cluster."""
        means = best = self.means
        if cosine:
            lengths = np.linalg.norm(means, axis=1, keepdims=True)
            best = np.where(lengths > 0, means / np.where(lengths > 0, lengths, 1), self.centers)
        before, after = (((each - means) ** 2).sum(axis=1) for each in (self.centers, best))
        return best, float(self.sizes @ (before - after))

    def over_relaxed(self, moved: FloatArray, earlier: FloatArray | None, cosine: bool) -> FloatArray:
        """Lengthen the step of each center that keeps its direction. Under twice the step, the SSE still falls."""
        if earlier is None or cosine:
            return moved
        step = moved - self.centers
        steady = np.einsum("ij,ij->i", step, self.centers - earlier) > 0
        return moved + _OVERSHOOT * steady[:, None] * step
