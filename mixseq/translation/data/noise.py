"""Noise within single sentences. It comes before joining, so it never touches a separator."""

import numpy as np
from numpy.random import Generator

from mixseq.translation.ragged import BLANK, Ragged
from mixseq.translation.settings import Mixing


def swap(rng: Generator, text: Ragged, chance: float) -> Ragged:
    """Exchanges a token with the next of its sentence. No token moves twice."""
    picked = (rng.random(len(text.tokens) - 1) < chance) & (np.diff(text.owners) == 0)
    # In a run of picked neighbours, every other one swaps.
    places = np.arange(len(picked))
    in_run = places - np.maximum.accumulate(np.where(picked, -1, places))
    left = np.flatnonzero(in_run % 2)
    tokens = text.tokens.copy()
    tokens[left], tokens[left + 1] = text.tokens[left + 1], text.tokens[left]
    return Ragged(tokens, text.lengths)


def drop(rng: Generator, text: Ragged, chance: float) -> Ragged:
    """Removes tokens, but leaves a sentence whole sooner than empty."""
    kept = rng.random(len(text.tokens)) >= chance
    kept |= (np.bincount(text.owners, kept) == 0)[text.owners]
    return Ragged(text.tokens[kept], np.bincount(text.owners[kept], minlength=len(text.lengths)))


def blank(rng: Generator, text: Ragged, chance: float) -> Ragged:
    """Replaces tokens by a placeholder."""
    hidden = rng.random(len(text.tokens)) < chance
    return Ragged(np.where(hidden, BLANK, text.tokens), text.lengths)


def smooth(rng: Generator, text: Ragged, chance: float) -> Ragged:
    """Replaces tokens by samples from the unigram distribution."""
    replaced = rng.random(len(text.tokens)) < chance
    tokens = text.tokens.copy()
    tokens[replaced] = rng.choice(text.tokens, replaced.sum())
    return Ragged(tokens, text.lengths)


def apply(rng: Generator, text: Ragged, mixing: Mixing) -> Ragged:
    """Applies each noise at its chance in `mixing`."""
    for noise in (smooth, swap, drop, blank):
        if chance := getattr(mixing, noise.__name__):
            text = noise(rng, text, chance)
    return text
