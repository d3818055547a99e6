"""Which stretches of labelled sentences may be mixed with which (Zhang, Yu and Zhang 2020).

A kind of mixup is a function `(tags, lengths, settings) -> Stretches`, where `tags` is `[words]` as
in `tags.encode` and `lengths` is `[sentences]`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.settings import MixupSettings
from slotmix.errors import InputError
from slotmix.runtime import batching


class Stretches(NamedTuple):
    """Runs of words. Two may be paired if they are of one `group` and different sentences."""

    sentence: np.ndarray
    start: np.ndarray  # Within the sentence.
    length: np.ndarray
    group: np.ndarray
    replaces: bool = False  # Whether one takes the other's place, or they blend word by word.
    blend: Callable | None = None  # Of two words' vectors, in the place of `mixing.blend`.

    def take(self, chosen: np.ndarray) -> "Stretches":
        sentence, start, length, group = (np.asarray(column)[chosen] for column in self[:4])
        return Stretches(sentence, start, length, group, self.replaces, self.blend)


Mixup = Callable[[np.ndarray, np.ndarray, MixupSettings], Stretches]


def whole(tags: np.ndarray, lengths: np.ndarray, settings: MixupSettings) -> Stretches:
    """Whole sentences of equal length."""
    sentences = Stretches(np.arange(len(lengths)), np.zeros_like(lengths), lengths, lengths)
    return dense(sentences.take(lengths > 0), tags, lengths, settings)


def subsequence(tags: np.ndarray, lengths: np.ndarray, settings: MixupSettings) -> Stretches:
    """Windows of `window` words. A shorter sentence is one window, and pairs with its like."""
    sizes = np.minimum(lengths, settings.window)
    counts = np.where(lengths > 0, lengths - sizes + 1, 0)
    sentence = np.repeat(np.arange(len(lengths)), counts)
    start = batching.ranges(np.zeros_like(counts), counts)
    windows = Stretches(sentence, start, sizes[sentence], sizes[sentence])
    return dense(windows, tags, lengths, settings)


def label_constrained(tags: np.ndarray, lengths: np.ndarray, settings: MixupSettings) -> Stretches:
    """Windows whose tags are the same."""
    windows = subsequence(tags, lengths, settings)
    firsts = batching.starts_of(lengths)[windows.sentence] + windows.start
    patterns: dict[bytes, int] = {}
    spelled = (tags[first : first + size].tobytes() for first, size in zip(firsts, windows.length))
    groups = [patterns.setdefault(pattern, len(patterns)) for pattern in spelled]
    return windows._replace(group=np.array(groups, np.int64))


def mention(tags: np.ndarray, lengths: np.ndarray, settings: MixupSettings) -> Stretches:
    """Spans of one type, of which one replaces the other."""
    firsts, ends, kinds = tags_lib.runs(tags)
    sentence = np.repeat(np.arange(len(lengths)), lengths)[firsts]
    start = firsts - batching.starts_of(lengths)[sentence]
    return Stretches(sentence, start, ends - firsts, kinds, replaces=True)


def span(tags: np.ndarray, lengths: np.ndarray, settings: MixupSettings) -> Stretches:
    """Spans of equal length and any types. B meets B and I meets I, so only types are blended."""
    mentions = mention(tags, lengths, settings)
    return mentions._replace(group=mentions.length, replaces=False)


MIXUPS: dict[str, Mixup] = {
    mixup.__name__: mixup for mixup in (whole, subsequence, label_constrained, mention, span)
}


def dense(
    stretches: Stretches, tags: np.ndarray, lengths: np.ndarray, settings: MixupSettings
) -> Stretches:
    """The pairing function: keeps the stretches in which a share `density` of the tags is not O.

    In a corpus of few spans the share is lowered until `min_admitted` of the sentences have such a
    stretch, but never to admit one that is all O.
    """
    if settings.density == 0 or not len(stretches.sentence):
        return stretches
    inside = np.append(0, np.cumsum(tags > 0))
    firsts = batching.starts_of(lengths)[stretches.sentence] + stretches.start
    shares = (inside[firsts + stretches.length] - inside[firsts]) / stretches.length
    needed = settings.density
    if settings.min_admitted:
        best = np.zeros(len(lengths))
        np.maximum.at(best, stretches.sentence, shares)
        needed = min(needed, np.quantile(best, 1 - settings.min_admitted, method="lower"))
    return stretches.take((shares >= needed) & (shares > 0))


class Partners:
    """Draws pairs: a stretch that has a partner, then one of its partners, both uniformly."""

    def __init__(self, stretches: Stretches) -> None:
        self.stretches = stretches = stretches.take(
            np.lexsort((stretches.sentence, stretches.group))
        )
        sizes = np.unique([stretches.group, stretches.length], axis=1)[0]
        if not stretches.replaces and (np.diff(sizes) == 0).any():
            raise InputError(
                "the mixup puts stretches of unequal length in one group, and they cannot be "
                "blended word by word; group them by length too, or give replaces=True"
            )
        self._group = _runs(stretches.group)
        self._own = _runs(stretches.group, stretches.sentence)
        self._hosts = np.flatnonzero(self._group[1] > self._own[1])

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Stretches, Stretches]:
        """`count` pairs, or none if no stretch has a partner."""
        hosts = rng.choice(self._hosts, count if len(self._hosts) else 0)
        (first, size), (own_first, own_size) = self._group[:, hosts], self._own[:, hosts]
        donors = first + rng.integers(size - own_size)
        donors += own_size * (donors >= own_first)  # Steps over the host's own sentence.
        return self.stretches.take(hosts), self.stretches.take(donors)


def _runs(*columns: np.ndarray) -> np.ndarray:
    """`[2, rows]`: the first row and the size of the run of equal sorted rows that each is in."""
    _, firsts, run, sizes = np.unique(
        np.stack(columns, 1), axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    return np.stack([firsts, sizes])[:, run.ravel()]
