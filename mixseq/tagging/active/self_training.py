"""Self-training from labels and from induced slots, which may be named and cut quite otherwise.

Two teachers read the induced slots beside the encoder's states, and so learn from the labels alone
what each slot stands for. They label a sample of the pool, and an ordinary tagger learns from that.
"""

import collections
from collections.abc import Callable, Sequence

import numpy as np

from mixseq.tagging import training
from mixseq.tagging.active.slot_features import SlotReader
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.model.states import SENTENCES_AT_ONCE, Reader
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.tagger import Tagger
from slotmix import spans
from slotmix.run import Run
from slotmix.runtime import batching
from slotmix.sentence import Sentence

# Gives sentences back in order, with spans.
Predict = Callable[[list[Sentence]], Sequence[Sentence]]

_REPEATS = 3  # Of a person's sentence among the teachers', whose labels are worse.
_VOTE = 0.4  # The weight of a word's other places, beside the teachers' belief at its own.
_SPAN_COST = 2.0  # In log probability. A head that tags word by word cuts long values to pieces.


def fit(
    labelled: Sequence[Sentence],
    their_slots: Sequence[Sentence],
    pool: Sequence[Sentence],
    settings: ActiveSettings,
    run: Run,
    stage: str,
) -> training.Fitted:
    """`their_slots` is the labelled sentences, and `pool` a random sample, under induced slots."""
    known = {tuple(sentence.words) for sentence in labelled}
    sample = [s for s in pool[: settings.max_scored] if tuple(s.words) not in known]
    head = settings.replace(train_layers=0, mix_space="states", discriminator=None)
    reader = SlotReader(head, [*their_slots, *pool])
    first = head.replace(dropout=min(1.4 * head.dropout, 0.9))
    second = first.replace(mixup="mention", seed=first.seed ^ 1)
    teachers = [training.fit(labelled, own, reader=reader).tagger for own in (first, second)]
    taught = _pseudo_labels(teachers, reader, sample, run)
    taught = _with_unmet_slots(taught, sample, labelled, their_slots)

    # As many mixes as the labelled sentences would have had.
    share = len(labelled) * _REPEATS / (len(labelled) * _REPEATS + len(taught))
    student = settings.replace(mix_rate=settings.mix_rate * share)
    tagger, about = training.fit([*labelled] * _REPEATS + taught, student, run=run, stage=stage)
    return training.Fitted(tagger, {**about, "slots_by_label": match(labelled, their_slots)})


def match(labelled: Sequence[Sentence], their_slots: Sequence[Sentence]) -> dict[str, list[str]]:
    """For a report: the slots under each label that most of their words have."""
    counts = collections.Counter(
        (slot[2:], tag[2:])
        for truth, guess in zip(labelled, their_slots)
        for tag, slot in zip(truth.tags, guess.tags)
    )
    names = {slot: label for (slot, label), _ in reversed(counts.most_common()) if slot}
    return {
        label: sorted(slot for slot in names if names[slot] == label)
        for label in sorted(set(names.values()) - {""})
    }


def _pseudo_labels(
    teachers: Sequence[Tagger], reader: Reader, sentences: Sequence[Sentence], run: Run
) -> list[Sentence]:
    """The sentences under the tags that the teachers agree on."""
    parts = []
    for first in run.each(range(0, len(sentences), SENTENCES_AT_ONCE)):
        states = reader([s.words for s in sentences[first : first + SENTENCES_AT_ONCE]])
        parts.append(np.mean([teacher.beliefs(states).log_probs for teacher in teachers], 0))
    if not parts:
        return []
    scores, lengths = np.concatenate(parts), np.array(list(map(len, sentences)))
    words = [word.casefold() for sentence in sentences for word in sentence.words]
    scores += _VOTE * _votes(scores, words)
    scores[:, 1::2] -= _SPAN_COST
    names = tags_lib.names(teachers[0].labels)
    tags = batching.split(np.array(names, object)[tags_lib.viterbi(scores, lengths)], lengths)
    return [s.with_spans(spans.from_tags(list(own))) for s, own in zip(sentences, tags)]


def _votes(scores: np.ndarray, words: Sequence[str]) -> np.ndarray:
    """`[words, tags]`: the log of how much likelier than usual a tag is at a word's other places.

    Two places of usual tags are added to each word's, and no vote rules a tag out.
    """
    chances = np.exp(scores.astype(np.float64))
    chances /= chances.sum(1, keepdims=True)
    usual, kinds = chances.mean(0), np.unique(np.array(words, object), return_inverse=True)[1]
    totals = np.zeros((kinds.max() + 1, len(usual)))
    np.add.at(totals, kinds, chances)
    others = totals[kinds] - chances + 2 * usual
    return np.log(0.3 + 0.7 * others / others.sum(1, keepdims=True) / usual)


def _with_unmet_slots(
    taught: list[Sentence],
    induced: Sequence[Sentence],
    labelled: Sequence[Sentence],
    their_slots: Sequence[Sentence],
) -> list[Sentence]:
    """For a person who labels with the slots' own names, keeps those that they have not yet met."""
    slots, labels = set(tags_lib.labels_of(induced)), set(tags_lib.labels_of(labelled))
    if 2 * len(labels & slots) <= len(labels):
        return taught
    unmet = slots - labels - set(tags_lib.labels_of(their_slots))

    def merged(ours: Sentence, theirs: Sentence) -> Sentence:
        added = [span for span in theirs.spans or () if span.label in unmet]
        covered = {word for span in added for word in range(*span[:2])}
        kept = [span for span in ours.spans or () if covered.isdisjoint(range(*span[:2]))]
        return ours.with_spans(sorted(kept + added))

    return list(map(merged, taught, induced))
