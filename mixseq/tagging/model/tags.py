"""The BIO tags of a set of labels, and the chain of tags that this scheme allows.

Tag 0 is O; tags 2k + 1 and 2k + 2 are B and I of label k. Given a score for each word and tag, a
valid tagging has a probability in proportion to the exponential of its total score.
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


def allowed(count: int) -> np.ndarray:
    """`[count, count]`: 1 where the column's tag may follow the row's. A sentence follows an O."""
    before, tag = np.ogrid[:count, :count]
    is_inside = (tag > 0) & (tag % 2 == 0)
    return (~is_inside | (before == tag) | (before == tag - 1)).astype(np.float32)


def marginals(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`[words, tags]`: the probability of each tag, over all valid taggings (Rabiner 1989)."""
    steps, columns = allowed(scores.shape[1]).astype(np.float64), _columns(lengths)
    odds = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -80), dtype=np.float64)
    forward, backward = np.zeros_like(odds), np.ones_like(odds)
    for position, words in enumerate(columns):
        reached = forward[words - 1] @ steps if position else steps[0]
        forward[words] = _shares(reached * odds[words])
    for words in reversed(columns[1:]):
        backward[words - 1] = _shares((backward[words] * odds[words]) @ steps.T)
    return _shares(forward * backward)


def runs(tags: np.ndarray) -> np.ndarray:
    """`[3, spans]`: the first word, the end and the B tag of each span of a valid tagging."""
    firsts = np.flatnonzero(tags % 2 == 1)
    breaks = np.append(np.flatnonzero((tags == 0) | (tags % 2 == 1)), len(tags))
    return np.stack([firsts, breaks[np.searchsorted(breaks, firsts, side="right")], tags[firsts]])


def probabilities(spans: np.ndarray, marginals: np.ndarray) -> np.ndarray:
    """`[spans]`: the probability of each of some `runs`, with just those ends and that type.

    In a chain this is P(B) at its first word, times P(I | in a span of the type) at each further
    word, times one less that chance at the word after.
    """
    first, end, tag = spans
    padded = np.pad(marginals, [(0, 1), (0, 0)])
    words, begins = batching.ranges(first, end - first), np.repeat(tag, end - first)
    goes_on = padded[words + 1, begins + 1] / (padded[words, begins] + padded[words, begins + 1])
    is_last = words + 1 == np.repeat(end, end - first)
    chances = np.where(is_last, 1 - goes_on, goes_on).clip(0, 1)
    return padded[first, tag] * np.multiply.reduceat(chances, batching.starts_of(end - first))


def viterbi(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`[words]`: the likeliest valid tags. A step is linear in the tags, as O and B follow any."""
    columns = _columns(lengths)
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


def _columns(lengths: np.ndarray) -> list[np.ndarray]:
    """For each position, the words there, so that sentences end to end can advance together."""
    order = np.argsort(-lengths, kind="stable")
    starts = batching.starts_of(lengths)[order]
    running = np.searchsorted(-lengths[order], -np.arange(lengths.max(initial=0)))
    return [starts[:count] + position for position, count in enumerate(running)]


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(1, keepdims=True)
