"""The BIO tags of a set of labels, and decoding under that scheme's constraints.

Tag 0 is O; tags 2k + 1 and 2k + 2 are B and I of label k.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from slotmix.errors import InputError
from slotmix.runtime import batching
from slotmix.sentence import Sentence


def labels_of(sentences: Iterable[Sentence]) -> tuple[str, ...]:
    return tuple(sorted({span.label for sentence in sentences for span in sentence.spans or ()}))


def names(labels: Sequence[str]) -> list[str]:
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


def encode(sentences: Iterable[Sentence], labels: Sequence[str]) -> np.ndarray:
    """The tag of each word, the sentences end to end."""
    number = {name: index for index, name in enumerate(names(labels))}
    return np.array([number[tag] for sentence in sentences for tag in sentence.tags], np.int32)


def require_labels(sentences: Sequence[Sentence], role: str) -> None:
    """Refuses a sentence that has no labels, since it is not one that is all O."""
    for number, sentence in enumerate(sentences, 1):
        where = getattr(sentence, "origin", "") or f"{role} sentence {number}"
        if not isinstance(sentence, Sentence) or sentence.spans is None:
            raise InputError(f"{where}: has no labels; give Sentence.from_tokens(tokens, tags)")
        end = 0
        for span in sentence.spans:
            if not end <= span.start < span.end <= len(sentence):
                raise InputError(f"{where}: {span} overlaps another span or does not fit the text")
            end = span.end


def viterbi(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The tags of highest total score in which I-x follows only B-x or I-x.

    Takes `[words, tags]` for sentences end to end, and returns `[words]`. All sentences advance
    together, and a step is linear in the tags, since O and B may follow anything.
    """
    order = np.argsort(-lengths, kind="stable")
    starts = batching.starts_of(lengths)[order]
    running = np.searchsorted(-lengths[order], -np.arange(lengths.max(initial=0)))
    columns = [starts[:count] + position for position, count in enumerate(running)]

    best = scores.astype(np.float64)
    for position, words in enumerate(columns):
        if position == 0:
            best[words, 2::2] = -np.inf
            continue
        before = best[words - 1]
        gain = np.repeat(before.max(1, keepdims=True), scores.shape[1], 1)
        gain[:, 2::2] = np.maximum(before[:, 1::2], before[:, 2::2])
        best[words] += gain

    tags = best.argmax(1)  # Right wherever the next tag is not an I.
    for words in reversed(columns[1:]):
        inside = words[(tags[words] > 0) & (tags[words] % 2 == 0)]
        tag = tags[inside]
        tags[inside - 1] = tag - (best[inside - 1, tag - 1] >= best[inside - 1, tag])
    return tags
