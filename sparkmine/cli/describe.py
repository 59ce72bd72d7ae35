"""Take one look at the input before mining."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sparkmine.cli.basket_input import BasketInput
from sparkmine.cli.job import Job, JobOptions
from sparkmine.cli.printing import print_page
from sparkmine.errors import InputError
from sparkmine.options import pick
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import Source
lazy from sparkmine.describe.description import describe


@dataclass(frozen=True, kw_only=True)
class DescribeJob:
    label: str | None = None
    """The column that you mean to predict. Every other is checked for giving it away."""


GROUPS = {"job": JobOptions, "reading": ReadOptions, "describe": DescribeJob, "baskets": BasketInput}


def run(given: dict[str, Any]) -> None:
    shape = pick(BasketInput, given)
    job = Job("describe", given, ("columns",))

    with job.step("opening the input"):
        source = _open(job, shape)
    with job.publishing(source) as draft:
        description = describe(source.frame, basket=shape.basket, item=shape.item, label=pick(DescribeJob, given).label)
        job.record(description.summary, source, description.summary["counts"]["rows"])
        description.write(draft, csv=job.options.csv)
    print_page(description.page(), GROUPS)
    job.say_where()


def _open(job: Job, shape: BasketInput) -> Source:
    """Open a table; or baskets, if the options say so or the lines are not the rows of any table."""
    if shape.item_columns or shape.item_separator:
        return shape.open(job, "items", (), ())
    try:
        return job.open_table(None, [*shape.basket, *filter(None, [shape.item])])
    except InputError as refusal:
        if shape.item is None:
            with suppress(InputError):
                return shape.open(job, "items", (), ())
        raise refusal
