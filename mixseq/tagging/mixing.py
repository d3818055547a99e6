"""Mixup as gathers. Each word of a mixed sentence is two real words and a weight.

The same record serves for states, for labels and for the words' input vectors.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import chex
import jax
import jax.numpy as jnp
import numpy as np

from mixseq.tagging import pairing
from mixseq.tagging.settings import MixupSettings
from slotmix.runtime import batching
from slotmix.settings import pick

Array = TypeVar("Array", np.ndarray, jax.Array)

_PAIRS_AT_ONCE = 256


class Mixed(NamedTuple):
    """Sentences end to end, whose word i is `weight[i]` of `first[i]` and the rest of `second[i]`.

    Those index the words of the real sentences, also end to end.
    """

    first: np.ndarray  # [words]
    second: np.ndarray  # [words]
    weight: np.ndarray  # [words]
    lengths: np.ndarray  # [sentences]
    parents: np.ndarray  # [sentences, 2]

    @classmethod
    def unmixed(cls, lengths: np.ndarray) -> "Mixed":
        """The real sentences themselves."""
        words, own = np.arange(lengths.sum()), np.arange(len(lengths))
        return cls(words, words, np.ones(len(words), np.float32), lengths, np.stack([own, own], 1))

    @classmethod
    def join(cls, parts: Sequence["Mixed"]) -> "Mixed":
        return cls(*map(np.concatenate, zip(*parts)))

    def take(self, sentences: np.ndarray) -> "Mixed":
        lengths = self.lengths[sentences]
        words = batching.ranges(batching.starts_of(self.lengths)[sentences], lengths)
        first, second, weight = (column[words] for column in self[:3])
        return Mixed(first, second, weight, lengths, self.parents[sentences])

    @property
    def heavier(self) -> np.ndarray:
        """`[words]`: the parent word of more weight."""
        return np.where(self.weight >= 0.5, self.first, self.second)


class Window(NamedTuple):
    """A stretch of a sentence that begins at word `origin` of the corpus. All are scalars."""

    origin: chex.Numeric
    start: chex.Numeric
    length: chex.Numeric


def blend(first: Array, second: Array, weight: chex.Numeric) -> Array:
    """weight * first + (1 - weight) * second, for `[..., width]`, and `[...]` or a scalar."""
    chex.assert_equal_shape([first, second])
    if np.ndim(weight):
        chex.assert_shape(weight, first.shape[:-1])
        weight = weight[..., None]  # type: ignore[index]
    return second + weight * (first - second)  # type: ignore[return-value]


def mix_states(
    states: chex.Array, sources: chex.Array, weight: chex.Numeric, blend: Callable = blend
) -> jax.Array:
    """Gathers the rows `[..., 2]` of `[words, width]`, and blends each pair to `[..., width]`."""
    chex.assert_rank(states, 2)
    chex.assert_shape(sources, (..., 2))
    first, second = jnp.unstack(jnp.asarray(states)[sources].astype(jnp.float32), axis=-2)
    return blend(first, second, weight)


def mix_windows(
    host: Window, donor: Window, positions: chex.Numeric
) -> tuple[jax.Array, jax.Array]:
    """The two words at each of `positions` when the donor's window is laid over the host's."""
    chex.assert_rank([*host, *donor], 0)
    offsets = jnp.asarray(positions) - host.start
    first = host.origin + jnp.asarray(positions)
    inside = (offsets >= 0) & (offsets < host.length)
    return first, jnp.where(inside, donor.origin + donor.start + offsets, first)


def swap_windows(
    host: Window, donor: Window, positions: chex.Numeric
) -> tuple[jax.Array, jax.Array]:
    """The word at each of `positions`, twice, when the donor's window replaces the host's."""
    chex.assert_rank([*host, *donor], 0)
    offsets, own = jnp.asarray(positions) - host.start, host.origin + jnp.asarray(positions)
    words = jnp.select(
        [offsets < 0, offsets < donor.length],
        [own, donor.origin + donor.start + offsets],
        own + host.length - donor.length,
    )
    return words, words


@functools.partial(jax.jit, static_argnames=("replaces", "length"))
def _gather(hosts: Window, donors: Window, replaces: bool, length: int) -> jax.Array:
    """`[2, pairs, length]`."""
    gather = jax.vmap(swap_windows if replaces else mix_windows, in_axes=(0, 0, None))
    return jnp.stack(gather(hosts, donors, jnp.arange(length)))


def mix(
    hosts: pairing.Stretches, donors: pairing.Stretches, weights: np.ndarray, lengths: np.ndarray
) -> Mixed:
    """A sentence for each pair: the host's, in whose stretch the host has that weight."""
    sizes = lengths[hosts.sentence] - hosts.length + donors.length
    origins = batching.starts_of(lengths)
    table = np.array([(origins[s.sentence], s.start, s.length) for s in (hosts, donors)], np.int32)
    table = np.pad(table, [(0, 0), (0, 0), (0, -len(sizes) % _PAIRS_AT_ONCE)])
    length = max(256, 1 << int(sizes.max(initial=0)).bit_length())
    parts = [np.zeros((2, 0), np.int32)]
    for at in range(0, len(sizes), _PAIRS_AT_ONCE):
        part = slice(at, at + _PAIRS_AT_ONCE)
        windows = (Window(*columns) for columns in table[..., part])
        padded = np.asarray(_gather(*windows, hosts.replaces, length))[:, : len(sizes[part])]
        parts.append(padded[:, np.arange(length) < sizes[part, None]])
    first, second = np.concatenate(parts, axis=1)
    weight = np.where(first == second, 1, np.repeat(weights, sizes)).astype(np.float32)
    return Mixed(first, second, weight, sizes, np.stack([hosts.sentence, donors.sentence], 1))


class Mixer:
    """Draws mixed sentences from a labelled corpus. `blend` is for their words' vectors."""

    def __init__(self, tags: np.ndarray, lengths: np.ndarray, settings: MixupSettings) -> None:
        mixup = pick(pairing.MIXUPS, settings.mixup)
        self._partners = pairing.Partners(mixup(tags, lengths, settings))
        self._lengths, self._alpha = lengths, settings.alpha
        self.blend = self._partners.stretches.blend or blend

    def draw(self, rng: np.random.Generator, count: int) -> Mixed:
        """`count` sentences, or none if no two can be paired.

        A mixed window is written into both its parents, unless that gives one sentence twice.
        """
        one, other = self._partners.draw(rng, count)
        weights = rng.beta(self._alpha, self._alpha, len(one.sentence))
        sides = (one, other, weights), (other, one, 1 - weights)
        both = Mixed.join([mix(*side, self._lengths) for side in sides])
        whole = [self._lengths[side.sentence] == side.length for side in (one, other)]
        distinct = np.stack([np.ones(len(weights), bool), ~np.all(whole, 0) | one.replaces], 1)
        return both.take(np.arange(2 * len(weights)).reshape(2, -1).T[distinct][:count])
