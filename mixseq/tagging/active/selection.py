"""Chooses a batch: by the policy once there is a tagger, and until then to cover the pool."""

import collections
import functools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mixseq.tagging import policies, training
from mixseq.tagging.active.slot_features import SlotReader
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.tagger import Beliefs, Tagger
from slotmix import hosts
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import batching
from slotmix.sentence import Sentence
from slotmix.settings import pick

_ENCODED_WORDS = 25_000  # For a first batch by states. They take 25 kB each.
_LOOKS = 300  # Candidates weighed for each place in the batch.
_TARGETS, _WIDTH = 3000, 384  # The words to be represented, and the size of a word's projection.
_NOT_IN_SPAN = 0.3  # How much a word outside the slots counts.


def by_policy(
    candidates: Sequence[Sentence],
    tagger: Tagger,
    labelled: Sequence[Sentence],
    settings: ActiveSettings,
    rng: np.random.Generator,
    run: Run,
) -> Iterable[int]:
    """The indices of the candidates, best first."""

    def beliefs(model: Tagger) -> Beliefs:
        return Beliefs.join(list(run.each(model.weigh(candidates, run.progress))))

    def member(number: int) -> Tagger:
        """The first is the tagger. The others differ in their seed, and keep no checkpoints."""
        seed = int(np.random.default_rng([settings.seed, number]).integers(2**31))
        return training.fit(labelled, settings.replace(seed=seed)).tagger if number else tagger

    def votes() -> np.ndarray:
        return np.stack([beliefs(member(n)).tags for n in run.each(range(settings.committee_size))])

    lengths = np.array([len(sentence) for sentence in candidates])
    known = policies.Candidates(lengths, functools.cache(lambda: beliefs(tagger)), votes)
    return pick(policies.POLICIES, settings.policy)(known, rng)


def by_slots(
    induced: Sequence[Sentence], settings: ActiveSettings, rng: np.random.Generator, run: Run
) -> Iterable[int]:
    """Orders a random sample under induced slots: first, those whose values stand for the most."""
    ends = np.cumsum(list(map(len, induced[: settings.max_scored])))
    sample = induced[: max(1, int((ends <= _ENCODED_WORDS).sum()))]
    states = SlotReader(settings, induced)([sentence.words for sentence in sample], run)
    yield from representing(sample, states.values, rng)
    yield from range(len(sample), len(induced))


def covering(sentences: Sequence[Sentence], rng: np.random.Generator) -> Iterator[int]:
    """Yields each index once, by stochastic greedy coverage of words. It needs no encoder.

    A word of n sentences is worth sqrt(n - 1), halved by each chosen sentence that has it. Next
    comes the sentence of the greatest worth over the root of its length, among a random few.
    """
    described = [dict.fromkeys(map(str.casefold, s.words)) for s in sentences]
    counts = collections.Counter(word for own in described for word in own)
    worth = {word: math.sqrt(count - 1) for word, count in counts.items()}

    def gain(index: int) -> float:
        total = sum(worth[word] for word in described[index])
        return total / math.sqrt(len(sentences[index]))

    left = list(range(len(sentences)))
    while left:
        places = rng.choice(len(left), min(_LOOKS, len(left)), replace=False).tolist()
        best = left.pop(max(places, key=lambda place: gain(left[place])))
        for word in described[best]:
            worth[word] /= 2
        yield best


def representing(
    sentences: Sequence[Sentence], states: np.ndarray, rng: np.random.Generator
) -> Iterator[int]:
    """Yields each index once, by greedy facility location on the words' `[words, width]` states.

    Next comes the sentence that most raises the sum, over a sample of words that favours those in
    spans, of the cosine to the nearest chosen word. A word is no neighbour of itself.
    """
    vectors = states.astype(np.float32)
    vectors -= vectors.mean(0)
    vectors /= vectors.std(0) + 1e-6
    vectors = vectors @ rng.standard_normal((vectors.shape[1], _WIDTH), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    weights = np.array([_NOT_IN_SPAN if tag == "O" else 1.0 for s in sentences for tag in s.tags])
    count = min(_TARGETS, len(weights))
    targets = rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
    cosines = vectors @ vectors[targets].T
    cosines[targets, np.arange(count)] = 0
    lengths = np.array(list(map(len, sentences)))
    gains = np.stack([own.max(0, initial=0) for own in batching.split(cosines, lengths)])

    taken = np.zeros(len(sentences), bool)
    for _ in sentences:
        best = int(np.where(taken, -1, gains.sum(1)).argmax())
        taken[best], gains = True, np.maximum(gains - gains[best], 0)
        yield best


def within_budget(
    candidates: Sequence[Sentence], order: Iterable[int], budget: int, unit: str
) -> list[Sentence]:
    """The first in `order`. A budget in words is exceeded only to have one sentence at least."""
    chosen = dict[int, None]()
    for index in map(int, order):
        if not 0 <= index < len(candidates) or index in chosen:
            raise InputError(f"the policy gave {index} twice, or it is not a candidate's index")
        budget -= len(candidates[index]) if unit == "words" else 1
        if budget >= 0 or not chosen:
            chosen[index] = None
        if budget <= 0:
            break
    return [candidates[index] for index in hosts.once(lambda: list(chosen))]
