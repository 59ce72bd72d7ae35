"""Spark pickles lambdas and inner functions with their globals, and fails on a lazy import that is still unused."""

import ast
from pathlib import Path

import sparkmine


def lazy_names_in_closures(source):
    tree = ast.parse(source)
    lazy = {alias.asname or alias.name for node in tree.body if getattr(node, "is_lazy", 0) for alias in node.names}
    outer = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    inner = [node for each in outer for node in ast.walk(each) if node in outer and node is not each]
    closures = inner + [node for node in ast.walk(tree) if isinstance(node, ast.Lambda)]
    return lazy & {node.id for each in closures for node in ast.walk(each) if isinstance(node, ast.Name)}


def test_no_closure_refers_to_a_lazy_import():
    assert lazy_names_in_closures("lazy from math import sin, cos\nwave = lambda x: sin(x)") == {"sin"}
    for file in Path(sparkmine.__file__).parent.rglob("*.py"):
        assert not lazy_names_in_closures(file.read_text()), file
