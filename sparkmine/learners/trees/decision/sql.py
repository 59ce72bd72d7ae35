"""A tree as a Spark SQL expression."""

import math
from collections.abc import Mapping

from pyspark.sql import types as T

from sparkmine.columns import quoted
from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.learners.trees.decision.wording import value_text
from sparkmine.table.features import Feature
from sparkmine.table.quantity import Quantity


def case_expression(tree: Tree, computed: Mapping[str, str]) -> str:
    """Write nested CASEs. `computed` holds the SQL of the features that are not columns of the input."""
    label_type = tree.target.label.dataType

    def expression(node: int, indent: str) -> str:
        if not tree.children[node]:
            if isinstance(tree.target, Quantity):
                return f"{float(tree.predicted[node])!r}D"
            name = text_literal(tree.verdict(node))
            return name if isinstance(label_type, T.StringType) else f"CAST({name} AS {label_type.simpleString()})"
        feature = tree.features[tree.nodes.feature[node]]
        value = f"({computed[feature.name]})" if feature.name in computed else quoted(feature.name)
        results = {child: expression(child, indent + "  ") for child in tree.children[node]}
        # A null condition falls through, so the default branch, which takes the nulls, is the ELSE.
        otherwise = results.pop(int(tree.router.default_child[node]))
        if all(result == otherwise for result in results.values()):
            return otherwise.replace(f"\n{indent}  ", f"\n{indent}")
        whens = "".join(
            f"\n{indent}  WHEN {_test(tree, child, feature, value)} THEN {result}" for child, result in results.items()
        )
        return f"CASE{whens}\n{indent}  ELSE {otherwise}\n{indent}END"

    return expression(0, "")


def text_literal(text: str) -> str:
    """Quote text. Spark would also fill in `${...}` within quotes, so the dollar is written by its code."""
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\u0024{").replace("\n", "\\n")
    return f"'{escaped}'"


def _test(tree: Tree, node: int, feature: Feature, value: str) -> str:
    """Write the condition of a branch that is not the default."""
    missing = f"{value} IS NULL" + (f" OR isnan({value})" if feature.kind == "number" else "")
    if feature.categorical:
        listed = tree.listed[node]
        texts = [each for each in listed if each is not None]
        if feature.kind == "text" and feature.categories:
            # Categories differ by their bytes, whatever the column's collation says.
            value = f"CAST({value} AS STRING) COLLATE UTF8_BINARY"
            texts = [spelling for text in texts for spelling in feature.categories.spellings_of(text)]
        tests = [f"{value} IN ({', '.join(_category_literal(feature, text) for text in texts)})"] if texts else []
        return " OR ".join([*tests, missing] if None in listed else tests)
    parent = tree.nodes.parent[node]
    threshold = float(tree.thresholds[parent])
    if threshold == math.inf:
        return f"NOT ({missing})"
    literal = f"{threshold!r}D"
    if feature.kind != "number":
        literal = f"{feature.kind.upper()} '{value_text(feature, threshold)}'"
    if node == tree.children[parent][0]:
        return f"{value} <= {literal}"
    # To Spark, NaN is greater than any number.
    return f"{value} > {literal}" + (f" AND NOT isnan({value})" if feature.kind == "number" else "")


def _category_literal(feature: Feature, text: str) -> str:
    if feature.kind == "number":
        return text if text.lstrip("-").isdigit() else f"CAST('{text}' AS {feature.type})"
    return {"boolean": text, "date": f"DATE '{text}'"}.get(feature.kind) or text_literal(text)
