"""Gradient boosting (Friedman, 2001) that finds its own size.

A Spark job for each level of each tree cannot be fast. So tens of trees grow on each bounded sample.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.progress import in_this_step, step
from sparkmine.learners.training import Training
from sparkmine.learners.trees.boosting.booster import Booster, Scored
from sparkmine.learners.trees.boosting.columns import FOLDS, Columns
from sparkmine.learners.trees.boosting.kernels.leafwise import Limits
from sparkmine.learners.trees.boosting.losses import loss_for
from sparkmine.learners.trees.boosting.options import BoostingOptions
from sparkmine.learners.trees.boosting.sampling import HELD_OUT, Drawn, Sampling
from sparkmine.learners.trees.ensemble.predictor import Ensemble, Trees
from sparkmine.learners.trees.growing.kernels.nodes import side_by_side
from sparkmine.learners.trees.growing.parameters import value_thresholds

WHOLE_ROWS, MOST_SAMPLE_BYTES = 250_000, 48 << 20
_SAMPLE_ROWS, _SAMPLE_SHARE = (70_000, 330_000), 1 / 50
_TRIED_LEAVES = (4, 12, 40, 127)
_TRIAL_RATE, _MOST_TRIAL_ROUNDS, _FINAL_ROUNDS = 0.2, 1500, 2500
_FEW_ROWS, _FEWEST_ROWS = 12_000, 40
_STAGE_ROUNDS, _STAGE_LEAVES, _STAGE_RATE = 20, (64, 20, 6), 0.4
_STAGE_GAIN, _MOST_STAGES, _HALVINGS = 0.02, 150, 2
"""A stage gains little if it adds under this share of what all stages have gained."""
_DRAWN_AT_ONCE = 1_000_000
_WORTH_LARGER_STAGES = 0.08
"""The share of the first stage's gain that the next size must add."""
_STRONG_SIGNAL, _NOISY = 0.3, 3
_FEATURE_SHARE = 0.5
_WORTH_LARGER_TREES = 0.005
"""The share of the held-out loss that the next size must save."""
_THREADS = 2


class Outcome(NamedTuple):
    booster: Booster
    start: FloatArray
    curve: list[tuple[float, float]]
    chosen: dict[str, Any]


