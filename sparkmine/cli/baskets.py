"""Find the frequent itemsets and association rules of baskets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pyspark.sql import functions as F

from sparkmine.baskets.miners import MINERS, Apriori
from sparkmine.baskets.options import RuleOptions
from sparkmine.cli.basket_input import BasketInput
from sparkmine.cli.job import JobOptions
from sparkmine.cli.printing import print_table
from sparkmine.cli.session import start_spark
from sparkmine.columns import column
from sparkmine.engine.progress import step
from sparkmine.errors import OptionError
from sparkmine.options import check_types, pick, plain_values
from sparkmine.storage.read_options import ReadOptions

if TYPE_CHECKING:
    from sparkmine.baskets.model import BasketModel

_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class BasketJob:
    algorithm: Literal["fpgrowth", "apriori"] = "fpgrowth"
    """The miner. Both give the same answer."""
    hit_rate: bool = False
    """Also fit on three quarters of the baskets, and report the hit rate at 5 on the rest."""
    csv: bool = False
    """Also write the itemsets and rules as files for a spreadsheet."""

    def __post_init__(self) -> None:
        check_types(self)


GROUPS = {
    "job": JobOptions,
    "baskets": BasketInput,
    "reading": ReadOptions,
    "run": BasketJob,
    "rules": RuleOptions,
    "itemsets": Apriori,
}


def run(given: dict[str, Any]) -> None:
    job, shape, reading = pick(JobOptions, given), pick(BasketInput, given), pick(ReadOptions, given)
    own = pick(BasketJob, given)
    miner = pick(MINERS[own.algorithm], given)
    if "chunks" in given and not isinstance(miner, Apriori):
        raise OptionError("`chunks` is for `algorithm` apriori only.")

    spark = start_spark("baskets", job.master, job.verbose)
    from sparkmine.baskets import saving

    tables = [table for table in (miner.hierarchy, miner.item_values) if isinstance(table, str)]
    destination, seconds = job.destination(spark, saving.KIND, tables), dict[str, float]()
    with step(spark, "opening the input", seconds):
        source = shape.open(spark, job, reading, miner.by, miner.attributes)
    with destination.draft() as draft, miner.fit(source.frame) as model:
        model.summary["input"] = job.described(source) | plain_values(shape)
        model.summary["seconds"] = seconds | model.summary["seconds"]
        if own.hit_rate:
            with step(spark, "measuring the hit rate", model.summary["seconds"]):
                model.summary["metrics"]["hit_rate"] = miner.hit_rate(source.frame)._asdict()
        saving.write(model, draft, csv=own.csv)
        top = _top_rules(model)
    _print_counts(model.summary)
    print_table(*top)
    print(f"\nThe result is in {job.shown_output}")


def _top_rules(model: BasketModel) -> tuple[str, list[str], list[Any]]:
    by = [key.name for key in model.preparation.by]
    if model.summary["counts"]["rules"]:
        names = [*by, "antecedent", "consequent", "count", "confidence", "lift"]
        title, frame, order = "Top rules by lift", model.rules, [F.desc("lift"), F.desc("count")]
    else:
        names = [*by, "items", "count", "support"]
        title, frame, order = "Most frequent itemsets", model.itemsets, [F.desc("count")]
    shown = frame.select(*map(column, names))
    return title, names, shown.orderBy(*order, *map(column, names)).take(_SHOWN)


def _print_counts(summary: dict[str, Any]) -> None:
    counts, thresholds, metrics = summary["counts"], summary["thresholds"], summary["metrics"]
    segments = f" in {counts['segments']:,} segments" if summary["options"]["by"] else ""
    print(
        f"{counts['baskets']:,} baskets{segments}: {counts['itemsets']:,} itemsets, {counts['rules']:,} rules"
    )
    chosen = ", chosen from the data" if thresholds["chosen_from_data"] else ""
    if "min_count" in thresholds:
        print(f"Least count {thresholds['min_count']:,} (support {thresholds['min_support']:.3g}){chosen}")
    elif chosen:
        print(f"Each segment's least count is in segments/{chosen}")
    for key, text in (
        ("null_baskets", "rows were skipped for a null basket or basket key"),
        ("large_baskets", "baskets were left out as larger than --max-basket-size"),
        ("items_outside_hierarchy", "items are not in the hierarchy, and were mined without a group"),
    ):
        if counts.get(key):
            print(f"{counts[key]:,} {text}")
    if rate := metrics.get("hit_rate"):
        print(
            f"Hit rate at {rate['top']}: {rate['rules']:.3f}, against {rate['popularity']:.3f} for popular items, "
            f"on {rate['baskets']:,} held-out baskets"
        )
    if not counts["rules"]:
        print("No rule passed. Lower --min-support or --min-confidence.")
