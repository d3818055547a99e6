"""What a tagger makes of some sentences, and how far that is to be trusted."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixseq.tagging.model import tags as tags_lib

_TEMPERATURE = 2.0  # Training with a margin spreads the scores about twice as wide as they merit.
_PULL = 4.0  # The precision of a normal prior on a calibration's slope and intercept.


@dataclasses.dataclass(frozen=True)
class Beliefs:
    """About each word of sentences that lie end to end."""

    scores: np.ndarray  # [words, tags]
    hidden: np.ndarray  # [words, head width]
    lengths: np.ndarray  # [sentences]

    @classmethod
    def join(cls, parts: Sequence["Beliefs"]) -> "Beliefs":
        return cls(*map(np.concatenate, zip(*((p.scores, p.hidden, p.lengths) for p in parts))))

    @functools.cached_property
    def tags(self) -> np.ndarray:
        """`[words]`: the best tags that BIO allows."""
        return tags_lib.viterbi(self.scores, self.lengths)

    @functools.cached_property
    def probs(self) -> np.ndarray:
        """`[words, tags]`: the probability of each tag."""
        return tags_lib.marginals(self.scores / _TEMPERATURE, self.lengths)

    @property
    def log_probs(self) -> np.ndarray:
        return np.log(self.probs + 1e-30)

    @property
    def spans(self) -> np.ndarray:
        """`[3, spans]`: the `runs` of the best tags."""
        return tags_lib.runs(self.tags)

    def odds(self, spans: np.ndarray) -> np.ndarray:
        """`[spans]`: the log odds that each of some `runs` is right, before calibration."""
        chances = tags_lib.probabilities(spans, self.probs).clip(1e-6, 1 - 1e-6)
        return np.log(chances / (1 - chances))


class Calibration(NamedTuple):
    """A span's score is sigmoid(slope * odds + intercept) (Platt 1999).

    Attributes:
      missed: how many true spans go unfound for each found span that is wrong.
    """

    slope: float = 1.0
    intercept: float = 0.0
    missed: float = 1.0

    @classmethod
    def fit(cls, odds: np.ndarray, right: np.ndarray, missed: float) -> "Calibration":
        """By Newton's method, from how likely each span is to be `right`. Few change little."""
        inputs, start = np.stack([odds, np.ones_like(odds)], 1), np.array(cls()[:2])
        weights = np.zeros(2)  # From here, the steps do not overshoot.
        for _ in range(20):
            scores = cls(*weights).scores(odds)
            slope = inputs.T @ (scores - right) + _PULL * (weights - start)
            curve = inputs.T * scores * (1 - scores) @ inputs + _PULL * np.eye(2)
            weights -= np.linalg.solve(curve, slope)
        return cls(float(weights[0]), float(weights[1]), missed)

    def scores(self, odds: np.ndarray) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh((self.slope * odds + self.intercept) / 2)

    def expected_f1(self, odds: np.ndarray) -> float:
        """In percent, on the text in which these spans were found. It needs no labels."""
        right = float(self.scores(odds).sum())
        return 200 * right / max(2 * right + (len(odds) - right) * (1 + self.missed), 1e-9)