def train_boosting(training: Training, options: BoostingOptions) -> Ensemble:
    binning = training.binning
    with step(training.source.spark, "boosting", training.seconds):
        fit = _Fit(training, options)
        booster, start, curve, chosen = (
            fit.whole() if training.rows <= min(WHOLE_ROWS, fit.most_rows) else fit.in_stages()
        )
    loss, trees, columns = fit.loss, side_by_side(booster.trees), fit.columns
    if loss.link in ("logistic", "softmax"):
        start = start + (np.diff if loss.link == "logistic" else np.asarray)(np.log(training.corrections))
    ensemble = Ensemble.of_trees(
        trees._replace(values=trees.values * loss.scale),
        value_thresholds(trees.feature, trees.cut, [column.bins for column in columns.columns]),
        np.arange(len(booster.trees)) % len(start),
        start * loss.scale + loss.shift,
        loss.link,
        binning.bins,
        columns.lookups,
    )
    chosen = {"rounds": len(booster.trees) // len(start), "leaves": booster.limits.leaves, **chosen}
    return replace(ensemble, curve=np.array(curve).reshape(-1, 2), chosen=chosen)


class _Fit:
    def __init__(self, training: Training, options: BoostingOptions) -> None:
        self.training, self.options = training, options
        self.loss, self.columns = (
            loss_for(training.binning.target, options.loss, options.quantile),
            Columns.of(training),
        )
        self.most_rows = MOST_SAMPLE_BYTES // (training.binning.row_bytes + 4 * training.binning.target.width)
        size = min(int(np.clip(training.rows * _SAMPLE_SHARE, *_SAMPLE_ROWS)), self.most_rows // _NOISY)
        self.sampling = Sampling(training, size)

    def whole(self) -> Outcome:
        """Find the size of the trees and their number in quick trials. Then fit all rows, in more and smaller steps."""
        options, drawn = self.options, self.sampling.whole()
        rounds, rate, leaves = options.trees or 30, options.learning_rate or 0.1, options.leaves or 31
        curve, curve_name = list[tuple[float, float]](), f"{self.loss.name}, on the training rows"
        if not options.trees and len(drawn.folds) >= _FEWEST_ROWS:
            rate = options.learning_rate or _TRIAL_RATE
            leaves, curve = self._best_trial(drawn, rate)
            rounds, curve_name = (
                int(min(curve, key=lambda point: point[1])[0]),
                f"{self.loss.name}, held out in a trial",
            )
            finer = 1 if options.learning_rate else float(np.clip(_FINAL_ROUNDS / max(1, rounds), 1, 4))
            # The trial had fewer rows, and more rows bear more trees.
            rounds, rate = max(1, round(1.1 * rounds * finer)), rate / finer
            curve = [(trees * finer, error) for trees, error in curve]
        start, booster = self.loss.start(drawn.rows.target, drawn.weights), self._booster(leaves)
        rows, is_given = self._scored(drawn, start, ()), not curve
        for done in self._boost(booster, rows, rate, rounds, math.ceil(rounds / 25) if is_given else rounds):
            curve += [(done, rows.error(self.loss))] * is_given
        return Outcome(booster, start, curve, {"learning_rate": rate, "curve": curve_name})

    def _best_trial(self, drawn: Drawn, rate: float) -> tuple[int, list[tuple[float, float]]]:
        """Give the best number of leaves, and its curve."""
        # One holdout of a small table is too noisy, so that is cross-validated.
        splits = [(n, n + FOLDS // 2) for n in range(FOLDS // 2)] if len(drawn.folds) < _FEW_ROWS else [(0, 5)]
        sides = [
            (drawn.where(~np.isin(drawn.folds, out)), drawn.where(np.isin(drawn.folds, out)), out) for out in splits
        ]
        sides = [side for side in sides if len(side[0].folds) and len(side[1].folds)]

        def trial(leaves: int) -> list[tuple[float, float]]:
            runs = []
            for train, test, out in sides:
                start = self.loss.start(train.rows.target, train.weights)
                runs.append((self._booster(leaves), self._scored(train, start, out), self._scored(test, start, out)))
            curve = [(0.0, float(np.mean([test.error(self.loss) for *_, test in runs])))]
            while curve[-1][0] < _MOST_TRIAL_ROUNDS and not _has_peaked(curve, _TRIAL_RATE / rate):
                rounds = 2 + int(curve[-1][0]) // 20
                errors = [
                    test.add(booster.boost(train, rate, rounds)).error(self.loss) for booster, train, test in runs
                ]
                curve.append((curve[-1][0] + rounds, float(np.mean(errors))))
            return curve

        sizes = [self.options.leaves] if self.options.leaves else _TRIED_LEAVES[len(sides) == 1 :]
        with ThreadPoolExecutor(_THREADS) as threads:
            curves = zip(sizes[::-1], threads.map(trial, sizes[::-1]), strict=True)
            return min(
                curves,
                key=lambda pair: min(error for _, error in pair[1]) * (1 + _WORTH_LARGER_TREES * sizes.index(pair[0])),
            )

    def in_stages(self) -> Outcome:
        """Grow each stage on a fresh sample. When a stage gains little on held-out rows, halve the rate, or stop."""
        options, ahead = self.options, int(np.clip(_DRAWN_AT_ONCE // self.sampling.size, 1, 12))
        (held_out, *waiting), undrawn = self.sampling.draw([HELD_OUT, *range(ahead)]), count(ahead)
        start, rate = (
            self.loss.start(waiting[0].rows.target, waiting[0].weights),
            options.learning_rate or (0.1 if options.trees else _STAGE_RATE),
        )
        most_trees = (options.trees or _MOST_STAGES * _STAGE_ROUNDS) * len(start)

        def fresh(samples: int, trees: list[Trees]) -> Scored:
            while len(waiting) < samples:
                waiting.extend(self.sampling.draw(list(islice(undrawn, ahead))))
            return self._scored(Drawn.joined([waiting.pop(0) for _ in range(samples)]), start, (0,)).add(trees)

        def grow(booster: Booster, rows: Scored, test: Scored) -> tuple[float, Booster, Scored]:
            known = len(booster.trees)
            list(
                self._boost(booster, rows, rate, min(_STAGE_ROUNDS, (most_trees - known) // len(start)), _STAGE_ROUNDS)
            )
            return test.add(booster.trees[known:]).error(self.loss), booster, test

        rows, test = fresh(1, []), self._scored(held_out, start, (0,))
        curve, halvings = [(0.0, test.error(self.loss))], 0 if options.learning_rate else _HALVINGS
        # The more rows there are, the finer the patterns that are worth looking for.
        enough, prepare = (
            _STAGE_GAIN * (5e6 / self.training.rows) ** 0.2,
            in_this_step(self.training.source.spark, fresh),
        )
        with ThreadPoolExecutor(_THREADS) as threads:
            sizes = [options.leaves] if options.leaves else _STAGE_LEAVES
            trials = [threads.submit(grow, self._booster(leaves), rows.copy(), test.copy()) for leaves in sizes]
            gains = [
                (curve[0][1] - each.result()[0]) * (1 + _WORTH_LARGER_STAGES) ** n for n, each in enumerate(trials)
            ]
            error, booster, test = trials[int(np.argmax(gains))].result()
            # Where noise is most of the loss, or little is left to learn, a stage needs several samples.
            is_noisy = error > (1 - _STRONG_SIGNAL) * curve[0][1] or bool(options.trees)
            coming, known = threads.submit(prepare, _NOISY if is_noisy else 1, []), 0
            while True:
                curve.append((len(booster.trees) / len(start), error))
                if not options.trees and curve[-2][1] - error <= (curve[0][1] - error) * enough * rate / _STAGE_RATE:
                    rate, halvings = rate / 2, halvings - 1
                if halvings < 0 or len(booster.trees) >= most_trees:
                    break
                # The next sample is scored by the trees so far while this stage grows.
                rows = coming.result()
                coming = threads.submit(
                    prepare, _NOISY if is_noisy or halvings < _HALVINGS else 1, booster.trees.copy()
                )
                rows, known = rows.add(booster.trees[known:]), len(booster.trees)
                error = grow(booster, rows, test)[0]
        if not options.trees:
            del booster.trees[max(1, int(min(curve, key=lambda point: point[1])[0])) * len(start) :]
        return Outcome(
            booster,
            start,
            curve,
            {"stages": len(curve) - 1, "curve": f"{self.loss.name}, held out"}
            | ({"learning_rate": rate} if options.trees else {}),
        )

    def _boost(self, booster: Booster, rows: Scored, rate: float, rounds: Any, at_once: int) -> Iterator[int]:
        """Yield the rounds that are done, after each so many."""
        done = 0
        while done < rounds:
            is_first = self.options.first_rate is not None and not booster.trees
            more = 1 if is_first else min(at_once, rounds - done)
            booster.boost(rows, (is_first and self.options.first_rate) or rate, more)
            yield (done := done + more)

    def _booster(self, leaves: int) -> Booster:
        options, rows = self.options, self.training.totals.sum()
        min_leaf = options.min_leaf or int(np.clip(rows / 100, 1, 10))
        leaves = max(2, min(leaves, 2**options.max_depth))
        limits = Limits(
            leaves, options.max_depth, min_leaf * (1 - 1e-4), options.l2, options.feature_share or _FEATURE_SHARE
        )
        return Booster(self.loss, limits, options.row_share, options.seed)

    def _scored(self, drawn: Drawn, start: FloatArray, held_out: tuple[int, ...]) -> Scored:
        table = self.columns.table(drawn.rows, drawn.folds, drawn.weights, held_out)
        return Scored(table, drawn.rows.target, np.tile(start, (len(drawn.folds), 1)))


def _has_peaked(curve: list[tuple[float, float]], slowness: float) -> bool:
    """Hold once the last fifth of the rounds has brought next to nothing."""
    before = [error for rounds, error in curve if rounds <= curve[-1][0] * 0.8 - 8 * slowness]
    return bool(before) and min(error for _, error in curve) >= min(before) * (1 - 5e-4)
