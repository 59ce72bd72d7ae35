"""Take one look at the input before mining."""

from contextlib import suppress
from typing import Any

from sparkmine.cli.basket_input import BasketInput
from sparkmine.cli.job import Job, JobOptions
from sparkmine.cli.printing import print_table, printable
from sparkmine.errors import InputError
from sparkmine.options import pick
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import Source

_SHOWN = 60

GROUPS = {"job": JobOptions, "reading": ReadOptions, "baskets": BasketInput}


def run(given: dict[str, Any]) -> None:
    shape = pick(BasketInput, given)
    job = Job("describe", given, ("columns",))
    from sparkmine.describe.description import describe
    from sparkmine.describe.page import HEADERS, column_rows, remarks

    with job.step("opening the input"):
        source = _open(job, shape)
    with job.publishing(source) as draft:
        description = describe(source.frame, basket=shape.basket, item=shape.item)
        counts, findings = description.summary["counts"], description.summary["findings"]
        job.record(description.summary, source, counts["rows"])
        description.write(draft)

    print(f"{counts['rows']:,} rows")
    if baskets := description.baskets:
        print(
            f"{baskets['baskets']:,} baskets of {baskets['items']:,} distinct items; "
            f"the median basket holds {baskets['median_size']:,}"
        )
    for remark in remarks(counts, findings):
        print(printable(remark))
    print_table("Columns", HEADERS, column_rows(findings["columns"][:_SHOWN]))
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
