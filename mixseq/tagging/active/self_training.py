"""Self-training: teachers learn from the labels and tag the pool, and a student learns from both.

The teachers are the taggers of cross-validation. Given induced slots, which may be named and cut
quite otherwise, they read those too, and so learn from the labels what each slot stands for.
"""

import dataclasses
from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np

from mixseq.tagging import cross_validation, fitting
from mixseq.tagging.active import slot_features
from mixseq.tagging.active.slot_features import Predict, SlotReader
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.model.beliefs import Beliefs
from mixseq.tagging.model.states import SENTENCES_AT_ONCE, Reader
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.tagger import Tagger
from slotmix import formats, spans
from slotmix.run import Run
from slotmix.runtime import batching
from slotmix.sentence import Sentence

_TAUGHT_WORDS, _CHECKED_WORDS = 30_000, 6000  # Of the pool, to learn from and to calibrate on.
_REPEATS = 3  # Of a person's sentence among the teachers', whose labels are worse.


def fit(
    start: Tagger,
    real: list[Sentence],
    typical: int,
    pool: Sequence[Sentence],
    slots: Predict | None,
    settings: ActiveSettings,
    run: Run,
    stage: str,
) -> fitting.Fitted:
    """A calibrated tagger, with its `estimated_f1` on the `pool`, which is a random sample.

    `start` and `real` are from `preparation`, and `typical` is for `cross_validation.validate`.
    """
    first, known = reserved(pool, settings), {tuple(sentence.words) for sentence in real}
    checked = _unlabelled(start, pool[:first], known, _CHECKED_WORDS)
    unlabelled = _unlabelled(start, pool[first:][: settings.max_scored], known, _TAUGHT_WORDS)
    teaching = settings.self_training and unlabelled and 0 < settings.folds <= len(real)
    reader, kept, about = start.reader, [s.with_spans(()) for s in unlabelled], dict[str, Any]()
    if teaching and slots and not reader.layers.trained:
        reader = SlotReader(start, slots([*real, *unlabelled, *checked]))
        kept = slot_features.unmet(slots(unlabelled), real, slots(real))
        start = start.with_labels({*start.labels, *tags_lib.labels_of(kept)})
        about["slots_by_label"] = slot_features.match(real, slots(real))
    teacher = start.replace(mix_space="states", discriminator=None) if teaching else start
    teachers, calibration, f1 = cross_validation.validate(
        teacher, real, run, stage, reader, typical
    )

    if teaching:
        taught = _pseudo_labels(
            _agreed(teachers, reader, unlabelled, run), unlabelled, start.labels
        )
        tagger, own = _student(start, real, list(map(_overlaid, taught, kept)), run, stage)
    else:
        tagger, own = fitting.fit(start, real, unlabelled, run=run, stage=stage)
    run.leave_if_cut_short()
    if teachers:
        checked = checked or unlabelled or real
        beliefs = _agreed([tagger], start.reader, checked, run)
        if teaching:
            theirs = _agreed(teachers, reader, checked, run)
            calibration = cross_validation.passed_on(calibration, theirs, beliefs)
        about["estimated_f1"] = round(calibration.expected_f1(beliefs.odds(beliefs.spans)), 1)
    tagger = dataclasses.replace(tagger, settings=start.settings, calibration=calibration)
    return fitting.Fitted(tagger, {**own, **about, "cross_validated_f1": f1})


def _student(
    start: Tagger, real: list[Sentence], taught: list[Sentence], run: Run, stage: str
) -> fitting.Fitted:
    """It has the mixes and the steps of the labelled sentences, and two passes over the rest."""
    settings, text = start.settings, real * _REPEATS + taught
    steps = fitting.steps_for(sum(map(len, real)), settings)
    steps += 0 if settings.steps else 2 * sum(map(len, taught)) // settings.batch_size
    rate = settings.mix_rate * len(real) * _REPEATS / len(text)
    return fitting.fit(start.replace(steps=steps, mix_rate=rate), text, run=run, stage=stage)


def reserved(pool: Sequence[Sentence], settings: ActiveSettings) -> int:
    """How many of the pool's first sentences are kept for the estimate, and asked for only last.

    Batches take the hard sentences out of the rest, on which the tagger would look too good.
    """
    words = np.cumsum([len(sentence) for sentence in pool[: len(pool) // 8]])
    return int(np.sum(words <= _CHECKED_WORDS)) if settings.folds else 0


def _unlabelled(
    tagger: Tagger, records: Iterable[Sentence], known: Container[tuple[str, ...]], words: int
) -> list[Sentence]:
    """The first sentences that are not `known`, up to so many words, as the tagger reads them."""
    sentences: list[Sentence] = []
    for sentence in (part for r in records for part in formats.split_long([tagger.cut(r)])):
        if words <= 0:
            break
        if tuple(sentence.words) not in known:
            sentences.append(sentence)
            words -= len(sentence)
    return sentences


def _agreed(
    taggers: Sequence[Tagger], reader: Reader, sentences: Sequence[Sentence], run: Run
) -> Beliefs:
    """The beliefs under the mean of the taggers' scores."""
    parts = []
    for first in run.each(range(0, len(sentences), SENTENCES_AT_ONCE)):
        states = reader(sentences[first : first + SENTENCES_AT_ONCE])
        each = [tagger.beliefs(states) for tagger in taggers]
        parts.append(dataclasses.replace(each[0], scores=np.mean([b.scores for b in each], 0)))
    return Beliefs.join(parts)


def _pseudo_labels(
    beliefs: Beliefs, sentences: Sequence[Sentence], labels: Sequence[str]
) -> list[Sentence]:
    """The sentences under the best tags, once each word has heard from its other places."""
    words = [word.casefold() for sentence in sentences for word in sentence.words]
    types = (np.arange(beliefs.scores.shape[1]) + 1) // 2
    votes = _votes(beliefs.probs @ np.eye(len(labels) + 1)[types], words)
    tags = tags_lib.viterbi(beliefs.scores + votes[:, types], beliefs.lengths)
    names = batching.split(np.array(tags_lib.names(labels), object)[tags], beliefs.lengths)
    return [s.with_spans(spans.from_tags(list(own))) for s, own in zip(sentences, names)]


def _votes(chances: np.ndarray, words: Sequence[str]) -> np.ndarray:
    """`[words, types]`: the log of how much likelier than usual a type is at a word's other places.

    Two places of the usual types are added to each word's, and no vote rules a type out.
    """
    usual, kinds = (
        chances.mean(0) + 1e-9,
        np.unique(np.array(words, object), return_inverse=True)[1],
    )
    totals = np.zeros((kinds.max() + 1, len(usual)))
    np.add.at(totals, kinds, chances)
    others = totals[kinds] - chances + 2 * usual
    return np.log(0.3 + 0.7 * others / others.sum(1, keepdims=True) / usual)


def _overlaid(under: Sentence, over: Sentence) -> Sentence:
    covered = {word for span in over.spans or () for word in range(*span[:2])}
    kept = [span for span in under.spans or () if covered.isdisjoint(range(*span[:2]))]
    return under.with_spans(sorted([*kept, *(over.spans or ())]))
