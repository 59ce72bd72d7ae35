"""Print docs/options.md from the option classes."""

from dataclasses import MISSING, fields

from sparkmine.cli.basket_input import BasketInput
from sparkmine.cli.baskets import BasketJob
from sparkmine.cli.job import JobOptions
from sparkmine.cli.predict import PredictJob
from sparkmine.cli.tree import TreeJob
from sparkmine.cluster.miner import KMeans
from sparkmine.options import describe_type, field_types, help_texts
from sparkmine.patterns.miners import Apriori
from sparkmine.patterns.options import RuleOptions
from sparkmine.storage.read_options import ReadOptions
from sparkmine.tree.miner import DecisionTree
from sparkmine.tree.validation import Validation

_INTRODUCTION = """# Options

Each option is a keyword (`min_support=0.01`), a flag (`--min-support 0.01`) and a key of the `--config` TOML
file. Flags override the file. As flags, a list is `--features age spend`, a mapping is
`--bins age=18,30,65 spend=width:5`, and a switch is `--csv` or `--no-csv`.

This page is made by `python -m sparkmine.cli.reference > docs/options.md`.
"""
_SECTIONS: dict[str, list[type]] = {
    "Every job": [JobOptions],
    "Reading: every job, `read_table` and `read_baskets`": [ReadOptions],
    "The shape of baskets: the baskets, describe and predict jobs": [BasketInput],
    "Rules: `FPGrowth`, `Apriori` and `with_rules`": [RuleOptions],
    "Itemsets: `FPGrowth` and `Apriori`": [Apriori],
    "The baskets job": [BasketJob],
    "`DecisionTree`": [DecisionTree],
    "`DecisionTree.validate` and the tree job": [Validation, TreeJob],
    "`KMeans`": [KMeans],
    "The predict job": [PredictJob],
}


def reference() -> str:
    lines = [_INTRODUCTION]
    for heading, classes in _SECTIONS.items():
        lines += [f"## {heading}\n", "| Option | Takes | Default | Meaning |", "|---|---|---|---|"]
        for options in classes:
            texts, above = help_texts(options), field_types(RuleOptions) if options is Apriori else {}
            for field in (field for field in fields(options) if field.name not in above):
                default = "" if field.default in (MISSING, None, "", ()) else f"`{field.default}`"
                lines.append(
                    f"| `{field.name}` | {describe_type(field_types(options)[field.name])} | "
                    f"{default} | {texts[field.name]} |"
                )
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
