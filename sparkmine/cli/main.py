"""The `sparkmine` command, and the entry of each script in jobs/."""

import logging
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from sparkmine import registry
from sparkmine.cli import baskets, describe, fitting, predict
from sparkmine.cli.flags import Groups, parse, respell
from sparkmine.cli.job import AlreadyDone
from sparkmine.engine.failures import plain_errors
from sparkmine.errors import SparkmineError, did_you_mean
from sparkmine.version import __version__

BAD_USE = 2


class Command(NamedTuple):
    purpose: str
    groups: Groups
    run: Callable[[dict[str, Any]], None]


def commands() -> dict[str, Command]:
    """Give each registered method the job that fits on a table, unless a module here is its job."""
    modules = {"baskets": baskets, "describe": describe, "predict": predict}
    own = {name: Command(job.__doc__ or "", job.GROUPS, job.run) for name, job in modules.items()}
    for method in (each for each in registry.METHODS if each.job not in modules):
        own[method.job] = Command(method.__doc__ or "", fitting.groups(method), partial(fitting.run, method))
    return {method.job: own[method.job] for method in registry.METHODS} | own


def main(arguments: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in commands():
        return run_job(command, rest)
    if command == "--version":
        print(__version__)
    elif command in ("-h", "--help"):
        print("usage: sparkmine COMMAND [--help] [options]\n")
        print("\n".join(f"  {name:<10}{job.purpose.splitlines()[0]}" for name, job in commands().items()))
    else:
        hint = did_you_mean(command, commands()) or f" The commands are {', '.join(commands())}."
        print(f"error: There is no command {command!r}.{hint}", file=sys.stderr)
        return BAD_USE
    return 0


def run_job(command: str, arguments: Sequence[str]) -> int:
    """Return 0 when done, and 2 after one message for a bad option, bad input or a passed limit."""
    job = commands()[command]

    class Respelling(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return respell(super().format(record), job.groups)

    log, handler = logging.getLogger("sparkmine"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(Respelling("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with plain_errors():
            job.run(parse(command, job.purpose, job.groups, arguments))
    except AlreadyDone as skipped:
        print(skipped)
    except SparkmineError as error:
        print(f"error: {respell(str(error), job.groups)}", file=sys.stderr)
        return BAD_USE
    finally:
        log.removeHandler(handler)
    return 0
