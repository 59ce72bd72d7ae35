"""Run sparkmine and its peers side by side, and print the ratios as a Markdown table."""

import argparse
import inspect
import sys
from pathlib import Path

from benchmarks import basket_cases, machine_cases, table_cases
from benchmarks.bench import HEADER, Bench, MissingDataError
from benchmarks.sweep import table

CASES = {
    name: case
    for module in (basket_cases, table_cases, machine_cases)
    for name, case in vars(module).items()
    if inspect.isfunction(case) and case.__module__ == module.__name__ and not name.startswith("_")
}
FEATURES = "features"
SWEEP = [FEATURES, "cold_jobs", "two_cores", "forty_million", "fifty_million", "twenty_million", "tree", "mining_alone"]


def main() -> int:
    root = Path(__file__).resolve().parents[1]
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    listed = f"All unless named: {', '.join([FEATURES, *CASES])}. sweep stands for {', '.join(SWEEP)}."
    parser.add_argument("cases", nargs="*", metavar="CASE", help=listed)
    parser.add_argument("--only", default="", metavar="PATTERN", help="Of the features, those whose name matches.")
    parser.add_argument("--public-data", type=Path, default=root.parent / "shared" / "data", help="Holds baskets/.")
    parser.add_argument("--folder", type=Path, default=root / "out" / "benchmarks", help="Keeps the inputs.")
    parser.add_argument("--finish", action="store_true", help="Never stop a slow peer.")
    parser.add_argument("--no-peers", action="store_true", help="Time sparkmine alone.")
    options = parser.parse_args()
    cases = [name for case in options.cases or [FEATURES, *CASES] for name in (SWEEP if case == "sweep" else [case])]
    if unknown := set(cases) - {FEATURES, *CASES}:
        parser.error(f"there is no case {min(unknown)}")

    folders = options.folder.resolve(), options.public_data.resolve()
    bench = Bench(*folders, options.finish, not options.no_peers, options.only)
    try:
        if FEATURES in cases:
            print(table.HEADER, flush=True)
            table.Sweep(bench).run()
        if cases := [name for name in cases if name != FEATURES]:
            print(HEADER, flush=True)
        for name in cases:
            try:
                CASES[name](bench)
            except MissingDataError as error:
                print(f"Skipped {name}: {error}", file=sys.stderr)
    finally:
        bench.close()
    return 1 if bench.wrong_answers else 0


if __name__ == "__main__":
    sys.exit(main())
