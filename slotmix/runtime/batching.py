"""Ragged sequences in few fixed shapes: windows over long ones, and packing of short ones.

Sequences lie end to end in one flat array, and a batch is an array of indices into it.
"""

import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_SHORTEST_ROW = 16  # Below this, reading the weights takes longer than multiplying by them.


def starts_of(lengths: ArrayLike) -> np.ndarray:
    """Where each sequence starts, when they lie end to end."""
    lengths = np.asarray(lengths, np.int64)
    return np.cumsum(lengths) - lengths


def ranges(starts: ArrayLike, lengths: ArrayLike) -> np.ndarray:
    """The concatenation of `range(start, start + length)` for each pair."""
    lengths = np.asarray(lengths, np.int64)
    shifts = np.asarray(starts, np.int64) - starts_of(lengths)
    return np.repeat(shifts, lengths) + np.arange(lengths.sum())


def split(flat: np.ndarray, lengths: ArrayLike) -> list[np.ndarray]:
    """A view of each sequence."""
    return [flat[a : a + n] for a, n in zip(starts_of(lengths), np.asarray(lengths))]


class Windows(NamedTuple):
    """Stretches `[start, start + length)` of a flat array, each within one sequence.

    Each position is *owned* by one window, the one that gives it most context. A window owns
    `owned` positions, from its position `skipped` on.
    """

    starts: np.ndarray
    lengths: np.ndarray
    skipped: np.ndarray
    owned: np.ndarray

    def owns(self, window: np.ndarray, position: np.ndarray) -> np.ndarray:
        """Whether each window owns that position of its own. Window -1, padding, owns none."""
        past = position - self.skipped[window]
        return (window >= 0) & (past >= 0) & (past < self.owned[window])


def windows(lengths: ArrayLike, size: int) -> Windows:
    """Covers sequences by windows of at most `size`. Empty sequences get none.

    A longer sequence gets full windows that overlap, so that a position has an eighth of a window
    as context on each side, or all that the sequence has.
    """
    lengths = np.asarray(lengths, np.int64)
    margin = size // 8
    stride = size - 2 * margin
    counts = np.where(lengths > 0, 1 + -(-np.maximum(lengths - size, 0) // stride), 0)
    number, total = ranges(np.zeros_like(counts), counts), np.repeat(lengths, counts)
    start = np.minimum(number * stride, np.maximum(total - size, 0))
    first = np.where(number > 0, number * stride + margin, 0)
    end = np.where(number + 1 < np.repeat(counts, counts), (number + 1) * stride + margin, total)
    origin = np.repeat(starts_of(lengths), counts)
    return Windows(origin + start, np.minimum(total, size), first - start, end - first)


class Packed(NamedTuple):
    """Rows that each hold several sequences. All arrays are `[rows, length]`.

    Attributes:
      segments: which sequence each place belongs to; -1 for padding.
      positions: the place's position in that sequence; 0 for padding.
    """

    segments: np.ndarray
    positions: np.ndarray

    @property
    def real(self) -> np.ndarray:
        return self.segments >= 0

    def indices(self, starts: np.ndarray) -> np.ndarray:
        """Each place's index in a flat array, where the sequences begin at `starts`."""
        return np.where(self.real, starts[self.segments] + self.positions, 0)


def pack(lengths: ArrayLike, row_lengths: Sequence[int], places: int) -> Iterator[Packed]:
    """Packs sequences into batches of `places`, in the shortest of `row_lengths` that serve.

    Short sequences fill the room that long ones leave, so each row length makes one shape. An input
    that does not fill one batch gets the next power of two rows, and a lone row is cut likewise.
    """
    lengths = np.asarray(lengths, np.int64)
    if lengths.max(initial=0) > max(row_lengths):
        raise ValueError(f"a sequence of {lengths.max()} does not fit a row: take windows first")
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(waiting):
        kind = bisect.bisect_left(row_lengths, lengths[waiting[0]])
        end, shorter = row_lengths[kind], row_lengths[kind - 1] if kind else 0
        segments, positions = fill_rows(waiting, lengths[waiting], end)
        size = min(max(places // end, 1), _power_of_two(len(segments)))
        if len(segments) == 1:
            end = max(_power_of_two(int(lengths[waiting].sum())), _SHORTEST_ROW)
        needed = np.count_nonzero(lengths[segments[:, 0]] > shorter)
        kept = slice(needed + -needed % size), slice(end)
        yield from batches(Packed(segments[kept], positions[kept]), size)
        waiting = waiting[~np.isin(waiting, segments[kept])]


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def batches(rows: Packed, size: int) -> Iterator[Packed]:
    """Cuts rows into batches of `size`, and pads the last."""
    padding = [(0, -len(rows.segments) % size), (0, 0)]
    segments = np.pad(rows.segments, padding, constant_values=-1)
    positions = np.pad(rows.positions, padding)
    for first in range(0, len(segments), size):
        yield Packed(segments[first : first + size], positions[first : first + size])


def fill_rows(names: np.ndarray, lengths: np.ndarray, row_length: int) -> Packed:
    """Best fit: each sequence in turn goes into the fullest row that has room for it."""
    rooms: list[int] = []  # The distinct amounts of room left in rows, in order.
    rows_with: dict[int, list[int]] = {}
    places, count = np.zeros(len(lengths), np.int64), 0
    for item, length in enumerate(lengths.tolist()):
        fit = bisect.bisect_left(rooms, length)
        if fit == len(rooms):
            row, room, count = count, row_length, count + 1
        else:
            room = rooms[fit]
            row = rows_with[room].pop()
            if not rows_with[room]:
                del rooms[fit]
        places[item] = (row + 1) * row_length - room
        if not rows_with.setdefault(room - length, []):
            bisect.insort(rooms, room - length)
        rows_with[room - length].append(row)

    segments = np.full(count * row_length, -1, np.int32)
    positions = np.zeros_like(segments)
    filled = ranges(places, lengths)
    segments[filled] = np.repeat(names, lengths)
    positions[filled] = ranges(np.zeros_like(lengths), lengths)
    return Packed(segments.reshape(count, row_length), positions.reshape(count, row_length))
