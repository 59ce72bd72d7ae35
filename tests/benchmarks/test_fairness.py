"""The benchmarks treat both sides alike, and notice crashes and wrong answers."""

import os
import re
import time
from contextlib import closing
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.__main__ import table_rows
from benchmarks.baskets import checksum
from benchmarks.timing import Race, Runner, Timing


def sign_in(log, name, output):
    with log.open("a") as file:
        file.write(name)
    return lambda: f"answer of {name}"


def die(output):
    os._exit(1)


def test_contenders_take_equal_turns_and_a_crash_has_no_time(tmp_path):
    log = tmp_path / "log"
    with closing(Runner()) as runner:
        timings = runner.race(
            Race("", {"a": partial(sign_in, log, "a"), "dies": die, "b": partial(sign_in, log, "b")}, prepare=None),
            runs=2,
        )
    assert log.read_text() == "ababab"
    assert [len(timing.seconds) for timing in timings.values()] == [3, 0, 3]
    assert timings["b"].answer == "answer of b"
    assert list(table_rows("work", timings))[1].startswith("|  | dies |  | crashed |  | BrokenProcessPool")


def hang(output):
    time.sleep(600)


def test_a_slow_peer_warms_up_too_and_one_that_is_stopped_has_no_answer(tmp_path):
    small, large = (
        {name: partial(sign_in, tmp_path / "log", case(name)) for name in "abc"} for case in (str, str.upper)
    )
    with closing(Runner(patience=8)) as runner:
        timings = runner.race(Race("", large | {"c": hang}, False, None, small, "bc"), runs=2)
    assert (tmp_path / "log").read_text() == "aAAbBc"
    assert re.fullmatch(r"\|  \| c \|  \| over \d+ \| over [\d.]+ \| stopped \|", list(table_rows("", timings))[2])


def test_the_ratio_is_of_medians_without_the_warm_up():
    rows = list(table_rows("work", {"ours": Timing([50, 1, 2, 9]), "peer": Timing([7, 5, 6, 4], "42")}))
    assert rows[1] == "|  | peer | 7.0 | 5.00 (4.0 to 6.0) | 2.50 | 42 |"


def test_the_checksum_ignores_order_and_nothing_else(tmp_path):
    def of(items, counts):
        pq.write_table(pa.table({"items": items, "count": counts}), tmp_path / "answer")
        return checksum(tmp_path / "answer", "items", "count")

    answer = of([["a", "b"], ["c"]], [2, 3])
    assert of([["c"], ["b", "a"]], [3, 2]) == answer
    assert of([["a", "b"], ["c"]], [3, 2]) != answer
    assert of([["a"], ["b", "c"]], [2, 3]) != answer
