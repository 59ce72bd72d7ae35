"""Bring the `run.json` of an older result up to the current format. Its tables need no change."""

import copy
from dataclasses import replace
from typing import Any

import pyarrow.compute as pc

from sparkmine.storage.results import SavedResult
from sparkmine.table.identifiers import IDENTIFIER


def migrated(result: SavedResult) -> SavedResult:
    if result.version > 1:
        return result
    run: dict[str, Any] = copy.deepcopy(result.run) | {"giveaways": {}}
    if run["kind"] not in ("tree", "kmeans"):
        return replace(result, run=run)
    model, run["left_out"] = run["model"], dict.fromkeys(run["identifiers"], IDENTIFIER)
    if run["kind"] == "tree":
        pairs = zip(model["features"], model["has_missing"], strict=True)
        model["features"] = [_tree_feature(result, **feature) | {"has_missing": missing} for feature, missing in pairs]
    else:
        pairs = zip(model["names"], model["widths"], strict=True)
        model["features"] = [{"name": name, "type": None, "width": width} for name, width in pairs]
        run["scale"] = run["options"]["scale"] = run["options"]["scale"] or "none"
    return replace(result, run=run)


def _tree_feature(result: SavedResult, name: str, kind: str, categorical: bool) -> dict[str, Any]:
    """Format 1 kept the kind of a column, and not its type. Numeric codes that are all digits were read exactly."""
    spark_type = {"number": "double", "text": "string"}.get(kind, kind)
    if categorical and kind == "number":
        table = result.small_table("categories").table.filter(pc.field("feature") == name)
        spark_type = "bigint" if pc.all(pc.match_substring_regex(table["category"], r"^-?\d+$")).as_py() else "double"
    return {"name": name, "type": spark_type, "categorical": categorical}
