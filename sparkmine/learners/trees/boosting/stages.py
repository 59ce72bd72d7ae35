"""Boost a large table in stages. A Spark job for each level of each tree cannot be fast, so each sample serves many."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np

from sparkmine.engine.progress import in_this_step
from sparkmine.learners.trees.boosting.booster import Booster, Scored
from sparkmine.learners.trees.boosting.problem import THREADS, USUAL_RATE, Outcome, Problem, best_rounds
from sparkmine.learners.trees.boosting.sampling import HELD_OUT, Drawn, Sampling
from sparkmine.learners.trees.ensemble.predictor import Trees

SAMPLE_ROWS, _SAMPLE_SHARE = (70_000, 330_000), 1 / 50
_DRAWN_AT_ONCE = 1_000_000
_ROUNDS, _MOST_STAGES = 20, 150
_TRIED_LEAVES = (64, 20, 6)
_WORTH_LARGER_TREES = 0.08
"""The share of the first stage's gain that the next size must add."""
_FIRST_RATE, _HALVINGS = 0.4, 2
_LITTLE_GAIN = 0.02
"""A share of what all stages have gained, at the first rate and for five million rows."""
_STRONG_SIGNAL, _SAMPLES_AGAINST_NOISE = 0.3, 3
"""A stage gets several samples once the rate has fallen, or if the first stage removes less than this of the loss."""


class Stages:
    def __init__(self, problem: Problem) -> None:
        self.problem, options, rows = problem, problem.options, problem.training.rows
        size = min(int(np.clip(rows * _SAMPLE_SHARE, *SAMPLE_ROWS)), problem.most_rows // _SAMPLES_AGAINST_NOISE)
        self._sampling = Sampling(problem.training, size)
        self._ahead = int(np.clip(min(_DRAWN_AT_ONCE, problem.most_rows) // size, 1, 12))
        self._held_out, *self._waiting = self._sampling.draw([HELD_OUT, *range(self._ahead)])
        self._undrawn, self._start = count(self._ahead), problem.start(self._waiting[0])
        self._most_rounds = options.trees or _MOST_STAGES * _ROUNDS
        self._rate = options.learning_rate or (USUAL_RATE if options.trees else _FIRST_RATE)

    def boost(self) -> Outcome:
        """When a stage gains little on held-out rows, halve the rate, or stop."""
        problem, options = self.problem, self.problem.options
        test, halvings = problem.scored(self._held_out, self._start, (0,)), 0 if options.learning_rate else _HALVINGS
        curve, fresh = [(0.0, test.error(problem.loss))], in_this_step(problem.training.source.spark, self._fresh)
        # The more rows there are, the finer the patterns that are worth looking for.
        little = _LITTLE_GAIN * (5e6 / problem.training.rows) ** 0.2 / _FIRST_RATE
        with ThreadPoolExecutor(THREADS) as threads:
            booster, test = self._first_stage(threads, test)
            is_noisy = bool(options.trees) or test.error(problem.loss) > (1 - _STRONG_SIGNAL) * curve[0][1]
            coming, known = threads.submit(fresh, is_noisy, []), 0
            while True:
                curve.append((len(booster.trees) / problem.outputs, error := test.error(problem.loss)))
                if not options.trees and curve[-2][1] - error <= (curve[0][1] - error) * little * self._rate:
                    self._rate, halvings, is_noisy = self._rate / 2, halvings - 1, True
                if halvings < 0 or curve[-1][0] >= self._most_rounds:
                    break
                rows = coming.result()
                # The next sample is scored by the trees so far while this stage grows.
                coming = threads.submit(fresh, is_noisy, booster.trees.copy())
                rows, known = rows.add(booster.trees[known:]), len(booster.trees)
                self._stage(booster, rows, test)
        chosen = {"stages": len(curve) - 1, "curve": f"{problem.loss.name}, held out"}
        if options.trees:
            return Outcome(booster, self._start, curve, chosen | {"learning_rate": self._rate})
        del booster.trees[best_rounds(curve) * problem.outputs :]
        return Outcome(booster, self._start, curve, chosen)

    def _first_stage(self, threads: ThreadPoolExecutor, test: Scored) -> tuple[Booster, Scored]:
        """Try trees of several sizes, and go on with the best."""
        problem, rows = self.problem, self._fresh(False, [])
        sizes = [problem.options.leaves] if problem.options.leaves else _TRIED_LEAVES
        trials = [(problem.booster(leaves), test.copy()) for leaves in sizes]
        list(threads.map(lambda trial: self._stage(trial[0], rows.copy(), trial[1]), trials))
        gains = [test.error(problem.loss) - own.error(problem.loss) for _, own in trials]
        return trials[int(np.argmax(gains * (1 + _WORTH_LARGER_TREES) ** np.arange(len(gains))))]

    def _stage(self, booster: Booster, rows: Scored, test: Scored) -> None:
        rounds = min(_ROUNDS, self._most_rounds - len(booster.trees) // self.problem.outputs)
        test.add(booster.boost(rows, self._rate, rounds))

    def _fresh(self, is_noisy: bool, trees: list[Trees]) -> Scored:
        samples = _SAMPLES_AGAINST_NOISE if is_noisy else 1
        while len(self._waiting) < samples:
            self._waiting += self._sampling.draw(list(islice(self._undrawn, self._ahead)))
        drawn = Drawn.joined([self._waiting.pop(0) for _ in range(samples)])
        return self.problem.scored(drawn, self._start, (0,)).add(trees)
