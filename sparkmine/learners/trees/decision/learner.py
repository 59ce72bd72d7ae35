"""The decision tree that users call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sparkmine.learners.learner import Learner
from sparkmine.learners.trees.decision.options import TreeOptions
lazy from sparkmine.learners.training import Training
lazy from sparkmine.learners.trees.decision.model import TreeModel
lazy from sparkmine.learners.trees.decision.training import train_trees
lazy from sparkmine.learners.trees.decision.tree import Tree


@dataclass(frozen=True, kw_only=True)
class DecisionTree(TreeOptions, Learner):
    """Fit a decision tree, on a table as it is."""

    job = "tree"
    result_tables = ("nodes", "rules")
    rehearsal = "sparkmine.learners.trees.growing.kernels.rehearsal"

    @property
    def model_class(self) -> Any:
        return TreeModel

    def train_each(self, trainings: Sequence[Training]) -> list[Tree]:
        return train_trees(trainings, self)
