"""Scores induced slots against gold ones, whatever they are named. All scores are in percent."""

import collections
from collections.abc import Sequence

import numpy as np
from scipy import optimize

from slotmix import span_scores
from slotmix.errors import InputError
from slotmix.sentence import Sentence

COMMON_SHARE, HIT_F1 = 0.01, 0.25


def evaluate(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], order: Sequence[str] | None = None
) -> dict[str, float]:
    """Exact-span scores under the best one-to-one naming of induced slots as gold slots.

    named_f1 drops the slots that get no name, as a person naming them would, while as_is_f1 counts
    their spans as wrong. With the slots' names in `order`, best first, ranking_ap is the average
    precision of that order.
    """
    true, induced = span_scores.located(gold, predicted)
    if not true:
        raise InputError("the gold sentences have no spans to score against")
    gold_sizes, sizes = (collections.Counter(spans.values()) for spans in (true, induced))
    agreed = collections.Counter((slot, true.get(place)) for place, slot in induced.items())
    names, gold_names = sorted({*sizes, *(order or ())}), sorted(gold_sizes)
    hits = np.array([agreed[n, g] for n in names for g in gold_names]).reshape(-1, len(gold_names))
    found, wanted = (
        np.array([sizes[n] for n in names]),
        np.array([gold_sizes[g] for g in gold_names]),
    )

    matched = hits[optimize.linear_sum_assignment(hits, maximize=True)].sum()
    scores = {
        "named_f1": named_f1(hits, found, len(true)),
        "as_is_f1": 2 * matched / (len(induced) + len(true)),
    }
    if order is not None:
        ranked = [names.index(name) for name in dict.fromkeys(order)]
        f1s = 2 * hits / (found[:, None] + wanted)
        scores["ranking_ap"] = average_precision(f1s[ranked][:, wanted >= COMMON_SHARE * len(true)])
    return {name: round(100 * float(score), 1) for name, score in scores.items()}


def named_f1(hits: np.ndarray, found: np.ndarray, wanted: int) -> float:
    """The best F1 of any partial matching of `[induced, gold]` hits, by Dinkelbach's method."""
    best = 0.0
    while True:
        gains = np.maximum(2 * hits - best * found[:, None], 0)
        rows, columns = optimize.linear_sum_assignment(gains, maximize=True)
        useful = gains[rows, columns] > 0
        f1 = 2 * hits[rows, columns][useful].sum() / (found[rows][useful].sum() + wanted)
        if f1 <= best:
            return best
        best = f1


def average_precision(f1s: np.ndarray) -> float:
    """`[ranked slots, gold slots]`. A hit reaches HIT_F1 on a gold slot not yet hit."""
    taken, total = np.zeros(f1s.shape[1], bool), 0.0
    for rank, row in enumerate(f1s, 1):
        if np.any(row[~taken] >= HIT_F1):
            taken[np.argmax(np.where(taken, -1, row))] = True
            total += taken.sum() / rank
    return total / max(len(taken), 1)
