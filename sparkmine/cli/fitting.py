"""The job of any method on tables: read, fit, publish, and print the first screen of the report."""

from dataclasses import asdict, dataclass
from typing import Any

from sparkmine.cli.job import Job, JobOptions, gate
from sparkmine.cli.printing import print_page
from sparkmine.errors import OptionError
from sparkmine.evaluation.validation import Validation
from sparkmine.learners.learner import Learner
from sparkmine.options import check_types, pick, require
from sparkmine.storage.read_options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class LearnerJob:
    min_auc: float | None = None
    """Fail, and publish nothing, if the held-out ROC AUC is lower."""
    min_r2: float | None = None
    """The same for the R² of a regression."""

    def __post_init__(self) -> None:
        check_types(self)
        for name in ("min_auc", "min_r2"):
            require(self, name, lambda value: 0 <= value <= 1, "from 0 to 1")


def groups(method: Any) -> dict[str, type]:
    tests: dict[str, type] = {"evaluation": Validation, "gate": LearnerJob} if issubclass(method, Learner) else {}
    return {"job": JobOptions, "reading": ReadOptions, method.job: method, **tests}


def run(method_class: Any, given: dict[str, Any]) -> None:
    method, plan, least = pick(method_class, given), pick(Validation, given), pick(LearnerJob, given)
    if (least.min_auc or least.min_r2) and not plan.rounds:
        raise OptionError(f"`{'min_auc' if least.min_auc else 'min_r2'}` needs an evaluation `method`.")
    job = Job(method.job, given, method.result_tables)
    job.compile_ahead(method.rehearsal)
    with job.step("opening the input"):
        named, others = job.options.where or "", [*method.other_columns, *plan.columns]
        unused = [name for name in method.exclude if name not in others and name not in named]
        source = job.open_table([*method.features, *others] if method.features else None, unused)
    with job.publishing(source) as draft:
        model = method.fit(source.frame, **(asdict(plan) if isinstance(method, Learner) else {}))
        job.record(model.summary, source, model.summary["counts"]["rows"])
        for name, bar, shown in (("auc", least.min_auc, "ROC AUC"), ("r2", least.min_r2, "R²")):
            gate(f"min_{name}", bar, bar and getattr(model.validation, name, None), f"held-out {shown}")
        model.write(draft, csv=job.options.csv)
    print_page(model.page(), groups(method_class))
    job.say_where()
