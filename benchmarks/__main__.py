"""Time sparkmine and its peers on the same inputs, and print a Markdown table."""

import argparse
import math
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.cases import Cases
from benchmarks.timing import Race, Runner, Timing
from benchmarks.warehouse import Warehouse

CASES = [name for name in vars(Cases) if not name.startswith("_")]


def table_rows(work: str, timings: dict[str, Timing]) -> Iterator[str]:
    first = next(iter(timings.values()))
    for name, timing in timings.items():
        if timing.crash:
            cells = ["", "crashed", "", timing.crash.replace("|", "/")]
        elif timing.stopped:
            ratio = "" if timing is first else f"over {timing.seconds[-1] / median(first.seconds[1:]):.1f}"
            cells = ["", f"over {timing.seconds[-1]:.0f}", ratio, "stopped"]
        else:
            warm_up, *runs = timing.seconds
            ratio = "" if first.crash or timing is first else f"{median(runs) / median(first.seconds[1:]):.2f}"
            cells = [
                f"{warm_up:.1f}",
                f"{median(runs):.2f}" + f" ({min(runs):.1f} to {max(runs):.1f})" * (len(runs) > 1),
                ratio,
                timing.answer,
            ]
        yield f"| {' | '.join([work if timing is first else '', name, *cells])} |"


def races(cases: Cases, names: list[str]) -> Iterator[tuple[str, Race]]:
    for name in names:
        try:
            found = getattr(cases, name)()
            yield from ((name, race) for race in ([found] if isinstance(found, Race) else found))
        except FileNotFoundError as error:
            print(f"Skipped {name}: {error.filename} is missing. {error.strerror}.", file=sys.stderr)


def main() -> int:
    data = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("cases", nargs="*", choices=CASES, help="All, unless some are named.")
    parser.add_argument("--runs", type=int, default=3, help="Timed runs of each contender, after one to warm up.")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the rows of the generated inputs.")
    parser.add_argument("--patience", type=float, default=math.inf, help="Seconds after which a run is stopped.")
    parser.add_argument("--public-data", type=Path, default=data, help="Holds baskets/retail.dat and chess.dat.")
    options = parser.parse_args()
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be above 0")

    print("| Work | Contender | Warm-up, s | Median (range), s | Ratio | Answer |\n|---|---|---|---|---|---|")
    failures, worker_mb = [], 0
    with Warehouse() as warehouse, closing(Runner(options.patience)) as runner:
        for case, race in races(Cases(options.public_data, options.scale, warehouse), options.cases or CASES):
            timings = runner.race(race, options.runs)
            print(*table_rows(race.work, timings), sep="\n", flush=True)
            worker_mb = max(worker_mb, *(timing.worker_mb for timing in timings.values()))
            failures += [f"{case}: {name} crashed" for name, timing in timings.items() if timing.crash]
            if race.exact and len({timing.answer for timing in timings.values() if not timing.crash}) > 1:
                failures.append(f"{case}: the answers differ")
    print(f"\nThe largest Python worker peaked at {worker_mb} MB of resident memory.", *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
