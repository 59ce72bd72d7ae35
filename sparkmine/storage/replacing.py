"""Put a finished folder in the place of another, so that a crash at any moment leaves one of the two whole.

Hidden siblings of the destination hold the draft and the previous result. Where a folder moves file by file, an empty
sibling also marks which of the two is on its way: the other is whole meanwhile, and the next run finishes the move.
"""

import re
import time
import uuid
from contextlib import suppress
from typing import NamedTuple

from pyspark.errors import PySparkException

from sparkmine.engine.classic import Py4JError
from sparkmine.storage.paths.location import SUCCESS_FILE, Location


class Attempt(NamedTuple):
    """One run's hidden siblings of a destination."""

    folder: Location
    stamp: str

    @staticmethod
    def new(folder: Location) -> Attempt:
        return Attempt(folder, f"{int(time.time())}-{uuid.uuid4().hex[:8]}")

    def sibling(self, role: str) -> Location:
        return self.folder.parent / f".{self.folder.name}.sparkmine-{role}-{self.stamp}"

    @property
    def age(self) -> float:
        """In seconds."""
        return time.time() - int(self.stamp.partition("-")[0])


def attempts(folder: Location) -> dict[str, list[Attempt]]:
    """List the runs that have left a sibling of each role, the oldest first."""
    pattern = re.compile(
        rf"\.{re.escape(folder.name)}\.sparkmine-(draft|previous|leaving|entering)-(\d+-[0-9a-f]{{8}})"
    )
    found: dict[str, list[Attempt]] = {"draft": [], "previous": [], "leaving": [], "entering": []}
    # A user may be allowed to read a result but not the folder above it.
    with suppress(Py4JError):
        for match in filter(
            None, map(pattern.fullmatch, sorted(folder.parent.entries()) if folder.names_files else [])
        ):
            found[match[1]].append(Attempt(folder, match[2]))
    return found


def move_in(attempt: Attempt, *, overwrite: bool) -> None:
    """Move the attempt's draft to the destination, and mark it as whole."""
    folder, draft = attempt.folder, attempt.sibling("draft")
    if not folder.moves_atomically:
        attempt.sibling("leaving").write(b"")
        _finish(attempt)
        return
    (draft / SUCCESS_FILE).write(b"")
    if overwrite and folder.exists():
        folder.move_to(attempt.sibling("previous"))
    draft.move_to(folder)


def mend(folder: Location) -> None:
    """Finish or undo the move of a run that was killed."""
    found = attempts(folder)
    for attempt in {each.stamp: each for each in found["leaving"] + found["entering"]}.values():
        _finish(attempt)
    if found["previous"] and not folder.exists() and (previous := stand_in(folder)):
        previous.move_to(folder)


def stand_in(folder: Location) -> Location | None:
    """Give the sibling that is whole while the destination is not."""
    found = attempts(folder)
    if found["entering"]:
        return previous if (previous := found["entering"][-1].sibling("previous")).exists() else None
    if found["leaving"]:
        return found["leaving"][-1].sibling("draft")
    olds = [] if folder.exists() else [each.sibling("previous") for each in found["previous"]]
    return next((old for old in reversed(olds) if (old / SUCCESS_FILE).exists()), None)


def discard(*folders: Location) -> None:
    """A failure to tidy up must not hide the outcome of the run."""
    for folder in folders:
        with suppress(Py4JError, PySparkException, OSError):
            # _SUCCESS goes first, so that a half-deleted folder is never taken for a whole one.
            (folder / SUCCESS_FILE).delete()
            folder.delete()


def _finish(attempt: Attempt) -> None:
    """Each step can be taken again after a crash."""
    folder, leaving, entering = attempt.folder, attempt.sibling("leaving"), attempt.sibling("entering")
    if not entering.exists():
        (folder / SUCCESS_FILE).delete()
        _move_rest(folder, attempt.sibling("previous"))
        entering.write(b"")
    leaving.delete()
    _move_rest(attempt.sibling("draft"), folder)
    (folder / SUCCESS_FILE).write(b"")
    entering.delete()
    discard(attempt.sibling("previous"))


def _move_rest(source: Location, target: Location) -> None:
    """Move a folder of which a part may have arrived already."""
    if not source.exists():
        return
    if not target.exists():
        source.move_to(target)
        return
    arrived = target.entries()
    for name, size in source.entries().items():
        if size is None:
            _move_rest(source / name, target / name)
        elif arrived.get(name) != size:
            (target / name).delete()
            (source / name).move_to(target / name)
    source.delete()
