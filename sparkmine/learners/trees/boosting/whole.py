"""Boost a small table whole. Quick trials find the size of the trees and their number, and then all rows are fitted."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from sparkmine.learners.trees.boosting.booster import Booster, Scored
from sparkmine.learners.trees.boosting.columns import FOLDS
from sparkmine.learners.trees.boosting.problem import THREADS, USUAL_RATE, Curve, Outcome, Problem, best_rounds
from sparkmine.learners.trees.boosting.sampling import Drawn, all_rows

_TRIED_LEAVES = (4, 12, 40, 127)
_WORTH_LARGER_TREES = {"amount": 0.005, "classes": 0.0005}
"""The share of the held-out loss that the next size must save. A few large errors make that of an amount noisy."""
_TRIAL_RATE, _MOST_TRIAL_ROUNDS = 0.2, 1500
_FINAL_ROUNDS, _FINAL_CELLS = 2500, 2e9
"""The final fit takes smaller steps while it stays within so many rounds, and trees times rows times features."""
_CROSS_VALIDATED_ROWS = 12_000
"""One holdout of a smaller table is too noisy."""
_FEWEST_ROWS, _USUAL_ROUNDS, _USUAL_LEAVES = 40, 30, 31
_CURVE_POINTS = 25


def boost_whole(problem: Problem) -> Outcome:
    options, drawn = problem.options, all_rows(problem.training)
    if options.trees or len(drawn.folds) < _FEWEST_ROWS:
        return _as_given(problem, drawn)
    rate = options.learning_rate or _TRIAL_RATE
    leaves, curve = _best_trial(problem, drawn, rate)
    affordable = min(_FINAL_ROUNDS, _FINAL_CELLS / (problem.outputs * max(1, drawn.rows.bins.size)))
    finer = 1 if options.learning_rate else float(np.clip(affordable / best_rounds(curve), 1, 4))
    start, booster = problem.start(drawn), problem.booster(leaves)
    # The trial had fewer rows, and more rows bear more trees.
    booster.boost(problem.scored(drawn, start, ()), rate / finer, round(1.1 * best_rounds(curve) * finer))
    chosen = {"learning_rate": rate / finer, "curve": f"{problem.loss.name}, held out in a trial"}
    return Outcome(booster, start, [(rounds * finer, error) for rounds, error in curve], chosen)


def _as_given(problem: Problem, drawn: Drawn) -> Outcome:
    options, start = problem.options, problem.start(drawn)
    rounds, rate = options.trees or _USUAL_ROUNDS, options.learning_rate or USUAL_RATE
    booster, rows = problem.booster(options.leaves or _USUAL_LEAVES), problem.scored(drawn, start, ())
    curve: Curve = []
    for part in np.array_split(np.arange(rounds), min(rounds, _CURVE_POINTS)):
        booster.boost(rows, rate, len(part))
        curve.append((float(part[-1] + 1), rows.error(problem.loss)))
    return Outcome(
        booster, start, curve, {"learning_rate": rate, "curve": f"{problem.loss.name}, on the training rows"}
    )


def _best_trial(problem: Problem, drawn: Drawn, rate: float) -> tuple[int, Curve]:
    """Give the best number of leaves, and its curve."""
    splits = [(n, n + FOLDS // 2) for n in range(FOLDS // 2) if np.isin(drawn.folds, (n, n + FOLDS // 2)).any()]
    is_small = len(drawn.folds) < _CROSS_VALIDATED_ROWS
    sizes = [problem.options.leaves] if problem.options.leaves else _TRIED_LEAVES[not is_small :]
    with ThreadPoolExecutor(THREADS) as threads:
        # The largest take longest, so they start first.
        curves = list(
            threads.map(partial(_trial, problem, drawn, splits if is_small else splits[:1], rate), sizes[::-1])
        )[::-1]
    worth = _WORTH_LARGER_TREES["amount" if drawn.rows.has_amounts else "classes"]
    losses = [min(error for _, error in curve) * (1 + worth * n) for n, curve in enumerate(curves)]
    return sizes[best := int(np.argmin(losses))], curves[best]


def _trial(problem: Problem, drawn: Drawn, splits: list[tuple[int, int]], rate: float, leaves: int) -> Curve:
    """Boost without each split's folds, in step, and follow their mean loss."""
    runs, loss = list[tuple[Booster, Scored, Scored]](), problem.loss
    for folds in splits:
        held_out = np.isin(drawn.folds, folds)
        start = problem.start(drawn.where(~held_out))
        train, test = (problem.scored(drawn.where(side), start, folds) for side in (~held_out, held_out))
        runs.append((problem.booster(leaves), train, test))
    curve = [(0.0, float(np.mean([test.error(loss) for *_, test in runs])))]
    while curve[-1][0] < _MOST_TRIAL_ROUNDS and not _has_peaked(curve, _TRIAL_RATE / rate):
        rounds = 2 + int(curve[-1][0]) // 20
        errors = [test.add(booster.boost(train, rate, rounds)).error(loss) for booster, train, test in runs]
        curve.append((curve[-1][0] + rounds, float(np.mean(errors))))
    return curve


def _has_peaked(curve: Curve, slowness: float) -> bool:
    """Hold once the last fifth of the rounds has brought next to nothing."""
    before = [error for rounds, error in curve if rounds <= curve[-1][0] * 0.8 - 8 * slowness]
    return bool(before) and min(error for _, error in curve) >= min(before) * (1 - 5e-4)
