"""A sentence's values as padded arrays: what a reward or a slot update is given."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from slot_induction import glove, text
from slot_induction.features import spectral
from slot_induction.features.contexts import Contexts, Features
from slotmix.runtime import batching

X_MAX = 10.0
STRANGERS = 6  # Sampled contexts for each value.
ROW, BATCH = 4, 64  # Values to a row, and rows to a batch.


class Values(NamedTuple):
    """The L values of one sentence. Each has C cells: its own contexts, then sampled ones.

    Attributes:
      mask: `[L]`, false for padding.
      inputs: `[L, F]`, what the selector sees.
      vectors: `[L, d]`, W.
      shares: `[L]`, f(n) / n for a value seen n times, so that its occurrences together weigh f(n).
      contexts: `[L, C, d]`, the context vectors w~ of the cells.
      observed: `[L, C]`, how much each of its own contexts counts; 0 for sampled ones.
      sampled: `[L, C]`, 1 for a sampled context that the value never has.
      targets: `[L, C]`, log X less the biases, at least 0.
      weights: `[L, C]`, this occurrence's share of the cell's f(X).
      evidence: `[L, K]`, the log odds of each slot according to counts.
    """

    mask: jax.Array
    inputs: jax.Array
    vectors: jax.Array
    shares: jax.Array
    contexts: jax.Array
    observed: jax.Array
    sampled: jax.Array
    targets: jax.Array
    weights: jax.Array
    evidence: jax.Array


class Dataset:
    """All the values of a corpus, from which batches of `Values` are gathered."""

    def __init__(
        self,
        features: Features,
        contexts: Contexts,
        kinds: np.ndarray,
        sentences: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """`kinds` numbers the distinct values, and `sentences` gives each one's sentence."""
        self.inputs, self.vectors = features.full, features.vectors
        counts = contexts.counts(kinds, (kinds.max() + 1, contexts.columns.max() + 1))
        targets, odds = spectral.ppmi(counts), counts.sum(0).astype(float) ** 0.75
        strangers = rng.choice(len(odds), (len(kinds), STRANGERS), p=odds / odds.sum())
        self._columns = np.hstack([contexts.columns, strangers])
        cells = np.repeat(kinds, self._columns.shape[1]), self._columns.ravel()
        together = counts[cells].reshape(self._columns.shape)
        seen = text.group_size(kinds).astype(np.float32)
        self.shares = np.asarray(glove.weight(seen, X_MAX)) / seen

        observed = np.pad(contexts.weights, [(0, 0), (0, STRANGERS)])
        sampled = np.pad(
            np.ones(strangers.shape, np.float32), [(0, 0), (observed.shape[1] - STRANGERS, 0)]
        )
        sampled *= together == 0
        weights = observed * glove.weight(together, X_MAX) / np.maximum(together, 1e-9)
        self._cells = {
            "observed": observed,
            "sampled": sampled,
            "targets": targets[cells].reshape(together.shape),
            "weights": weights + sampled * self.shares[:, None],
        }

        # The context half that best fits these vectors, wherever they came from.
        distinct = spectral.centroids(self.vectors, kinds, counts.shape[0])
        weighted = distinct * np.bincount(kinds, self.shares).astype(np.float32)[:, None]
        gram = weighted.T @ distinct + np.eye(distinct.shape[1], dtype=np.float32)
        self._context_vectors = (targets.T @ weighted) @ np.linalg.inv(gram)

        # A sentence with many values takes several rows.
        place = batching.ranges(np.zeros(sentences.max() + 1), np.bincount(sentences)) % ROW
        self._rows = np.full((np.sum(place == 0), ROW), -1)
        self._rows[np.cumsum(place == 0) - 1, place] = np.arange(len(kinds))

    def gather(self, index: np.ndarray, evidence: np.ndarray) -> Values:
        """The values at `index`, of any shape, in which -1 is padding."""
        arrays = {
            "mask": index >= 0,
            "inputs": self.inputs[index],
            "vectors": self.vectors[index],
            "shares": self.shares[index],
            "contexts": self._context_vectors[self._columns[index]],
            "evidence": evidence[index],
            **{name: cells[index] for name, cells in self._cells.items()},
        }
        return Values._make(arrays[name] for name in Values._fields)

    def batches(self, evidence: np.ndarray, seed: tuple[int, ...], first: int) -> Iterator[Values]:
        """Endless random batches `[BATCH, ROW, ...]`, from batch number `first` on."""
        while True:
            rows = np.random.default_rng([*seed, first]).integers(len(self._rows), size=BATCH)
            yield self.gather(self._rows[rows], evidence)
            first += 1
