"""Run sparkmine and its peers side by side, and print the ratios as a Markdown table."""

import argparse
import inspect
import sys
from pathlib import Path

from benchmarks import basket_cases, table_cases
from benchmarks.bench import HEADER, Bench, MissingDataError

CASES = {
    name: case
    for module in (basket_cases, table_cases)
    for name, case in vars(module).items()
    if inspect.isfunction(case) and case.__module__ == module.__name__ and not name.startswith("_")
}


def main() -> int:
    root = Path(__file__).resolve().parents[1]
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"All unless named: {', '.join(CASES)}.")
    parser.add_argument("--public-data", type=Path, default=root.parent / "shared" / "data", help="Holds baskets/.")
    parser.add_argument("--folder", type=Path, default=root / "out" / "benchmarks", help="Keeps the inputs.")
    parser.add_argument("--finish", action="store_true", help="Never stop a slow peer.")
    parser.add_argument("--no-peers", action="store_true", help="Time sparkmine alone.")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"there is no case {min(unknown)}")

    bench = Bench(options.folder.resolve(), options.public_data.resolve(), options.finish, not options.no_peers)
    print(HEADER, flush=True)
    try:
        for name in options.cases or CASES:
            try:
                CASES[name](bench)
            except MissingDataError as error:
                print(f"Skipped {name}: {error}", file=sys.stderr)
    finally:
        bench.close()
    return 1 if bench.wrong_answers else 0


if __name__ == "__main__":
    sys.exit(main())
