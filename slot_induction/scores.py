"""Scores induced slots against gold ones, whatever they are named. All scores are in percent."""

import collections
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import optimize

from slotmix import span_scores
from slotmix.errors import InputError
from slotmix.sentence import Sentence

COMMON_SHARE, HIT_F1 = 0.01, 0.25

Place = tuple[int, int, int]  # A sentence, and a start and an end in it.


def evaluate(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], order: Sequence[str] | None = None
) -> dict[str, float]:
    """Exact-span scores under the best one-to-one naming of induced slots as gold slots.

    named_f1 drops the slots that get no name, as a person naming them would, while as_is_f1 counts
    their spans as wrong. loose_f1 is as_is_f1 with a span right if it nearly has the gold edges.
    With the slots' names in `order`, best first, ranking_ap is the average precision of that order.
    A span is wrong in a gold sentence with no labels, such as an agent's turn.
    """
    true, induced = _located(gold, predicted)
    if not true:
        raise InputError("the gold sentences have no spans to score against")
    names, gold_names = sorted({*induced.values(), *(order or ())}), sorted({*true.values()})
    found, wanted = _sizes(induced, names), _sizes(true, gold_names)

    def as_is_f1(hits: np.ndarray) -> float:
        matched = hits[optimize.linear_sum_assignment(hits, maximize=True)].sum()
        return 2 * matched / (len(induced) + len(true))

    hits = _hits(true, induced.items(), names)
    scores = {
        "named_f1": named_f1(hits, found, len(true)),
        "as_is_f1": as_is_f1(hits),
        "loose_f1": as_is_f1(_hits(true, _loosened(true, induced), names)),
    }
    if order is not None:
        ranked = [names.index(name) for name in dict.fromkeys(order)]
        f1s = 2 * hits / (found[:, None] + wanted)
        scores["ranking_ap"] = average_precision(f1s[ranked][:, wanted >= COMMON_SHARE * len(true)])
    return {name: round(100 * float(score), 1) for name, score in scores.items()}


def named_counts(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
    """As `span_scores.counts`, once the slots have the names that give named_f1."""
    true, induced = _located(gold, predicted)
    names, gold_names = sorted({*induced.values()}), sorted({*true.values()})
    hits, found = _hits(true, induced.items(), names), _sizes(induced, names)
    matching = _matching(hits, found, named_f1(hits, found, len(true)))
    naming = {names[row]: gold_names[column] for row, column in zip(*matching)}
    named = {place: naming[slot] for place, slot in induced.items() if slot in naming}
    groups = true, named, dict(true.items() & named.items())
    return np.stack([np.bincount([p[0] for p in g], minlength=len(gold)) for g in groups], axis=1)


def _hits(
    true: dict[Place, str], spans: Iterable[tuple[Place, str]], names: list[str]
) -> np.ndarray:
    gold_names = sorted({*true.values()})
    agreed = collections.Counter((slot, true.get(place)) for place, slot in spans)
    return np.array([agreed[n, g] for n in names for g in gold_names]).reshape(-1, len(gold_names))


def _located(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> list[dict[Place, str]]:
    """The label of each span by its place, in code points where the two texts are the same."""
    span_scores.check_same_text(gold, predicted)
    located: list[dict[Place, str]] = [{}, {}]
    for number, pair in enumerate(zip(gold, predicted)):
        for labels, sentence in zip(located, pair):
            if pair[0].text == pair[1].text:
                marks = [(*sentence.extent(span), span.label) for span in sentence.spans or ()]
            else:
                marks = sorted(span_scores.marks(sentence))
            labels.update(((number, start, end), label) for start, end, label in marks)
    return located


def _sizes(spans: dict[Place, str], names: Sequence[str]) -> np.ndarray:
    sizes = collections.Counter(spans.values())
    return np.array([sizes[name] for name in names])


def _loosened(true: dict[Place, str], induced: dict[Place, str]) -> Iterator[tuple[Place, str]]:
    """Gives each span the edges of an unclaimed gold span that is half of their union or more."""
    free = collections.defaultdict(list)
    for number, start, end in sorted(true):
        free[number].append((start, end))
    for (number, start, end), slot in induced.items():
        shares = [
            (min(end, b) - max(start, a)) / (max(end, b) - min(start, a)) for a, b in free[number]
        ]
        if max(shares, default=0) >= 0.5:
            start, end = free[number].pop(int(np.argmax(shares)))
        yield (number, start, end), slot


def named_f1(hits: np.ndarray, found: np.ndarray, wanted: int) -> float:
    """The best F1 of any partial matching of `[induced, gold]` hits, by Dinkelbach's method."""
    best = 0.0
    while True:
        rows, columns = _matching(hits, found, best)
        f1 = 2 * hits[rows, columns].sum() / (found[rows].sum() + wanted)
        if f1 <= best:
            return best
        best = f1


def _matching(hits: np.ndarray, found: np.ndarray, f1: float) -> np.ndarray:
    """The rows and columns of the partial matching that does most to pass this F1."""
    gains = np.maximum(2 * hits - f1 * found[:, None], 0)
    cells = optimize.linear_sum_assignment(gains, maximize=True)
    return np.array(cells)[:, gains[cells] > 0]


def average_precision(f1s: np.ndarray) -> float:
    """`[ranked slots, gold slots]`. A hit reaches HIT_F1 on a gold slot not yet hit."""
    taken, total = np.zeros(f1s.shape[1], bool), 0.0
    for rank, row in enumerate(f1s, 1):
        if np.any(row[~taken] >= HIT_F1):
            taken[np.argmax(np.where(taken, -1, row))] = True
            total += taken.sum() / rank
    return total / max(len(taken), 1)
