"""The `sparkmine` command, and the entry of each script in jobs/."""

import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from sparkmine.cli.flags import parse, respell
from sparkmine.engine.failures import plain_errors
from sparkmine.errors import SparkmineError, did_you_mean
from sparkmine.version import __version__

COMMANDS = {
    "baskets": "Find frequent itemsets and association rules",
    "tree": "Fit a decision tree",
    "kmeans": "Cluster rows by k-means",
    "describe": "Take one look at the input before mining",
    "predict": "Apply a saved model to new input",
}
BAD_USE = 2


def main(arguments: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in COMMANDS:
        return run_job(command, rest)
    if command == "--version":
        print(__version__)
    elif command in ("-h", "--help"):
        print("usage: sparkmine COMMAND [--help] [options]\n")
        print("\n".join(f"  {name:<10}{text}" for name, text in COMMANDS.items()))
    else:
        hint = did_you_mean(command, COMMANDS) or f" The commands are {', '.join(COMMANDS)}."
        print(f"error: There is no command {command!r}.{hint}", file=sys.stderr)
        return BAD_USE
    return 0


def run_job(command: str, arguments: Sequence[str]) -> int:
    """Return 0 when done, and 2 after one message for a bad option, bad input or a passed limit."""
    from sparkmine.cli.job import AlreadyDone

    job = import_module(f"sparkmine.cli.{command}")

    class Respelling(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return respell(super().format(record), job.GROUPS)

    log, handler = logging.getLogger("sparkmine"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(Respelling("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with plain_errors():
            job.run(parse(command, job.__doc__ or "", job.GROUPS, arguments))
    except AlreadyDone as skipped:
        print(skipped)
    except SparkmineError as error:
        print(f"error: {respell(str(error), job.GROUPS)}", file=sys.stderr)
        return BAD_USE
    finally:
        log.removeHandler(handler)
    return 0
