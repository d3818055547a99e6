"""Orders slots, and judges which are real. A ranker takes what was `Found` and scores each slot."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from slot_induction.features import spectral

COHERENCE_WEIGHT, WALK_WEIGHT = 0.2, 0.9
_WALK_VALUES, _WALK_STEPS = 2000, 100


class Found(NamedTuple):
    """K slots that each have a value, and their U distinct values.

    Attributes:
      slots: `[K, d]` slot vectors.
      vectors: `[U, d]` value vectors.
      counts: `[K, U]`, how often each slot has each value.
      quality: `[K]`, from 0 for carrier words and fragments to 1 for whole values.
    """

    slots: np.ndarray
    vectors: np.ndarray
    counts: sparse.csr_array
    quality: np.ndarray


class Slot(NamedTuple):
    """A slot, with its values as (text, count), the commonest first."""

    name: str
    score: float
    frequency: int
    coherence: float
    quality: float
    values: list[tuple[str, int]]

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"values": [{"text": t, "count": n} for t, n in self.values]}


Ranker = Callable[[Found], np.ndarray]


def coherence(found: Found) -> np.ndarray:
    """The mean cosine between two distinct values of each slot; 1 if it has a single value."""
    members, directions = (found.counts > 0).astype(np.float32), spectral.unit(found.vectors)
    sizes = members.sum(1)
    pairs = np.sum((members @ directions) ** 2, axis=1) - members @ np.sum(directions**2, axis=1)
    return np.where(sizes > 1, pairs / np.maximum(sizes * (sizes - 1), 1), 1)


def frequency_coherence(found: Found) -> np.ndarray:
    """(1 - a) log frequency + a log coherence (Chen, Wang and Rudnicky 2013)."""
    frequency, coherent = np.log(found.counts.sum(1)), np.log(np.maximum(coherence(found), 1e-3))
    return (1 - COHERENCE_WEIGHT) * frequency + COHERENCE_WEIGHT * coherent


def random_walk(found: Found) -> np.ndarray:
    """The fixed point of a walk between slots and values (Chen, Wang and Rudnicky 2015).

    r_s = (1 - a) r_s0 + a L_ss L_sw r_w, and likewise r_w. Within a layer, edges are cosines.
    """
    common = np.argsort(-found.counts.sum(0), kind="stable")[:_WALK_VALUES]
    counts = found.counts[:, common].toarray().astype(float)
    among_slots, among_values = (
        _stochastic(np.maximum(directions @ directions.T, 0))
        for directions in map(spectral.unit, (found.slots, found.vectors[common]))
    )
    to_slots, to_values = among_slots @ _stochastic(counts), among_values @ _stochastic(counts.T)
    slots = first_slots = _stochastic(np.exp(frequency_coherence(found)))
    values = first_values = _stochastic(counts.sum(0))
    for _ in range(_WALK_STEPS):
        slots, values = (
            (1 - WALK_WEIGHT) * first_slots + WALK_WEIGHT * to_slots @ values,
            (1 - WALK_WEIGHT) * first_values + WALK_WEIGHT * to_values @ slots,
        )
    return slots


def valueness(found: Found) -> np.ndarray:
    """`frequency_coherence` plus 3 log quality, which keeps carrier words from the top."""
    return frequency_coherence(found) + 3 * np.log(found.quality + 1e-3)


def _stochastic(weights: np.ndarray) -> np.ndarray:
    """Makes each column sum to 1; one that is empty becomes uniform."""
    weights = weights + 1e-12
    return weights / weights.sum(0)


RANKERS: dict[str, Ranker] = {f.__name__: f for f in (valueness, frequency_coherence, random_walk)}
