"""Which pairs are joined. Training and `augment` both draw their examples here.

A sampler is `sampler(rng, pool, previous) -> following`: for each index of a pair, the index of the
pair to put after it, or -1 if there is none. `Mixing(mix=...)` takes any such function.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from mixseq.translation.ragged import Ragged
from mixseq.translation.settings import Mixing
from slotmix.errors import InputError
from slotmix.runtime import batching
from slotmix.settings import pick

_TRIES = 20


@dataclasses.dataclass(frozen=True)
class Pool:
    """What a sampler may know of the pairs.

    Attributes:
      lengths: the tokens in each source and target, [pairs, 2].
      continued: whether the next pair is the next of the same document, [pairs].
      read_sources: gives `sources`, which only some samplers need.
    """

    lengths: np.ndarray
    continued: np.ndarray
    read_sources: Callable[[], Ragged]

    def __len__(self) -> int:
        return len(self.lengths)

    @functools.cached_property
    def sources(self) -> Ragged:
        return self.read_sources()

    @functools.cached_property
    def postings(self) -> tuple[np.ndarray, np.ndarray]:
        """Each (token, pair that has it) once, sorted, as two arrays."""
        cells = np.unique(self.sources.tokens.astype(np.int64) * len(self) + self.sources.owners)
        return np.divmod(cells, len(self))


Sampler = Callable[[Generator, Pool, np.ndarray], np.ndarray]


def random(rng: Generator, pool: Pool, previous: np.ndarray) -> np.ndarray:
    """mixSeq: any other pair."""
    return (previous + rng.integers(1, max(len(pool), 2), len(previous))) % len(pool)


def context(rng: Generator, pool: Pool, previous: np.ndarray) -> np.ndarray:
    """ctxMixSeq: the next pair of the same document."""
    return np.where(pool.continued[previous], previous + 1, -1)


def length(rng: Generator, pool: Pool, previous: np.ndarray) -> np.ndarray:
    """A neighbour in order of source length, so that length does not tell the parts apart."""
    order = np.argsort(pool.lengths[:, 0] + rng.random(len(pool)))
    ranks = np.argsort(order)[previous]
    return order[np.where(ranks + 1 < len(pool), ranks + 1, ranks - 1)]


def similar(rng: Generator, pool: Pool, previous: np.ndarray) -> np.ndarray:
    """A hard negative: another pair that shares a source token, drawn with weight 1 / frequency."""
    tokens, owners = pool.postings
    counts = np.bincount(tokens)
    firsts, sharers = batching.starts_of(counts)[tokens], counts[tokens]
    # The least of exponential draws, each divided by its weight, is a sample by weight.
    draws = np.where(sharers > 1, rng.exponential(sharers), np.inf)
    least = np.full(len(pool), np.inf)
    np.minimum.at(least, owners, draws)
    won = np.flatnonzero((draws == least[owners]) & (sharers > 1))
    others = (won - firsts[won] + rng.integers(1, sharers[won])) % sharers[won]
    following = random(rng, pool, np.arange(len(pool)))
    following[owners[won]] = owners[firsts[won] + others]
    return following[previous]


SAMPLERS: dict[str, Sampler] = {f.__name__: f for f in (random, context, length, similar)}


def continuations(documents: Iterable[str | None]) -> np.ndarray:
    """`Pool.continued`, from the document of each pair."""
    neighbours = itertools.pairwise(itertools.chain(documents, [None]))
    return np.fromiter((a is not None and a == b for a, b in neighbours), bool)


def draw_joined(rng: Generator, pool: Pool, mixing: Mixing, count: int, limit: int) -> np.ndarray:
    """Draws [count, parts] indices of pairs that fit `limit` when joined; [0, parts] if none do.

    Every pair leads equally often. A group that does not fit is drawn again, never cut.
    """
    sampler = pick(SAMPLERS, mixing.mix)
    groups = np.empty((0, mixing.parts), np.int64)
    for _ in range(_TRIES):
        # Later tries draw a whole pool's worth too, in case few groups fit.
        chain = [np.resize(rng.permutation(len(pool)), max(count - len(groups), len(pool)))]
        for _ in range(mixing.parts - 1):
            following = sampler(rng, pool, np.maximum(chain[-1], 0))
            chain.append(np.where((chain[-1] < 0) | (following == chain[-1]), -1, following))
        sizes = sum(pool.lengths[part] + 1 for part in chain)
        fits = (chain[-1] >= 0) & (np.maximum(*np.transpose(sizes)) <= limit)
        groups = np.concatenate([groups, np.stack(chain, axis=1)[fits]])
        if len(groups) >= count:
            break
    return np.resize(groups, (count if len(groups) else 0, mixing.parts))


def draw_examples(rng: Generator, pool: Pool, mixing: Mixing, limit: int) -> np.ndarray:
    """One pass in random order: every pair alone, and joined pairs to make up their share.

    Returns indices of pairs, [examples, parts]. A single pair is followed by -1.
    """
    singles = np.full((len(pool), mixing.parts), -1)
    singles[:, 0] = np.arange(len(pool))
    if not mixing.joins:
        return rng.permutation(singles)
    share = mixing.originals
    count = max(round(len(pool) * (1 - share) / share), 1) if share else len(pool)
    joined = draw_joined(rng, pool, mixing, count, limit)
    examples = np.concatenate([singles, joined]) if share else joined
    return examples[rng.permutation(len(examples))]


def nothing_to_join(mixing: Mixing, has_documents: bool) -> InputError:
    """Says why no joined pair could be drawn."""
    if mixing.mix == "context" and not has_documents:
        return InputError(
            "--mix=context needs document boundaries, and the pairs have none: end each document "
            "with a line blank on both sides, or give document ids in a column or a file"
        )
    within = " of one document" if mixing.mix == "context" else ""
    return InputError(
        f"no {mixing.parts} pairs{within} fit --max_length={mixing.max_length} together: give more "
        "pairs, raise --max_length, or use --mix=none"
    )
