"""A tagger from a person's labels and induced slots, which may be named and cut quite otherwise.

A teacher reads the induced slots beside the encoder's states, and so learns from the labels alone
what each slot stands for. It labels a sample of the pool, and an ordinary tagger learns from that.
"""

import collections
from collections.abc import Iterator, Sequence

from mixseq.tagging import tags as tags_lib
from mixseq.tagging import training
from mixseq.tagging.annotation.hints import HintedReader
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.states import SENTENCES_AT_ONCE, OutOfTime, Reader
from mixseq.tagging.tagger import Tagger
from slotmix import batching, spans
from slotmix.run import Run
from slotmix.sentence import Sentence

_REPEATS = 3  # Of a person's sentence among the teacher's, whose labels are worse.


def fit(
    labelled: Sequence[Sentence],
    their_slots: Sequence[Sentence],
    pool: Sequence[Sentence],
    settings: ActiveSettings,
    run: Run,
) -> training.Fitted:
    """`their_slots` is the labelled sentences, and `pool` a random sample, under induced slots."""
    known = {tuple(sentence.words) for sentence in labelled}
    sample = [s for s in pool[: settings.max_scored] if tuple(s.words) not in known]
    head = settings.replace(train_layers=0, mix_space="states", discriminator=None)
    reader = HintedReader(head, [*their_slots, *pool])
    teacher = training.fit(labelled, head, reader=reader).tagger
    try:
        taught = list(_taught(teacher, reader, sample, run))
    except OutOfTime:
        run.cut_short = True
        return training.fit(labelled, head)
    taught = _with_unmet_slots(taught, sample, labelled, their_slots)

    # As many mixes as the labelled sentences would have had, and twice the steps for all the rest.
    share = len(labelled) * _REPEATS / (len(labelled) * _REPEATS + len(taught))
    longer = settings.replace(
        mix_rate=settings.mix_rate * share, steps=settings.steps and 2 * settings.steps
    )
    tagger, about = training.fit([*labelled] * _REPEATS + taught, longer, run=run)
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


def _taught(
    teacher: Tagger, reader: Reader, sentences: Sequence[Sentence], run: Run
) -> Iterator[Sentence]:
    names = tags_lib.names(teacher.labels)
    for first in range(0, len(sentences), SENTENCES_AT_ONCE):
        if run.out_of_time:
            raise OutOfTime
        part = sentences[first : first + SENTENCES_AT_ONCE]
        beliefs = teacher.beliefs(reader([sentence.words for sentence in part]))
        for sentence, tags in zip(part, batching.split(beliefs.tags, beliefs.lengths)):
            yield sentence.with_spans(spans.from_tags([names[tag] for tag in tags]))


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
        kept = [
            a for a in ours.spans or () if all(a.end <= b.start or b.end <= a.start for b in added)
        ]
        return ours.with_spans(sorted(kept + added))

    return list(map(merged, taught, induced))
