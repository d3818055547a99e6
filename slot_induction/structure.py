"""Decides how many slots there are: merges those that are one, and splits those with two roles."""

import numpy as np
from scipy import sparse

from slot_induction import text
from slot_induction.features import evidence, spectral
from slot_induction.features.evidence import Cues

SAME_SLOT = 0.5  # The cosine at which the prior was trained to give even odds.
# Counts would merge a name, a street and a town that answer one question. Below this cosine they
# may not. It costs up to half a point of F1 on the tuning corpora.
UNLIKE = 0.25
_PIECES = 3  # Clusters of k-means for each slot that is allowed.
MERGED_AT_ONCE = 0.3  # Of the slots, so that the selector can settle between doubtful merges.
BEYOND_DOUBT = 0.65
MIN_DOUBLED, MIN_SPLIT_SIZE = 0.3, 20


def link(directions: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """At most `count` clusters of the prior's vectors, by average linkage on those of k-means.

    Two are joined while the mean cosine between their members is above SAME_SLOT.
    """
    clusters = spectral.kmeans(directions, _PIECES * count, rng)
    sizes = np.bincount(clusters).astype(np.float32)
    centres, joined = spectral.centroids(directions, clusters, len(sizes)), np.arange(len(sizes))
    for left in range(len(sizes), 1, -1):
        cosines = np.where(np.triu(np.outer(sizes, sizes), 1), centres @ centres.T, -np.inf)
        keep, drop = np.unravel_index(np.argmax(cosines), cosines.shape)
        if cosines[keep, drop] < SAME_SLOT and left <= count:
            break
        centres[keep] = np.average(centres[[keep, drop]], 0, sizes[[keep, drop]])
        sizes[keep], sizes[drop] = sizes[keep] + sizes[drop], 0
        joined[joined == drop] = keep
    return text.number(joined[clusters])


def unlike(directions: np.ndarray, slots: np.ndarray, count: int) -> np.ndarray:
    """`[count, count]`: the slots that the prior, if there is one, holds to be different."""
    centres = spectral.centroids(directions, slots, count)
    return (centres @ centres.T < UNLIKE) & (directions.shape[1] > 0)


def confusion(table: np.ndarray) -> np.ndarray:
    """sqrt(T_kl T_lk / T_kk T_ll), which is 1 if rows say nothing of columns within k and l."""
    agreed = np.diag(table).astype(float)
    return np.minimum(np.sqrt(table * table.T / np.outer(agreed, agreed)), 1)


def merge(cues: Cues, slots: np.ndarray, apart: np.ndarray, threshold: float) -> np.ndarray:
    """Merges slots that either the values or the contexts cannot tell apart.

    J[k, l] counts the values that look like slot k while their contexts look like slot l. If k and
    l are one slot, value and context are independent within them, and J's `confusion` is 1. That is
    discounted for slots that share sentences, as an origin and a destination do, unless they also
    have the same contexts.

    Slots that are `apart`, a symmetric `[K, K]`, stay so.
    """
    count, apart = len(apart), apart.copy()
    by_value, by_context = evidence.posteriors(cues, slots, count)
    members = text.tally(slots, np.arange(len(slots)), (count, len(slots)))
    joint, guessed = by_value.T @ by_context + 1e-6, members @ by_context + 1e-6
    filled = evidence.filled(cues, slots, count)
    shared, sizes = (filled.T @ filled).toarray(), np.bincount(slots, minlength=count)
    merged, doubtful = np.arange(count), int(MERGED_AT_ONCE * np.count_nonzero(sizes))
    for done in range(count):
        by_chance = np.outer(sizes, sizes) / filled.shape[0]
        sameness = confusion(joint) * np.exp(0.3 - np.minimum((shared + 1) / (by_chance + 2), 1.5))
        alike = confusion(guessed)
        sameness = np.maximum(sameness, alike * (alike > BEYOND_DOUBT))
        sameness = np.triu(sameness * (by_chance > 0) * ~apart, 1)
        keep, drop = np.unravel_index(np.argmax(sameness), sameness.shape)
        if sameness[keep, drop] <= max(threshold, BEYOND_DOUBT * (done > doubtful)):
            break
        for table in (joint, guessed, shared, apart):
            table[keep] += table[drop]
            table[:, keep] += table[:, drop]
        sizes[keep], sizes[drop] = sizes[keep] + sizes[drop], 0
        merged[merged == drop] = keep
    return merged[slots]


def split_roles(cues: Cues, slots: np.ndarray, count: int, known: int = 0) -> np.ndarray:
    """Splits each slot that sentences often fill twice, while any after the `known` are spare."""
    slots, sizes = slots.copy(), np.bincount(slots, minlength=count)
    spare = list(known + np.flatnonzero(sizes[known:] == 0))
    for slot in np.argsort(-sizes, kind="stable"):
        members = np.flatnonzero(slots == slot)
        doubled = np.flatnonzero(np.diff(cues.sentences[members]) == 0)
        if (
            spare
            and sizes[slot] >= MIN_SPLIT_SIZE
            and 2 * len(doubled) >= MIN_DOUBLED * sizes[slot]
        ):
            odds = _role_odds(cues.context[members[doubled]], cues.context[members[doubled + 1]])
            slots[members[cues.context[members] @ odds > 0]] = spare.pop()
    return slots


def _role_odds(first: sparse.csr_array, second: sparse.csr_array) -> np.ndarray:
    """Each cue's log odds of a role, from the `[pairs, cues]` of values that share a sentence.

    Either role may come first, so the main axis of the pairs' differences says which is which.
    """
    differences, sides = second - first, np.ones(first.shape[0])
    for _ in range(20):
        sides = spectral.unit(differences @ (sides @ differences))
    ordered = (sides > 0).astype(float)
    one = ordered @ (first > 0) + (1 - ordered) @ (second > 0)
    other = ordered @ (second > 0) + (1 - ordered) @ (first > 0)
    return np.log((other + 1) / (one + 1))
