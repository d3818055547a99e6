"""A run's metrics as TensorBoard events."""

import collections
import contextlib
import re
from collections.abc import Iterator

from slotmix import extras
from slotmix.run import Run


@contextlib.contextmanager
def watching(run: Run) -> Iterator[None]:
    """Writes each row that the run logs or restores to `tensorboard/` in its folder."""
    library = extras.load("tensorboardX", extra="tensorboard", needed_by="--tensorboard")
    if not run.folder:
        yield
        return
    written = collections.Counter[str]()

    def write() -> None:
        ends = collections.Counter[str]()
        for stage, rows in run.history.items():
            curve = re.sub(r"_\d.*", "", stage)  # `round_1` and `round_2` make one, end to end.
            for number in range(written[stage], len(rows)):
                step = ends[curve] + rows[number].get("step", number)
                for name, value in rows[number].items():
                    if name != "step" and isinstance(value, int | float):
                        writer.add_scalar(f"{curve}/{name}", value, step)
            written[stage] = len(rows)
            ends[curve] += rows[-1].get("step", len(rows)) if rows else 0

    # A resumed run restores its rows, so TensorBoard may forget all that it had read before.
    with library.SummaryWriter(
        str(run.folder / "tensorboard"), purge_step=0, flush_secs=5
    ) as writer:
        run.watcher = write
        yield
