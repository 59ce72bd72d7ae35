"""Fit a decision tree on all rows, and judge it on held-out ones."""

from dataclasses import dataclass
from typing import Any

from sparkmine.cli.job import Job, JobOptions, gate
from sparkmine.cli.printing import print_table, printable
from sparkmine.errors import OptionError
from sparkmine.options import check_types, pick, require
from sparkmine.storage.read_options import ReadOptions
from sparkmine.tree.miner import DecisionTree
from sparkmine.tree.validation import Validation

_SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class TreeJob:
    min_auc: float | None = None
    """Fail, and publish nothing, if the held-out ROC AUC is lower."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "min_auc", lambda value: 0 <= value <= 1, "from 0 to 1")


GROUPS = {"job": JobOptions, "reading": ReadOptions, "tree": DecisionTree, "evaluation": Validation, "gate": TreeJob}


def run(given: dict[str, Any]) -> None:
    miner, plan, own = pick(DecisionTree, given), pick(Validation, given), pick(TreeJob, given)
    if own.min_auc and plan.method == "none":
        raise OptionError("`min_auc` needs an evaluation `method`.")
    job = Job("tree", given, ("nodes", "rules"))
    job.compile_ahead("tree")
    from sparkmine.tree.fitting import fit
    from sparkmine.tree.page import chance_header, top_leaves

    with job.step("opening the input"):
        months = [month for columns in miner.trends.values() for month in columns]
        used = [*miner.features, miner.label, *months, *filter(None, [miner.weight])] if miner.features else None
        source = job.open_table(
            used, [name for name in miner.exclude if name not in months and name not in (job.options.where or "")]
        )
    with job.publishing(source) as draft:
        model = fit(source.frame, miner, None if plan.method == "none" else plan)
        judged = model.summary["metrics"].get("evaluation")
        job.record(model.summary, source, model.summary["counts"]["rows"])
        gate("min_auc", own.min_auc, judged["auc"] if judged else None, "held-out ROC AUC")
        model.write(draft)

    counts = model.summary["counts"]
    skipped = f", after skipping {counts['unlabelled_rows']:,} with no label" if counts["unlabelled_rows"] else ""
    print(f"{counts['rows']:,} rows{skipped}: a tree of {counts['leaves']:,} leaves, {counts['depth']} splits deep")
    if judged:
        names = {"accuracy": "accuracy", "auc": "ROC AUC", "precision": "precision", "recall": "recall"}
        figures = ", ".join(f"{text} {judged[name]:.3f}" for name, text in names.items() if judged[name] is not None)
        print(
            printable(
                f"Held out ({plan.method}): {figures}" + (f", for {judged['positive']}" if judged["positive"] else "")
            )
        )
    if important := [f"{name} {share:.0%}" for name, share in model.importances.items() if share][:5]:
        print(printable(f"Most important: {', '.join(important)}"))
    print_table("The largest leaves", ["rule", "rows", chance_header(model.tree)], top_leaves(model.tree, _SHOWN))
    job.say_where()
