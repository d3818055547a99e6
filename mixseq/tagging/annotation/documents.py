"""A person labels whole records; a tagger learns from, and tags, the sentences of a long one."""

import itertools
from collections.abc import Callable, Sequence

from slotmix import formats, spans
from slotmix.sentence import Sentence

# Gives sentences back in order, with spans.
Predict = Callable[[list[Sentence]], Sequence[Sentence]]


def tagged(predict: Predict, records: Sequence[Sentence]) -> list[Sentence]:
    """The records, in their own offsets, with the spans that `predict` finds in their parts."""
    tags = (tag for part in predict(formats.split_long(records)) for tag in part.tags)
    return [r.with_spans(spans.from_tags(list(itertools.islice(tags, len(r))))) for r in records]
