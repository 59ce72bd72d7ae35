"""Deal a DataFrame's rows in a turn that depends on their content and a seed, not on partitioning."""

from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparkmine.columns import column, comparable_columns

TURN, DRAW = "sparkmine_turn", "sparkmine_draw"
CYCLE = 720_720
"""Every number of folds up to 16 divides it."""
_ROWS_A_WINDOW = 500_000


def with_turns(frame: DataFrame, seed: int, stratum: str | None = None) -> DataFrame:
    """Add TURN, which counts up through each stratum in a shuffled order, and DRAW, a random long.

    Equal rows get consecutive turns, so any rule on the turn splits them, and each stratum, evenly.
    """
    values = comparable_columns(frame)
    # xxhash64 skips nulls, so (null, 1) and (1, null) would hash alike without the flags.
    content = F.xxhash64(F.lit(seed), *values, *(value.isNull() for value in values))
    window = F.pmod(F.col(DRAW), F.lit(frame.count() // _ROWS_A_WINDOW + 1))
    strata = [column(stratum)] if stratum else []
    # Each window starts at another turn, so that their remainders do not all fall in one fold.
    start = F.pmod(F.xxhash64(F.lit(seed), window, *strata), F.lit(CYCLE))
    turn = F.row_number().over(Window.partitionBy(window, *strata).orderBy(DRAW)) + start
    return frame.withColumn(DRAW, content).withColumn(TURN, turn).withColumn(DRAW, F.xxhash64(DRAW, TURN))


def at_even_steps(turn: Any, share: Any) -> Any:
    """Pick rows so that each stratum meets the share to within a row. It takes columns or arrays."""
    floor: Any = F.floor if isinstance(turn, Column) else np.floor
    return floor((turn + 1) * share) > floor(turn * share)
