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

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "min_auc", lambda value: 0 <= value <= 1, "from 0 to 1")


def groups(method: Any) -> dict[str, type]:
    tests: dict[str, type] = {"evaluation": Validation, "gate": LearnerJob} if issubclass(method, Learner) else {}
    return {"job": JobOptions, "reading": ReadOptions, method.job: method, **tests}


def run(method_class: Any, given: dict[str, Any]) -> None:
    method, plan, least_auc = pick(method_class, given), pick(Validation, given), pick(LearnerJob, given).min_auc
    if least_auc and not plan.rounds:
        raise OptionError("`min_auc` needs an evaluation `method`.")
    job = Job(method.job, given, method.result_tables)
    job.compile_ahead(method.rehearsal)
    with job.step("opening the input"):
        named = job.options.where or ""
        unused = [name for name in method.exclude if name not in method.other_columns and name not in named]
        source = job.open_table([*method.features, *method.other_columns] if method.features else None, unused)
    with job.publishing(source) as draft:
        model = method.fit(source.frame, **(asdict(plan) if isinstance(method, Learner) else {}))
        job.record(model.summary, source, model.summary["counts"]["rows"])
        gate("min_auc", least_auc, least_auc and model.validation.auc, "held-out ROC AUC")
        model.write(draft, csv=job.options.csv)
    print_page(model.page(), groups(method_class))
    job.say_where()
