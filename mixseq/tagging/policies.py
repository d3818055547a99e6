"""Query policies: which unlabelled sentences are worth their labels.

A policy is a function `(candidates, rng) -> indices`, best first. The loop takes as many as the
budget allows, so a policy may yield them one at a time.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import scipy.special

from mixseq.tagging.model.beliefs import Beliefs
from slotmix.runtime import batching


@dataclasses.dataclass(frozen=True)
class Candidates:
    """What a policy may know. Calling `beliefs` or `votes` does the work, so `random` does none.

    Attributes:
      lengths: `[sentences]`.
      beliefs: gives the current tagger's.
      votes: trains a committee, and gives each member's tags, `[members, words]`.
    """

    lengths: np.ndarray
    beliefs: Callable[[], Beliefs]
    votes: Callable[[], np.ndarray]


Policy = Callable[[Candidates, np.random.Generator], Iterable[int]]


def random(candidates: Candidates, rng: np.random.Generator) -> Iterable[int]:
    return rng.permutation(len(candidates.lengths))


def least_confidence(candidates: Candidates, rng: np.random.Generator) -> Iterable[int]:
    """By the sum over words of 1 - max p, which favours long sentences."""
    return _highest(_totals(_doubt(candidates.beliefs()), candidates.lengths))


def nte(candidates: Candidates, rng: np.random.Generator) -> Iterable[int]:
    """By normalised token entropy, the words' mean of -sum p log p (Settles and Craven 2008)."""
    entropy = scipy.special.entr(candidates.beliefs().probs).sum(1)
    return _highest(_totals(entropy, candidates.lengths) / candidates.lengths)


def mnlp(candidates: Candidates, rng: np.random.Generator) -> Iterable[int]:
    """By the lowest mean log p of the decoded tags (Shen et al. 2018)."""
    beliefs = candidates.beliefs()
    decoded = np.take_along_axis(beliefs.log_probs, beliefs.tags[:, None], 1)[:, 0]
    return _highest(-_totals(decoded, candidates.lengths) / candidates.lengths)


def committee(candidates: Candidates, rng: np.random.Generator) -> Iterable[int]:
    """By the mean over words of the vote entropy, -sum_tags share log share."""
    votes = candidates.votes()
    shares = (votes[:, None] == votes[None]).mean(0)  # Of the tag that each member voted for.
    entropy = -np.log(shares).mean(0)
    return _highest(_totals(entropy, candidates.lengths) / candidates.lengths)


def diverse(candidates: Candidates, rng: np.random.Generator) -> Iterable[int]:
    """As `least_confidence`, but wary of sentences whose doubtful words are alike."""
    beliefs = candidates.beliefs()
    doubt = _doubt(beliefs)
    hidden = beliefs.hidden - np.average(beliefs.hidden, 0, doubt + 1e-9)
    vectors = _totals(doubt[:, None] * hidden, candidates.lengths)
    return spread_out(vectors, _totals(doubt, candidates.lengths))


POLICIES: dict[str, Policy] = {
    policy.__name__: policy for policy in (random, least_confidence, nte, mnlp, committee, diverse)
}


def spread_out(vectors: np.ndarray, worth: np.ndarray) -> Iterator[int]:
    """Yields each row once: next, the greatest `worth` times cosine distance to those so far."""
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    distance, taken = np.ones(len(vectors)), np.zeros(len(vectors), bool)
    for _ in range(len(vectors)):
        best = int(np.argmax(np.where(taken, -np.inf, worth * distance)))
        yield best
        taken[best] = True
        distance = np.minimum(distance, 1 - vectors @ vectors[best])


def _doubt(beliefs: Beliefs) -> np.ndarray:
    return 1 - beliefs.probs.max(1)


def _totals(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Sums `[words, ...]` over each sentence, of which none is empty."""
    return np.add.reduceat(values, batching.starts_of(lengths))


def _highest(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")
