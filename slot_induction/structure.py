"""Decides how many slots there are: merges those that are one, and splits those with two roles."""

import numpy as np

from slot_induction import evidence
from slot_induction.evidence import Cues

MERGED_AT_ONCE = 0.3  # Of the slots, so that the selector can settle between merges.
MIN_DOUBLED, MIN_SPLIT_SIZE = 0.3, 20


def merge(cues: Cues, slots: np.ndarray, apart: np.ndarray, threshold: float) -> np.ndarray:
    """Merges slots that either the values or the contexts cannot tell apart.

    J[k, l] counts the values that look like slot k while their contexts look like slot l. If k and
    l are one slot, value and context are independent within them, and sqrt(J_kl J_lk / J_kk J_ll)
    is 1. That is discounted for slots that share sentences, as an origin and a destination do.

    Slots that are `apart`, a symmetric `[K, K]`, stay so.
    """
    count, apart = len(apart), apart.copy()
    by_value, by_context = evidence.posteriors(cues, slots, count)
    joint = by_value.T @ by_context + 1e-6
    filled = evidence.filled(cues, slots, count)
    shared, sizes = (filled.T @ filled).toarray(), np.bincount(slots, minlength=count)
    merged = np.arange(count)
    for _ in range(max(1, int(MERGED_AT_ONCE * np.count_nonzero(sizes)))):
        agreed = np.diag(joint).astype(float)
        sameness = np.minimum(np.sqrt(joint * joint.T / np.outer(agreed, agreed)), 1)
        by_chance = np.outer(sizes, sizes) / filled.shape[0]
        sameness *= np.exp(0.3 - np.minimum((shared + 1) / (by_chance + 2), 1.5))
        sameness = np.triu(sameness * (by_chance > 0) * ~apart, 1)
        keep, drop = np.unravel_index(np.argmax(sameness), sameness.shape)
        if sameness[keep, drop] <= threshold:
            break
        for table in (joint, shared, apart):
            table[keep] += table[drop]
            table[:, keep] += table[:, drop]
        sizes[keep], sizes[drop] = sizes[keep] + sizes[drop], 0
        merged[merged == drop] = keep
    return merged[slots]


def split_roles(cues: Cues, slots: np.ndarray, count: int) -> np.ndarray:
    """Splits each slot that sentences often fill twice, while there are slots to spare.

    The contexts of the first and of the second filling then say which role any value has.
    """
    slots, sizes = slots.copy(), np.bincount(slots, minlength=count)
    spare = list(np.flatnonzero(sizes == 0))
    for slot in np.argsort(-sizes, kind="stable"):
        members = np.flatnonzero(slots == slot)
        doubled = np.diff(cues.sentences[members]) == 0
        if (
            spare
            and sizes[slot] >= MIN_SPLIT_SIZE
            and 2 * doubled.sum() >= MIN_DOUBLED * sizes[slot]
        ):
            first, second = (
                (cues.context[part[doubled]] > 0).sum(0) for part in (members[:-1], members[1:])
            )
            slots[members[cues.context[members] @ np.log((second + 1) / (first + 1)) > 0]] = (
                spare.pop()
            )
    return slots
