"""Chooses a batch: by the policy once there is a tagger, and until then by the encoder."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mixseq.tagging import fitting, policies, preparation
from mixseq.tagging.model.beliefs import Beliefs
from mixseq.tagging.model.states import Reader
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.tagger import Tagger
from slotmix import hosts
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import batching
from slotmix.sentence import Sentence
from slotmix.settings import pick

_ENCODED_WORDS = 25_000  # For a first batch by states. They take 25 kB each.
_TARGETS, _WIDTH = 3000, 384  # The words to be represented, and the size of a word's projection.
_NOT_IN_SPAN = 0.3  # How much a word outside the suggested spans counts.


def by_policy(
    candidates: Sequence[Sentence],
    tagger: Tagger,
    labelled: Sequence[Sentence],
    settings: ActiveSettings,
    rng: np.random.Generator,
    run: Run,
) -> Iterable[int]:
    """The indices of the candidates, best first."""
    candidates = list(map(tagger.cut, candidates))

    def beliefs(model: Tagger) -> Beliefs:
        return Beliefs.join(list(run.each(model.weigh(candidates, run.progress))))

    def member(number: int) -> Tagger:
        """The first is the tagger. The others differ in their seed, and keep no checkpoints."""
        seed = int(np.random.default_rng([settings.seed, number]).integers(2**31))
        start, real = preparation.prepare(labelled, tagger.settings.replace(seed=seed))
        return (
            fitting.fit(dataclasses.replace(start, cuts=tagger.cuts), real).tagger
            if number
            else tagger
        )

    def votes() -> np.ndarray:
        return np.stack([beliefs(member(n)).tags for n in run.each(range(settings.committee_size))])

    lengths = np.array([len(sentence) for sentence in candidates])
    known = policies.Candidates(lengths, functools.cache(lambda: beliefs(tagger)), votes)
    return pick(policies.POLICIES, settings.policy)(known, rng)


def by_states(
    sample: Sequence[Sentence], settings: ActiveSettings, rng: np.random.Generator, run: Run
) -> Iterable[int]:
    """Orders a random sample, which may have suggested spans: first, those that stand for most."""
    ends = np.cumsum(list(map(len, sample)))
    encoded = sample[: max(1, int((ends <= _ENCODED_WORDS).sum()))]
    reader = Reader(settings.replace(train_layers=0), context=True)
    reader.encoder.check_reads([sentence.words for sentence in encoded])
    yield from representing(encoded, reader(encoded, run).values, rng)
    yield from range(len(encoded), len(sample))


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
    lengths, count = np.array(list(map(len, sentences))), min(_TARGETS, len(weights))
    weights /= np.repeat(lengths, lengths)  # Or short sentences, such as headings, are passed over.
    targets = rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
    cosines = vectors @ vectors[targets].T
    cosines[targets, np.arange(count)] = 0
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
