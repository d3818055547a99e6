"""What is known of the values' slots before training, as a start and as rewards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slot_induction.features import spectral

REFUSED = -10.0  # The fit of a value that a slot may not take.
UNFIT = -2.0  # A slot whose values fit a known one worse than this is never merged into it.


class Marks(NamedTuple):
    """The S known slots, which come first among a model's slots.

    Attributes:
      names: `[S]`.
      fit: `[values, S]`, the log odds of each against a slot that the user does not know.
      settled: `[values]`, those that must end in a known slot just if they fit it.
    """

    names: Sequence[str]
    fit: np.ndarray
    settled: np.ndarray

    def start(self, clusters: np.ndarray) -> np.ndarray:
        """Each value in the known slot that it fits best, or else in its cluster, after those."""
        best = np.pad(self.fit, [(0, 0), (1, 0)]).argmax(1) - 1
        return np.where(best >= 0, best, len(self.names) + clusters)

    def rewards(self, count: int) -> np.ndarray:
        """`[values, count]`."""
        return np.pad(self.fit, [(0, 0), (0, count - len(self.names))])

    def obeyed(self, logits: np.ndarray) -> np.ndarray:
        """The likeliest slot of each value, among those that it may have."""
        known, fit = len(self.names), self.rewards(logits.shape[1])
        fitting = np.where(fit.max(1) > 0, fit.argmax(1), known + logits[:, known:].argmax(1))
        return np.where(self.settled, fitting, logits.argmax(1))

    def apart(self, slots: np.ndarray, count: int) -> np.ndarray:
        """`[count, count]`: the slots that must not merge."""
        known, apart = len(self.names), np.zeros((count, count), bool)
        apart[:, :known] = spectral.centroids(self.fit, slots, count) < UNFIT
        apart[:known, :known] = True
        return apart | apart.T

    def named(self, slots: np.ndarray) -> dict[int, str]:
        """The names of the known slots, and of any other whose values fit one on the whole.

        Of two names that fit as well, one that has no value yet is taken.
        """
        named, count = dict(enumerate(self.names)), max(slots.max() + 1, len(self.names))
        means = spectral.centroids(self.fit, slots, count)
        unused = np.bincount(slots, minlength=count)[: len(self.names)] == 0
        for slot in np.flatnonzero(np.any(means > 0, axis=1)).tolist():
            named.setdefault(slot, self.names[int(np.argmax(means[slot] + 1e-3 * unused))])
        return named
