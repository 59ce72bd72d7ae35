"""Time contenders on the same input, compare their answers, and print a row for each ratio."""

import shutil
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks import basket_work, table_work
from benchmarks.runner import SMALL_CLUSTER, Runner, Timing, Work, spark

HEADER = "| Work | sparkmine | Against | Its time | Ratio | Target | Met | Answers |\n|---|---|---|---|---|---|---|---|"
_SHORTEST_LIMIT = 15.0
_ENOUGH_SECONDS = 8.0


class MissingDataError(Exception):
    pass


@dataclass(frozen=True)
class Result:
    name: str
    timing: Timing
    output: Path

    @property
    def seconds(self) -> float:
        return self.timing.seconds


@dataclass
class Bench:
    folder: Path
    public_data: Path
    finish: bool
    """Let peers run to the end, however long they take."""
    with_peers: bool
    only: str
    """A pattern that picks the sweep's features by name."""
    ours: Runner = field(default_factory=Runner)
    theirs: Runner = field(default_factory=Runner)
    wrong_answers: int = 0
    _outputs: int = 0
    _warmed: set[str] = field(default_factory=set)

    def table(self, name: str, make: Callable[[], DataFrame]) -> str:
        """Give the path of an input's Parquet folder, which is made once and kept."""
        path = self.folder / "inputs" / name
        if not (path / "_SUCCESS").exists():
            self.ours.call(partial(_write, make, str(path)))
        return str(path)

    def baskets(self, rows: int) -> str:
        return self.table(f"quest-{rows}", partial(basket_work.generated, rows))

    def labelled(self, rows: int, texts: int = 0, seed: int = 0) -> str:
        return self.table(f"labelled-{rows}-{texts}-{seed}", partial(table_work.labelled, rows, texts, seed))

    def blobs(self, rows: int, width: int, k: int, spread: float) -> str:
        return self.table(f"blobs-{rows}-{width}-{k}-{spread}", partial(table_work.blobs, rows, width, k, spread))

    def public(self, name: str) -> str:
        if not (self.public_data / name).exists():
            raise MissingDataError(f"{self.public_data / name} is missing")
        return str(self.public_data / name)

    def run(self, work: Work, name: str = "sparkmine", runner: Runner | None = None, runs: int = 5) -> Result:
        """Warm up with one run, and then take the median of up to `runs`; of fewer if they are long."""
        runner, output = runner or self.ours, self.output()
        timings: list[Timing] = []
        while len(timings) <= runs and sum(timing.seconds for timing in timings[1:]) < _ENOUGH_SECONDS:
            shutil.rmtree(output, ignore_errors=True)
            timings.append(runner.time(partial(work, output)))
        return Result(name, replace(timings[-1], seconds=statistics.median(t.seconds for t in timings[1:])), output)

    def peer(
        self, name: str, variants: Mapping[str, Work], needed: float, warm_up: Work | None = None
    ) -> Result | None:
        """Take the best of a peer's settings. One that passes the time that the target needs is stopped."""
        best: Result | None = None
        for variant, work in variants.items() if self.with_peers else ():
            if not self.theirs.running:
                self._warmed.clear()
            if warm_up is not None and repr(warm_up) not in self._warmed:
                self._warmed.add(repr(warm_up))
                for _ in range(2):
                    self.theirs.call(partial(warm_up, self.output()))
            limit = None if self.finish else max(_SHORTEST_LIMIT, 1.05 * needed)
            if best is not None and best.timing.finished:
                limit = max(_SHORTEST_LIMIT, best.seconds)
            output = self.output()
            timing = self.theirs.time(partial(work, output), limit)
            if best is None or (timing.finished and (timing.seconds < best.seconds or not best.timing.finished)):
                best = Result(f"{name}, {variant}" if variant and timing.finished else name, timing, output)
        return best

    def faster(self, work: str, ours: Result, peer: Result | None, target: float | None, same: Any = None) -> None:
        """Print how many times faster we are. `same` lists the columns to compare, or is a verdict."""
        if peer is None:
            print(f"| {work} | {ours.seconds:.2f} s | | | | | | |", flush=True)
            return
        more, ratio = "" if peer.timing.finished else "more than ", peer.seconds / ours.seconds
        speed = "faster" if ratio >= 1 else "as fast"
        goal = "| |" if target is None else f"{target:g}x | {'yes' if ratio >= target else 'NO'} |"
        times = f"{ours.seconds:.2f} s | {peer.name} | {more}{peer.seconds:.1f} s | {more}{ratio:.1f}x {speed}"
        print(f"| {work} | {times} | {goal} {self._verdict(ours, peer, same)} |", flush=True)

    def within(
        self, work: str, ours: Result, base: Result | None, target: float, same: Any = None, slack: float = 0
    ) -> None:
        """Print how many times the time of a baseline we take."""
        if base is None:
            return self.faster(work, ours, None, None)
        goal = f"at most {target:g}x" + (f" + {slack:g} s" if slack else "")
        met = "yes" if ours.seconds <= target * base.seconds + slack else "NO"
        more, less = ("", "") if base.timing.finished else ("more than ", "under ")
        times = (
            f"{ours.seconds:.2f} s | {base.name} | {more}{base.seconds:.2f} s | "
            f"{less}{ours.seconds / base.seconds:.2f}x its time"
        )
        print(f"| {work} | {times} | {goal} | {met} | {self._verdict(ours, base, same)} |", flush=True)

    def tenfold(self, work: str, small: Work, large: Work) -> None:
        """Time one input and one ten times its size, on separate executors with a 2 GB driver heap."""
        self.close()
        cluster = Runner(SMALL_CLUSTER)
        try:
            base = self.run(small, "a tenth of the input", cluster, runs=1)
            output = self.output()
            result = Result("sparkmine", cluster.time(partial(large, output)), output)
        finally:
            cluster.stop()
        sizes = (f"{r.timing.driver_mb:,} MB driver, {r.timing.worker_mb:,} MB worker" for r in (result, base))
        self.within(work, result, base, 11, "Python peaks: " + " against ".join(sizes))

    def close(self) -> None:
        self.ours.stop()
        self.theirs.stop()
        shutil.rmtree(self.folder / "outputs", ignore_errors=True)

    def output(self) -> Path:
        self._outputs += 1
        return self.folder / "outputs" / str(self._outputs)

    def _verdict(self, ours: Result, other: Result, same: Any) -> str:
        if not isinstance(same, list):
            return same or ""
        if not other.timing.finished:
            return "peer stopped"
        mine, theirs = (self.ours.call(partial(_fingerprint, str(each.output), same)) for each in (ours, other))
        self.wrong_answers += mine != theirs
        return f"equal, {mine[0]:,} rows" if mine == theirs else f"DIFFERENT: {mine[0]:,} and {theirs[0]:,} rows"


def _write(make: Callable[[], DataFrame], path: str) -> None:
    make().write.mode("overwrite").parquet(path)


def _fingerprint(path: str, expressions: list[str]) -> tuple[Any, ...]:
    rows = spark().read.parquet(path)
    return tuple(rows.agg(F.count("*"), F.sum(F.xxhash64(*map(F.expr, expressions)).cast("decimal(38)"))).collect()[0])
