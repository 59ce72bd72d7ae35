"""Time every feature through every interface, and print a row for each."""

import re
import shutil
import statistics
from dataclasses import dataclass, field
from functools import cache, partial
from operator import attrgetter
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.runner import Runner, Timing, Work
from benchmarks.sweep import calls
from benchmarks.sweep.features import FRAME, JOB, ML, MLLIB, RDD, Feature, all_features
from benchmarks.sweep.inputs import Input

HEADER = "| Work | Through | Small | Scans | MLlib | Large | Scans | MLlib | To the DataFrame call |\n"
HEADER += "|---" * 9 + "|"
_PEER_SECONDS, _PEER_REPEATS_BELOW = 60.0, 10.0
_SCANS = {FRAME: calls.doing(calls.consume), RDD: calls.doing(calls.consume, calls.rdd_of)}
_SECONDS = attrgetter("seconds")

_ready: list[Work] = []


@cache
def _features() -> dict[str, Feature]:
    return {feature.name: feature for feature in all_features()}


def _outline() -> list[tuple[str, Input, dict[str, int]]]:
    """Also number each call, since two features may share their peer's."""
    return [
        (name, each.input, {through: id(call) for through, call in each.calls.items()})
        for name, each in _features().items()
    ]


def _set_up(name: str | None, through: str, path: str) -> None:
    """Calls hold closures and JVM objects, so they are found by name in the runner's own process."""
    _ready.clear()
    _ready.append((_features()[name].calls if name else _SCANS)[through](path))


def _work(output: Path) -> None:
    _ready[0](output)


@dataclass
class Sweep:
    bench: Bench
    speedups: list[float] = field(default_factory=list)
    """Over MLlib, on the large inputs."""
    _scans: dict[tuple[str, str], float] = field(default_factory=dict)
    _peers: dict[tuple[int, str], Timing] = field(default_factory=dict)

    def run(self) -> None:
        for name, source, interfaces in self.bench.ours.call(_outline):
            if re.search(self.bench.only, name):
                self._feature(name, source, interfaces)
        if self.speedups:
            mean, rows = statistics.geometric_mean(self.speedups), len(self.speedups)
            print(f"\nGeometric mean against MLlib, of {rows} large rows: at least {mean:.1f}x.", flush=True)

    def _feature(self, name: str, source: Input, interfaces: dict[str, int]) -> None:
        sizes = source.small, source.large
        paths = [self.bench.table(f"sweep-{source.name}-{rows}", partial(source.make, rows)) for rows in sizes]
        own = [through for through in (FRAME, RDD, ML, JOB) if through in interfaces]
        timings = [{through: self._ours(name, through, path) for through in own} for path in paths]
        peers: list[Timing | None] = [None, None]
        if MLLIB in interfaces and self.bench.with_peers:
            peers = [self._mllib(name, interfaces[MLLIB], path) for path in paths]
        for through in own:
            cells, ratios = [], []
            for path, times, peer in zip(paths, timings, peers, strict=True):
                timing = times[through]
                # A job also judges, saves and reports, so it is held against MLlib's whole script elsewhere.
                peer = None if through == JOB else peer
                seconds = max(0, timing.seconds - (self._scans[RDD, path] if through == RDD else 0))
                cells += [
                    f"{timing.seconds:.2f} s, {max(timing.driver_mb, timing.worker_mb):,} MB, {timing.jobs} jobs",
                    f"{timing.seconds / self._scans[RDD if through == RDD else FRAME, path]:.1f}",
                    f"{'' if peer.finished else '> '}{peer.seconds / timing.seconds:.1f}x" if peer else "",
                ]
                ratios += [f"{seconds / times[FRAME].seconds:.1f}x"] if through in (RDD, ML) else []
            self.speedups += [peer.seconds / timing.seconds] if peer else []
            print(f"| {name} | {through} | {' | '.join(cells)} | {', '.join(ratios)} |", flush=True)

    def _ours(self, name: str, through: str, path: str) -> Timing:
        def best(name: str | None, through: str, runs: int) -> Timing:
            return min((self._time(self.bench.ours, name, through, path) for _ in range(runs)), key=_SECONDS)

        scan = RDD if through == RDD else FRAME
        if (scan, path) not in self._scans:
            # The first scans also warm the JVM up.
            self._scans[scan, path] = best(None, scan, 5).seconds
        return best(name, through, 2)

    def _mllib(self, name: str, call: int, path: str) -> Timing:
        if (call, path) not in self._peers:
            runner, limit = self.bench.theirs, None if self.bench.finish else _PEER_SECONDS
            if not runner.running:
                runner.call(calls.warm_up_mllib)
            timings = [self._time(runner, name, MLLIB, path, limit)]
            if timings[0].finished and timings[0].seconds < _PEER_REPEATS_BELOW:
                timings.append(self._time(runner, name, MLLIB, path, limit))
            self._peers[call, path] = min(timings, key=_SECONDS)
        return self._peers[call, path]

    def _time(self, runner: Runner, name: str | None, through: str, path: str, limit: float | None = None) -> Timing:
        runner.call(partial(_set_up, name, through, path))
        output = self.bench.output()
        timing = runner.time(partial(_work, output), limit)
        shutil.rmtree(output, ignore_errors=True)
        return timing
