"""Find the frequent itemsets and association rules of baskets."""

from dataclasses import dataclass
from typing import Any, Literal

from pyspark.sql import functions as F

from sparkmine.cli.flags import respell
from sparkmine.cli.job import Job, JobOptions, gate
from sparkmine.cli.printing import print_table, printable
from sparkmine.cli.sales_rows import SalesInput
from sparkmine.columns import column
from sparkmine.errors import OptionError
from sparkmine.options import check_types, pick, plain_values
from sparkmine.patterns.miners import MINERS, Apriori
from sparkmine.patterns.options import RuleOptions
from sparkmine.storage.read_options import ReadOptions
lazy from sparkmine.patterns.model import BasketModel
lazy from sparkmine.patterns.wording import family_table, notes

_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class BasketJob:
    algorithm: Literal["fpgrowth", "apriori"] = "fpgrowth"
    """The miner. Both give the same answer."""
    hit_rate: bool = False
    """Also fit on three quarters of the baskets, and report the hit rate at 5 on the rest."""
    min_rules: int = 0
    """Fail, and publish nothing, if there are fewer rules."""

    def __post_init__(self) -> None:
        check_types(self)


GROUPS = {
    "job": JobOptions,
    "reading": ReadOptions,
    "baskets": SalesInput,
    "run": BasketJob,
    "rules": RuleOptions,
    "itemsets": Apriori,
}


def run(given: dict[str, Any]) -> None:
    shape, own = pick(SalesInput, given), pick(BasketJob, given)
    miner = pick(MINERS[own.algorithm], given)
    if "chunks" in given and not isinstance(miner, Apriori):
        raise OptionError("`chunks` is for `algorithm` apriori only.")
    tables = [table for table in (miner.hierarchy, miner.item_values, miner.item_names) if isinstance(table, str)]
    job = Job(miner.job, given, miner.result_tables, tables)
    job.compile_ahead(miner.rehearsal)
    with job.step("opening the input"):
        given_options = plain_values(miner)
        source, miner, returns = shape.open_for(job, miner)
    with job.publishing(source) as draft, miner.fit(source.frame) as model:
        model.summary["options"] = given_options
        model.summary["counts"] |= returns
        if own.hit_rate:
            with job.step("measuring the hit rate"):
                model.summary["metrics"]["hit_rate"] = miner.hit_rate(source.frame)._asdict()
        job.record(model.summary, source, model.summary["counts"]["baskets"], **plain_values(shape))
        top = _top_rows(model)
        gate("min_rules", own.min_rules, model.summary["counts"]["rules"], "rules")
        model.write(draft, csv=job.options.csv)
    _print_counts(model.summary, bool(miner.by))
    print_table(*top)
    job.say_where()


def _top_rows(model: BasketModel) -> tuple[str, list[str], list[Any]]:
    by = [key.name for key in model.preparation.by]
    if families := model.leading_families(_SHOWN):
        title = f"{model.summary['counts']['families']:,} families of rules, those with the most at stake first"
        return title, *family_table(families, by)
    itemsets = model.itemsets.orderBy(F.desc("count"), *map(column, [*by, "items"]))
    return "Most frequent itemsets", itemsets.columns, itemsets.take(_SHOWN)


def _print_counts(summary: dict[str, Any], segmented: bool) -> None:
    counts, thresholds, metrics = summary["counts"], summary["thresholds"], summary["metrics"]
    segments = f" in {counts['segments']:,} segments" if segmented else ""
    print(f"{counts['baskets']:,} baskets{segments}: {counts['itemsets']:,} itemsets, {counts['rules']:,} rules")
    chosen = ", chosen from the data" if thresholds["chosen_from_data"] else ""
    if "min_count" in thresholds:
        print(f"Least count {thresholds['min_count']:,} (support {thresholds['min_support']:.3g}){chosen}")
    elif chosen:
        print(f"Each segment's least count is in segments/{chosen}")
    for note in notes(summary):
        print(printable(respell(note, GROUPS)))
    if rate := metrics.get("hit_rate"):
        print(
            f"Hit rate at {rate['top']}: {rate['rules']:.3f}, against {rate['popularity']:.3f} for popular items, "
            f"on {rate['baskets']:,} held-out baskets"
        )
    if not counts["rules"]:
        print("No rule passed. Lower --min-support or --min-confidence.")
