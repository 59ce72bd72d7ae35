"""What every learner can do, given only how it trains. The heavy modules load late, so options are checked at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from sparkmine.engine.frames import as_frame
from sparkmine.errors import InputError, OptionError
from sparkmine.evaluation.validation import Validation
from sparkmine.learners.options import LearnerOptions
from sparkmine.model.method import Method
from sparkmine.options import field_types, refuse_unknown
lazy from sparkmine.evaluation.giveaways import find_giveaways
lazy from sparkmine.learners.cross_validation import Judged, train_and_test
lazy from sparkmine.learners.model import LearnerModel
lazy from sparkmine.learners.predictor import Predictor
lazy from sparkmine.learners.reading import read_training
lazy from sparkmine.learners.training import Training
lazy from sparkmine.storage.publishing import input_folders


@dataclass(frozen=True, kw_only=True)
class Learner(LearnerOptions, Method):
    @property
    def predictor_class(self) -> Any:
        """What `train` gives, unless the model class opens saved predictors by itself."""
        raise NotImplementedError

    def train(self, training: Training) -> Predictor:
        """A learner writes this, or else `train_each`."""
        raise NotImplementedError

    def train_each(self, trainings: Sequence[Training]) -> Sequence[Predictor]:
        """The trainings pick from the same blocks, so one pass can serve them all."""
        return [self.train(training) for training in trainings]

    @property
    def model_class(self) -> Any:
        return LearnerModel

    def fit(self, rows: Any, validation: str | None = None, **options: Any) -> Any:
        """Fit on a Spark or pandas DataFrame, or an RDD of Rows, dicts or tuples (whose columns are `c1`, `c2`, ...).

        `validation` and the other options are those of `validate`, whose result becomes the model's `validation`.
        Unless a method is named, a holdout is tested when the model is first saved or reported.
        """
        frame, plan, holdout = (
            as_frame(rows),
            _plan(validation or "none", options),
            _plan(validation or "holdout", options),
        )
        with read_training(frame, self, plan) as (everything, unlabelled):
            fitted, judged = train_and_test(self.train_each, everything, plan, final=True)
            giveaways = find_giveaways(everything.source, everything.binning)
        assert fitted
        model = self.model_class.of_training(*fitted, unlabelled, giveaways)
        model.sources, model.validation = input_folders(frame), judged
        model.pending_validation = (
            None if validation or "method" in options else partial(self._validated, frame, holdout, everything.totals)
        )
        return model

    def validate(self, rows: Any, method: str = "holdout", **options: Any) -> Judged:
        """Fit on some rows and test on the others. See `Validation` for the methods and their options."""
        if not (plan := _plan(method, options)).rounds:
            raise OptionError("`method` must be holdout, kfold, bootstrap or time.")
        return self._validated(as_frame(rows), plan)

    def _validated(self, frame: DataFrame, plan: Validation, fitted_totals: Any = None) -> Judged:
        with read_training(frame, self, plan) as (everything, _):
            totals = everything.totals
            if fitted_totals is not None and (
                len(totals) != len(fitted_totals) or abs(totals - fitted_totals).max() > 0.01
            ):
                raise InputError("The rows have changed since the fit.")
            judged = train_and_test(self.train_each, everything, plan, final=False)[1]
        assert judged
        return judged


def _plan(method: Any, options: dict[str, Any]) -> Validation:
    refuse_unknown(options, list(field_types(Validation)), "Validation")
    return Validation(**{"method": method} | options)
