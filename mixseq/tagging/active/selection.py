"""Chooses a batch: by the policy once there is a tagger, and until then to cover the pool."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from mixseq.tagging import policies, time_limit, training
from mixseq.tagging.active import coverage
from mixseq.tagging.active.slot_features import SlotReader
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.tagger import Beliefs, Tagger
from slotmix import hosts
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.sentence import Sentence
from slotmix.settings import pick

_ENCODED_WORDS = 25_000  # For a first batch by states. They take 25 kB each.


def by_policy(
    candidates: Sequence[Sentence],
    tagger: Tagger,
    labelled: Sequence[Sentence],
    settings: ActiveSettings,
    rng: np.random.Generator,
    run: Run,
) -> Iterable[int]:
    """The indices of the candidates, best first."""

    def beliefs(member: Tagger) -> Beliefs:
        return Beliefs.join(list(time_limit.checked(member.weigh(candidates, run.progress), run)))

    def votes() -> np.ndarray:
        """The other members differ from the tagger in their seed, and keep no checkpoints."""
        tags = [beliefs(tagger).tags]
        for member in range(1, settings.committee_size):
            time_limit.check(run)
            seed = int(np.random.default_rng([settings.seed, member]).integers(2**31))
            tags.append(beliefs(training.fit(labelled, settings.replace(seed=seed)).tagger).tags)
        return np.stack(tags)

    time_limit.check(run)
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
    yield from coverage.representing(sample, states.values, rng)
    yield from range(len(sample), len(induced))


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
