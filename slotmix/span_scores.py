"""Precision, recall and F1 of labelled spans, as conlleval counts them, in percent."""

import collections
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from slotmix import comparison
from slotmix.errors import InputError
from slotmix.sentence import Sentence


def score(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, Any]:
    """Micro-averaged scores, the mean F1 of the gold types, and the scores of each type.

    A span is right if its type and both its ends are. A gold sentence with no labels is left out.
    """
    counts: dict[str, list[int]] = collections.defaultdict(lambda: [0, 0, 0])
    for groups in _matches(gold, predicted):
        for column, group in enumerate(groups):
            for *_, label in group:
                counts[label][column] += 1
    by_type = {label: _scores(*counts[label]) for label in sorted(counts)}
    f1s = [scores["f1"] for scores in by_type.values() if scores["gold"]]
    return {
        **_scores(*(sum(row[column] for row in counts.values()) for column in range(3))),
        "macro_f1": round(sum(f1s) / max(len(f1s), 1), 2),
        "by_type": by_type,
    }


def counts(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
    """`[sentences, 3]`: how many spans are gold, were found, and are right."""
    return np.array([list(map(len, groups)) for groups in _matches(gold, predicted)])


def compare(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> dict[str, Any]:
    """How far our runs lead theirs in F1, from the `counts` of each. See `comparison.lead`."""
    lead = comparison.lead(ours, theirs, lambda n: 200 * n[2] / max(n[0] + n[1], 1))
    return {"f1_difference": lead.pop("difference"), **lead}


def check_same_text(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> None:
    """Refuses predictions that are for other sentences, or that hold no labels."""
    for number, (truth, guess) in enumerate(zip(gold, predicted), 1):
        where = guess.origin or f"sentence {number}"
        if "".join("".join(truth.words).split()) != "".join("".join(guess.words).split()):
            raise InputError(
                f"{where}: {guess.text!r:.50} is not the gold text "
                f"{truth.text!r:.50}; give the same sentences in the same order"
            )
        if guess.spans is None and truth.spans is not None:
            raise InputError(f"{where}: has no labels to score; give the output of `predict`")
    if len(gold) != len(predicted):
        raise InputError(f"{len(gold)} gold sentences but {len(predicted)} predicted ones")


def _scores(gold: int, found: int, right: int) -> dict[str, Any]:
    return {
        "precision": round(100 * right / max(found, 1), 2),
        "recall": round(100 * right / max(gold, 1), 2),
        "f1": round(200 * right / max(gold + found, 1), 2),
        "gold": gold,
        "found": found,
        "right": right,
    }


_Marks = set[tuple[int, int, str]]


def _matches(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Iterator[list[_Marks]]:
    """For each sentence: the gold spans, those found, and those that are both."""
    check_same_text(gold, predicted)
    if all(sentence.spans is None for sentence in gold):
        raise InputError("no gold sentence has labels")
    for truth, guess in zip(gold, predicted):
        if truth.spans is not None:
            wanted, found = marks(truth), marks(guess)
            yield [wanted, found, wanted & found]


def marks(sentence: Sentence) -> _Marks:
    """Spans by characters other than spaces, so that two tokenisations can be compared."""
    ends = np.cumsum([0, *(len("".join(word.split())) or 1 for word in sentence.words)]).tolist()
    return {(ends[start], ends[end], label) for start, end, label in sentence.spans or ()}
