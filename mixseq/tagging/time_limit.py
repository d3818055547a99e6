"""A run's time limit, for long work outside the training loop, such as encoding a pool."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import TypeVar

from slotmix.run import Run

Part = TypeVar("Part")


class _OutOfTime(Exception):
    pass


@contextlib.contextmanager
def stoppable(run: Run) -> Iterator[None]:
    """Leaves the block if a `check` in it finds that time is up, and marks the run `cut_short`."""
    try:
        yield
    except _OutOfTime:
        run.cut_short = True


def check(run: Run) -> None:
    if run.cut_short or run.out_of_time:
        raise _OutOfTime


def checked(parts: Iterable[Part], run: Run | None) -> Iterator[Part]:
    """Checks before each part but the first, so that every attempt gets somewhere."""
    for number, part in enumerate(parts):
        if number and run:
            check(run)
        yield part
