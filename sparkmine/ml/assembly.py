"""See through a VectorAssembler. Its input columns reach Python several times faster than its vectors do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from sparkmine.columns import find_column, quoted
from sparkmine.engine.tasks import is_classic

_ASSEMBLER = "org.apache.spark.ml.feature.VectorAssembler$"
_EXACT = T.IntegralType | T.FloatType | T.DoubleType | T.BooleanType


@dataclass(frozen=True)
class Assembly:
    """A vector column whose frame still holds the columns that it was made of."""

    frame: DataFrame
    vector: str
    columns: list[str]
    expression: Any
    """The JVM's call of the assembler."""

    @staticmethod
    def of(frame: DataFrame, vector: str, width: int | None = None) -> Assembly | None:
        if not is_classic(frame.sparkSession) or len(set(map(str.casefold, frame.columns))) < len(frame.columns):
            return None
        vector, plan = find_column(frame, vector, "featuresCol"), _plan(frame)
        made = _definition(plan, plan.output().apply(frame.columns.index(vector)))
        if made is None or made.nodeName() != "ScalaUDF" or not made.references().subsetOf(plan.outputSet()):
            return None
        row = made.children().head()
        if not made.function().getClass().getName().startswith(_ASSEMBLER) or row.nodeName() != "CreateNamedStruct":
            return None
        elements, types = row.valExprs(), {field.name: field.dataType for field in frame.schema}
        names = [elements.apply(at).references().head().name() for at in range(elements.size())]
        plain = len(set(names)) == len(names) and all(isinstance(types.get(name), _EXACT) for name in names)
        return Assembly(frame, vector, names, made) if plain and width in (None, len(names)) else None

    def after(self, append: Callable[[DataFrame], DataFrame]) -> DataFrame:
        """Add columns to the frame without its vectors, which may be a bare scan, and then assemble those."""
        others = [name for name in self.frame.columns if name != self.vector]
        result = append(self.frame.select(*map(quoted, others)))
        row = result.selectExpr(f"struct({', '.join(f'double({quoted(name)})' for name in self.columns)})")
        expressions = getattr(result.sparkSession._jvm, "org.apache.spark.sql.classic.ExpressionUtils")
        vectors = Column(
            expressions.column(self.expression.withNewChildren(_plan(row).projectList().head().children()))
        )
        vectors = vectors.alias(self.vector, metadata=self.frame.schema[self.vector].metadata)
        names = [*self.frame.columns, *result.columns[len(others) :]]
        return result.select(*(vectors if name == self.vector else quoted(name) for name in names))


def _plan(frame: DataFrame) -> Any:
    return frame._jdf.queryExecution().analyzed()


def _definition(plan: Any, attribute: Any) -> Any:
    """Follow a column down through projections and filters, to the expression that makes it."""
    while plan.nodeName() in ("Project", "Filter"):
        if not plan.child().outputSet().contains(attribute):
            # The column is not found if it has since been selected in another letter case.
            at = plan.output().indexOf(attribute)
            return plan.projectList().apply(at).child() if at >= 0 else None
        plan = plan.child()
    return None
