"""Collocations joined into units, such as "new york"."""

import numpy as np

from slot_induction import text
from slot_induction.text import EDGE, Runs

MIN_NPMI, MIN_PAIR_COUNT, PASSES = 0.65, 3, 3


def npmi(ids: np.ndarray) -> np.ndarray:
    """log(P(a, b) / P(a) P(b)) / -log P(a, b) of each word and the next (Bouma 2009)."""
    total, following = np.count_nonzero(ids), np.roll(ids, -1)
    counts, together = text.group_size(ids), text.group_size(text.number(ids, following))
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(together * total / (counts * np.roll(counts, -1))) / np.log(
            total / together
        )
    return np.where((together >= MIN_PAIR_COUNT) & (ids != EDGE) & (following != EDGE), scores, -1)


def join_collocations(ids: np.ndarray, alone: np.ndarray) -> Runs:
    """Tiles the text, edges included, with units. Positions that are `alone` join nothing."""
    units = Runs(np.arange(len(ids)), np.arange(len(ids)) + 1)
    for _ in range(PASSES):
        barred = alone[units.starts]
        scores = np.where(barred | np.roll(barred, -1), -1, npmi(unit_ids(ids, units)))
        joins = (
            (scores > MIN_NPMI) & (scores >= np.roll(scores, -1)) & (scores > np.roll(scores, 1))
        )
        units = Runs(units.starts[~np.roll(joins, 1)], units.ends[~joins])
    return units


def unit_ids(ids: np.ndarray, units: Runs) -> np.ndarray:
    """The text as numbered units, in which an edge is still EDGE."""
    return text.number(np.where(ids[units.starts] == EDGE, 0, units.keys(ids)))
