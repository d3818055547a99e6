"""A run's metrics as TensorBoard events."""

import collections
import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from slotmix import extras
from slotmix.run import Row, Run

FOLDER = "tensorboard"


@contextlib.contextmanager
def watching(run: Run) -> Iterator[None]:
    """Writes each row that the run logs or restores to `tensorboard/` in its folder."""
    library = extras.load("tensorboardX", extra="tensorboard", needed_by="--tensorboard")
    if not run.folder:
        yield
        return
    # A resumed run restores its rows, so TensorBoard may forget all that it had read before.
    with library.SummaryWriter(str(run.folder / FOLDER), purge_step=0, flush_secs=5) as writer:
        run.watchers.append(watcher := _Watcher(writer))
        try:
            yield
        finally:
            run.watchers.remove(watcher)


class _Watcher:
    """Numbered stages, such as `round_1` and `round_2`, make one curve, end to end."""

    def __init__(self, writer: Any) -> None:
        self._writer, self._written = writer, collections.Counter[str]()

    def __call__(self, history: Mapping[str, Sequence[Row]]) -> None:
        ends = collections.Counter[str]()
        for stage, rows in history.items():
            curve = re.sub(r"_\d.*", "", stage)
            for number in range(self._written[stage], len(rows)):
                step = ends[curve] + rows[number].get("step", number)
                for name, value in rows[number].items():
                    if name != "step" and isinstance(value, int | float):
                        self._writer.add_scalar(f"{curve}/{name}", value, step)
            self._written[stage] = len(rows)
            ends[curve] += rows[-1].get("step", len(rows)) if rows else 0
