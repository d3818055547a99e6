"""A person labels whole records; a tagger learns from, and tags, the sentences of a long one."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from slotmix import formats, spans
from slotmix.sentence import Sentence

# Gives sentences back in order, with spans.
Predict = Callable[[list[Sentence]], Sequence[Sentence]]

_LONGEST_SENTENCE = 128  # In tokens. A shorter record is kept whole, whatever full stops it has.


def parts(records: Iterable[Sentence]) -> list[Sentence]:
    split = (formats.split_document(r) if len(r) > _LONGEST_SENTENCE else [r] for r in records)
    return list(itertools.chain.from_iterable(split))


def tagged(predict: Predict, records: Sequence[Sentence]) -> list[Sentence]:
    """The records, in their own offsets, with the spans that `predict` finds in their parts."""
    tags = (tag for part in predict(parts(records)) for tag in part.tags)
    return [r.with_spans(spans.from_tags(list(itertools.islice(tags, len(r))))) for r in records]
