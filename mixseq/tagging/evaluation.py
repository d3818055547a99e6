"""Scores a tagger on held-out sentences, and sorts its errors."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mixseq.tagging.active.store import key
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.tagger import Tagger
from slotmix import conversations, privacy, span_scores
from slotmix.errors import note
from slotmix.formats import offsets
from slotmix.run import Row
from slotmix.sentence import Sentence

KINDS = ("wrong type", "wrong edges", "wrong type and edges", "missed", "spurious")
_BANDS = (0, 0.5, 0.7, 0.85, 0.95, 1)


class Scored(NamedTuple):
    """JSON values, and the sentences of the split that gives `f1`, as they are and as tagged."""

    figures: Row
    gold: Sequence[Sentence] = ()
    predicted: Sequence[Sentence] = ()


UNSCORED = Scored({"f1": None, "scored_on": None})


class HeldOut:
    """The splits that were given, checked before any long work. `keys` are of their texts."""

    def __init__(
        self, dev: Sequence[Sentence], test: Sequence[Sentence], speaker: str | None
    ) -> None:
        self._splits, self.keys = {}, set[str]()
        for name, split in {"dev": dev, "test": test}.items():
            if split:
                turns = conversations.in_context(split, speaker)
                tags_lib.require_labels(own := [t for t in turns if t is not None], name)
                self._splits[name] = privacy.without_unused(
                    sentence.with_spans(None) if turn is None else turn
                    for sentence, turn in zip(split, turns)
                )
                self.keys |= set(map(key, own))

    def score(self, tagger: Tagger, labelled: Sequence[Sentence], progress: bool) -> Scored:
        """The scores of each split, and as `f1` that of test, or else of dev."""
        scored, seen = UNSCORED, set(map(key, labelled))
        for name, gold in self._splits.items():
            pairs = zip(gold, tagger.predict(gold, progress))  # Others' turns have no labels.
            found = [own.with_spans(()) if truth.spans is None else own for truth, own in pairs]
            own = span_scores.score(gold, found) | _overlap(name, gold, found, seen)
            own |= {"errors": count_errors(gold, found), "reliability": reliability(gold, found)}
            figures = {**scored.figures, "f1": own["f1"], "scored_on": name, name: own}
            scored = Scored(figures, gold, found)
        return scored


def _overlap(name: str, gold: Sequence[Sentence], found: Sequence[Sentence], seen: set[str]) -> Row:
    pairs = [pair for pair in zip(gold, found) if pair[0].spans is not None]
    unseen = [pair for pair in pairs if key(pair[0]) not in seen]
    if not (count := len(pairs) - len(unseen)):
        return {"overlap": 0}
    f1 = span_scores.score(*map(list, zip(*unseen)))["f1"] if unseen else None
    rest = f"on the others F1 is {f1:.1f}" if unseen else "its F1 says nothing of new text"
    note(f"{count:,} of the {len(pairs):,} {name} sentences were also trained on; {rest}")
    return {"overlap": count, "unseen_f1": f1}


def errors(gold: Sentence, found: Sentence) -> Iterator[tuple[str, str | None, str | None]]:
    """The kind of each error, with the true and the found type. A near miss is one error."""
    wanted, given = _marks(gold), _marks(found)
    spare = sorted(given - wanted)
    for start, end, label in sorted(wanted - given):
        if near := [mark for mark in spare if mark[0] < end and start < mark[1]]:
            spare.remove(mark := max(near, key=lambda m: min(m[1], end) - max(m[0], start)))
            yield KINDS[(mark[2] != label) + 2 * (mark[:2] != (start, end)) - 1], label, mark[2]
        else:
            yield "missed", label, None
    yield from (("spurious", None, label) for *_, label in spare)


def count_errors(gold: Sequence[Sentence], found: Sequence[Sentence]) -> Row:
    """How many there are of each kind, and which types are taken for which, commonest first."""
    made = [error for a, b in zip(gold, found) if a.spans is not None for error in errors(a, b)]
    kinds = collections.Counter(kind for kind, *_ in made)
    confused = collections.Counter((a, b) for _, a, b in made if a and b and a != b)
    confusions = [{"gold": a, "found": b, "count": n} for (a, b), n in confused.most_common()]
    return {"kinds": {kind: kinds[kind] for kind in KINDS}, "confusions": confusions}


def reliability(gold: Sequence[Sentence], found: Sequence[Sentence]) -> list[Row]:
    """For each band of scores: its spans, their mean score, and the share of them that is right."""
    spans = [
        (span.score, mark in wanted)
        for truth, guess in zip(gold, found)
        if truth.spans is not None and (wanted := _marks(truth)) is not None
        for span, mark in zip(guess.spans or (), offsets.marks_of(guess))
    ]
    scores, right = np.array(spans, float).reshape(-1, 2).T
    bands = np.digitize(scores, _BANDS[1:-1])
    return [
        {"from": _BANDS[band], "to": _BANDS[band + 1], "spans": int(np.sum(bands == band))}
        | {"score": round(scores[bands == band].mean(), 3)}
        | {"right": round(right[bands == band].mean(), 3)}
        for band in np.unique(bands)
    ]


def _marks(sentence: Sentence) -> set[offsets.Mark]:
    return set(offsets.marks_of(sentence))
