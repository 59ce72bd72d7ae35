"""Turn a page into one HTML file that needs nothing else."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sparkmine.report import drawing
from sparkmine.report.parts import Page, spelled

_LONGEST_TEXT = 400
_MOST_BYTES = 2_900_000
_RUN_PARTS = ("input", "counts", "thresholds", "options", "seconds")


def render(page: Page, run: dict[str, Any]) -> str:
    """Write the page, with the input and options last. Very long names are cut until the file is small."""
    details = {part: list(_flattened(run[part])) for part in _RUN_PARTS if run.get(part)}
    longest = _LONGEST_TEXT
    while (
        len((html := _template("page.html").render(page=page, details=details, longest=longest)).encode()) > _MOST_BYTES
    ):
        if (longest := longest // 2) < 10:
            break
    return html


def render_brief(page: Page) -> str:
    """Write the finding and the key figures, for a notebook."""
    return _template("brief.html").render(page=page)


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}: ")
        elif value not in (None, "", (), []):
            yield (
                f"{prefix}{name}",
                repr(value) if isinstance(value, float) or value in (" ", "\t") else spelled(value),
            )


@cache
def _template(name: str) -> Any:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"spelled": spelled, "kind": lambda part: type(part).__name__}
    environment.tests["figure"] = lambda value: type(value) in (int, float)
    environment.globals |= {"plot_layout": drawing.plot_layout, "links_layout": drawing.links_layout}
    environment.globals |= {"WIDTH": drawing.WIDTH, "HEIGHT": drawing.HEIGHT}
    return environment.get_template(name)
