"""A fitted forest or boosting: what matters to it, and how."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkmine.learners.model import LearnerModel
from sparkmine.learners.trees.ensemble.predictor import Ensemble
from sparkmine.learners.trees.growing.kernels.nodes import LEAF
from sparkmine.learners.trees.growing.kernels.routing import by_column, reach
from sparkmine.learners.trees.importance import ranked_shares, with_importances
from sparkmine.report.parts import Bars, Page, Plot, Section
from sparkmine.storage.small_tables import SmallTable
from sparkmine.table.classes import Classes
from sparkmine.table.features import TIMES
from sparkmine.table.kernels.bins import RARE

_LEADING = 6
_MEASURES = {"auc": "ROC AUC", "r2": "R²"}


class EnsembleModel(LearnerModel):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.ensemble: Ensemble = self.predictor
        self.trees = len(self.ensemble.roots)
        self.out_of_bag: dict[str, float] | None = self.ensemble.chosen.get("out_of_bag")
        """For a forest, its measures on each row by the trees that did not draw that row."""
        self.summary["counts"] |= {"trees": self.trees, "leaves": int((self.ensemble.feature == LEAF).sum())}

    @property
    def importances(self) -> dict[str, float]:
        """Each feature's share of the gain of all splits, largest first."""
        names = [feature.name for feature in self.inputs]
        return ranked_shares(names, dict(zip(names, self.ensemble.gains.tolist(), strict=True)))

    @property
    def effects(self) -> DataFrame:
        """The `prediction` at each `value` of each leading `column`, the other columns being as they come."""
        return self._tables["effects"].frame(self.spark)

    def page(self) -> Page:
        page = with_importances(super().page(), self.importances, self.target.label.name)
        facts = [*page.facts, ("trees", self.trees)]
        facts += [
            (f"out-of-bag {_MEASURES[name]}", value)
            for name, value in (self.out_of_bag or {}).items()
            if name in _MEASURES
        ]
        sections = [*page.sections[:2], *map(self._effect_section, self._effects), *page.sections[2:]]
        if len(curve := self.ensemble.curve) > 1:
            plot = Plot("trees", self.ensemble.chosen["curve"], [("error", curve.tolist())])
            sections.append(Section("Learning curve", "Where it is flat, more trees would add little.", [plot]))
        return replace(page, facts=facts, sections=sections)

    def __repr__(self) -> str:
        return f"<EnsembleModel: {self.trees:,} trees from {self.summary['counts']['rows']:,} rows>"

    @property
    def _shown_output(self) -> tuple[int, str]:
        if not isinstance(self.target, Classes):
            return 0, f"predicted {self.target.label.name}"
        shown = self.ensemble.base_scores.argmax() if self.target.positive is None else self.target.positive
        return int(shown), f"probability of {self.target.names[shown]}"

    @cached_property
    def _effects(self) -> dict[int, tuple[list[float], list[float]]]:
        """Give each leading feature's grid, and the partial dependence of the prediction on it."""
        own, found = self.ensemble, dict[int, Any]()
        leaves = np.flatnonzero(own.feature == LEAF)
        outputs = own.outputs[np.cumsum(own.parent < 0)[leaves] - 1, None] + np.arange(own.values.shape[1])
        for place in np.argsort(-own.gains, kind="stable")[: min(_LEADING, np.count_nonzero(own.gains))].tolist():
            grid, scores = own.grids[place][~np.isnan(own.grids[place])].tolist(), []
            for value in grid:
                point = by_column(own.columns(np.where(np.arange(len(own.gains)) == place, value, 0.0)[None]))
                chances = reach(point, own.sources == place, own.router, own.parent, own.exact_cover)[leaves, None]
                scores.append(
                    own.start + np.bincount(outputs.ravel(), (chances * own.values[leaves]).ravel(), len(own.start))
                )
            found |= {place: (grid, own.linked(np.array(scores))[:, self._shown_output[0]].tolist())} if grid else {}
        return found

    def _spelled(self, place: int) -> list[str]:
        feature, grid = self.inputs[place], self._effects[place][0]
        if feature.categories:
            return [feature.categories.texts[int(value) - RARE - 1].as_py() for value in grid]
        return [feature.time_text(value) if feature.kind in TIMES else f"{value:.6g}" for value in grid]

    def _effect_section(self, place: int) -> Section:
        feature, (grid, predicted), meaning = self.inputs[place], self._effects[place], self._shown_output[1]
        part: Bars | Plot = Plot(feature.name, meaning, [(meaning, list(zip(grid, predicted, strict=True)))])
        if feature.categories or feature.kind in TIMES or len(grid) < 4:
            part = Bars(self._spelled(place), predicted, percent=isinstance(self.target, Classes))
        return Section(f"The effect of {feature.name}", f"The {meaning}, with the other columns as they come.", [part])

    @cached_property
    def _tables(self) -> dict[str, SmallTable]:
        shares, text = self.importances, pa.string()
        importances = {"column": pa.array(shares, text), "share": pa.array(shares.values(), pa.float64())}
        effects = {
            "column": pa.array([self.inputs[n].name for n, (grid, _) in self._effects.items() for _ in grid], text),
            "value": pa.array([value for n in self._effects for value in self._spelled(n)], text),
            "prediction": pa.array([each for _, own in self._effects.values() for each in own], pa.float64()),
        }
        return {"importances": SmallTable.of(pa.table(importances)), "effects": SmallTable.of(pa.table(effects))}

    def _sheets(self) -> dict[str, DataFrame]:
        return {name: table.frame(self.spark) for name, table in self._tables.items()}

    def _predictor_state(self) -> tuple[dict[str, SmallTable], dict[str, Any]]:
        tables, state = super()._predictor_state()
        return tables | self._tables, state
