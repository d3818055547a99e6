"""What labels settle before any weight is fitted: a tagger's types, cuts and encoder."""

import dataclasses
from collections.abc import Sequence

from mixseq.tagging.model import cuts
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.settings import TaggerSettings
from mixseq.tagging.tagger import Tagger
from slotmix import formats, value_types
from slotmix.conversations import PREVIOUS_TURN
from slotmix.errors import InputError
from slotmix.sentence import Sentence

_ARCHITECTURE = ("encoder", "layers", "train_layers", "recase", "head_width")


def prepare(
    labelled: Sequence[Sentence], settings: TaggerSettings, init: Tagger | None = None
) -> tuple[Tagger, list[Sentence]]:
    """The tagger that training starts from, and the labelled sentences as it reads them.

    It has the architecture and weights of `init`, and its types unless the labels have only others.
    """
    if not (labelled := list(filter(len, labelled))):
        raise InputError("there are no labelled words to train on")
    labels, types = tags_lib.labels_of(labelled), value_types.infer(labelled)
    rules, context = cuts.learn(labelled), any(s.meta.get(PREVIOUS_TURN) for s in labelled)
    start = Tagger(settings.for_text(labelled), labels, {}, rules, types, context)
    if init:
        kept = () if labels and {*labels}.isdisjoint(init.labels) else init.labels
        start = dataclasses.replace(
            init.with_labels({*labels, *kept}),
            settings=settings.replace(**{n: getattr(init.settings, n) for n in _ARCHITECTURE}),
            cuts=tuple(sorted({*rules, *init.cuts})),
            types={**{label: init.types[label] for label in kept if label in init.types}, **types},
            reads_context=context or init.reads_context,
        )
    start.reader.encoder.check_reads([sentence.words for sentence in labelled])
    return start, formats.split_long(map(start.cut, labelled))
