"""Print docs/options.md from the option classes."""

from dataclasses import MISSING, fields

from sparkmine import registry
from sparkmine.cli.main import commands
from sparkmine.options import describe_type, field_types, help_texts

_INTRODUCTION = """# Options

Each option is a keyword (`min_support=0.01`), a flag (`--min-support 0.01`) and a key of the `--config` TOML
file. Flags override the file. As flags, a list is `--features age spend`, a mapping is
`--bins age=18,30,65 spend=width:5`, and a switch is `--csv` or `--no-csv`.
`read_table` and `read_baskets` take the options of reading, `with_rules` those of rules,
and `validate` those of evaluation.

This page is made by `python -m sparkmine.cli.reference > docs/options.md`.
"""


def reference() -> str:
    """List each option once, with the jobs that take it and the class that has it as a keyword."""
    users: dict[tuple[type, str], list[str]] = {}
    takers = [(f"`sparkmine {name}`", each) for name, job in commands().items() for each in job.groups.values()]
    for user, options in [*((f"`{method.__name__}`", method) for method in registry.METHODS), *takers]:
        for field in fields(options):
            owner = next(
                each for each in reversed(options.__mro__) if field.name in getattr(each, "__dataclass_fields__", ())
            )
            users.setdefault((owner, field.name), []).append(user)
    tables: dict[str, list[str]] = {}
    for (owner, name), own in users.items():
        default = next(field.default for field in fields(owner) if field.name == name)
        shown = "" if default in (MISSING, None, "", ()) else f"`{default}`"
        cells = f"`{name}`", describe_type(field_types(owner)[name]), shown
        tables.setdefault(", ".join(dict.fromkeys(own)), []).append(
            f"| {' | '.join(cells)} | {help_texts(owner)[name]} |\n"
        )
    head = "| Option | Takes | Default | Meaning |\n|---|---|---|---|\n"
    return _INTRODUCTION + "".join(f"\n## {heading}\n\n{head}{''.join(rows)}" for heading, rows in tables.items())


if __name__ == "__main__":
    print(reference(), end="")
