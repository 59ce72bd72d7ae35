"""Store an answer only if it is within a limit, and find out quickly when it is not."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from sparkmine.engine.blocks import Blocks, Note, Stored

type Lot[B] = tuple[int, Callable[[], Iterable[B]]]
"""A number of rows, and the function that lists them. Counting is much cheaper than listing."""

TRIAL_ROWS = 8_000_000


def store_within[B](lots: Blocks[Lot[B]], limit: int) -> tuple[Stored[B], int] | None:
    """Return the stored blocks and their number of rows, or None if there are more than `limit`.

    A task that has listed its trial share goes on counting only. If the total proves to be within the
    limit, the pass runs again in full. So a refusal never waits for a huge answer to be stored.
    """
    trial = min(TRIAL_ROWS, 4 * limit // lots.tasks)
    stored = lots.stream(lambda found: _list(found, trial, limit)).store()
    total = sum(stored.notes)
    if total > limit:
        stored.release()
        return None
    if max(stored.notes, default=0) > trial:
        stored.release()
        stored = lots.stream(lambda found: _list(found, limit, limit)).store()
    return stored, total


def _list[B](lots: Iterator[Lot[B]], most_listed: int, most_counted: int) -> Iterator[Any]:
    total = 0
    for rows, listing in lots:
        total += rows
        if total > most_counted:
            break
        if rows and total <= most_listed:
            yield from listing()
    yield Note(total)


def store_all_within[B](rounds: Iterable[Blocks[Lot[B]]], limit: int) -> tuple[Stored[B], int] | None:
    """Store one round after another, as one answer under one limit."""
    parts: list[Stored[B]] = []
    total = 0
    with ExitStack() as unless_complete:
        for lots in rounds:
            stored = store_within(lots, limit - total)
            if stored is None:
                return None
            unless_complete.callback(stored[0].release)
            parts.append(stored[0])
            total += stored[1]
        unless_complete.pop_all()
    return Stored.union(parts), total
