"""Fits examples into rows of a few fixed widths, so that little is padding and little compiles."""

import bisect
from collections.abc import Iterator

import numpy as np

NARROWEST = 64
COLUMNS_PER_SLOT = 4  # A row holds at most a sentence for every four columns.


def width_for(size: float) -> int:
    """The least doubling of `NARROWEST` that holds `size` tokens."""
    return NARROWEST if size <= NARROWEST else 2 * width_for(size / 2)


def pack(
    sizes: np.ndarray, parts: np.ndarray, batch_tokens: int
) -> Iterator[tuple[int, list[list[int]]]]:
    """Best-fit decreasing, on both sides at once. Yields each width with its rows of examples.

    A width is kept for a whole number of batches, so that a few long examples share theirs with
    short ones.

    Args:
      sizes: the source and target tokens of each example, [examples, 2].
      parts: the sentences in each example, [examples].
      batch_tokens: the positions in a batch.
    """
    needs = np.column_stack([sizes, parts]).tolist()
    waiting: dict[int, list[int]] = {}
    for example, size in enumerate(sizes.max(axis=1).tolist()):
        waiting.setdefault(size, []).append(example)
    stocked = sorted(waiting)

    def fill(width: int) -> list[int]:
        row, source, target, slots = [], width, width, width // COLUMNS_PER_SLOT
        while place := bisect.bisect_right(stocked, min(source, target)):
            stack = waiting[stocked[place - 1]]
            need = needs[stack[-1]]
            if need[2] > slots:
                break
            row.append(stack.pop())
            source, target, slots = source - need[0], target - need[1], slots - need[2]
            if not stack:
                del stocked[place - 1]
        return row

    while stocked:
        width, rows = width_for(stocked[-1]), list[list[int]]()
        while stocked and (
            width_for(stocked[-1]) == width or len(rows) % max(batch_tokens // width, 1)
        ):
            rows.append(fill(width))
        yield width, rows
