"""What Spark's plan of a DataFrame says about where its columns come from."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame

from sparkmine.engine.tasks import is_classic


class Selection(NamedTuple):
    """Columns that are taken from a source as they are."""

    source: Any
    """A node of the JVM's logical plan."""
    names: list[str]
    """What the source calls each column."""


def plain_selection(frame: DataFrame) -> Selection | None:
    """Give None if a column is computed, or if the plan cannot be seen, as under Spark Connect."""
    if not is_classic(frame.sparkSession) or not frame.columns:
        return None
    plan: Any = frame._jdf.queryExecution().optimizedPlan()
    if plan.nodeName() != "Project":
        return Selection(plan, frame.columns)
    names, expressions = [], plan.projectList()
    for position in range(expressions.size()):
        expression = expressions.apply(position)
        source = expression.child() if expression.nodeName() == "Alias" else expression
        if source.nodeName() != "AttributeReference":
            return None
        names.append(source.name())
    return Selection(plan.child(), names)


def identity(plan: Any) -> int | None:
    """Identify a `mapInArrow` node by the unique expression id of its first column. Other nodes give None."""
    return plan.output().head().exprId().id() if plan.nodeName() == "MapInArrow" else None
