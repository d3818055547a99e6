"""Tells the words of values from the carrier words around them, and so finds the first values."""

from collections.abc import Callable

import numpy as np

from slot_induction import text
from slot_induction.features import spectral
from slot_induction.text import EDGE, Runs, Vocabulary
from slot_induction.values import collocations

# The share of words taken as values, by the share that looks so. It errs high, because the ranking
# can drop a false value while nothing finds a missed one.
_LOOKS, _TAKEN = (0.28, 0.35), (0.35, 0.45)
APART = 0.4  # Units side by side are two values if their rates of standing alone sum to this.
_CLASSES, _WIDTH, _MOST_COMPARED = 64, 50, 4000


def first_values(
    ids: np.ndarray, vocabulary: Vocabulary, seeded: Runs, rng: np.random.Generator
) -> tuple[Runs, np.ndarray]:
    """Returns likely values, and each position's valueness: above 0 in a value, in deviations."""
    punctuation = vocabulary.is_punctuation[ids]
    tiles = collocations.join_collocations(ids, alone=punctuation)
    unit_ids = collocations.unit_ids(ids, tiles)
    real = unit_ids != EDGE
    words = tiles.take(real)
    in_seed = np.isin(np.arange(len(ids)), seeded.positions)
    certain = words.mean(vocabulary.has_digit[ids] | in_seed) > 0
    side = carrier_side(ids, vocabulary)
    scores, share = _score(unit_ids, side, certain, words.lengths, rng)

    valueness = np.zeros(len(ids), np.float32)
    valueness[words.positions] = np.repeat(scores, words.lengths)
    scores = valueness[ids != EDGE]
    valueness[ids != EDGE] -= max(np.quantile(scores, 1 - share), _otsu(scores) - 0.4)
    once = ids >= vocabulary.common
    valueness[once] = np.maximum(valueness[once], 0.5)
    valueness[punctuation] = np.minimum(valueness[punctuation], 0)

    likely = valueness[tiles.starts] > 0
    alone = likely & ~np.roll(likely, 1) & ~np.roll(likely, -1)
    rates = np.bincount(unit_ids, alone)[unit_ids] / (text.group_size(unit_ids) + 3)
    cuts = np.zeros(len(ids), bool)
    cuts[tiles.starts] = rates + np.roll(rates, 1) > APART
    cuts[seeded.positions] = False
    cuts[seeded.starts] = cuts[seeded.ends] = True
    return Runs.of((valueness > 0) | in_seed, cuts), valueness


def carrier_side(ids: np.ndarray, vocabulary: Vocabulary) -> int:
    """-1 if carrier words come before values, as in English, and 1 if after, as in Japanese.

    Sentences are more formulaic at the end where their verbs are.
    """
    words = ids[(ids == EDGE) | ~vocabulary.is_punctuation[ids]]
    first, last = (words[(np.roll(words, step) == EDGE) & (words != EDGE)] for step in (1, -1))
    return (
        1 if np.log(text.group_size(last) / text.group_size(first)).sum() > 0.3 * len(last) else -1
    )


def _score(
    unit_ids: np.ndarray,
    side: int,
    certain: np.ndarray,
    lengths: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Scores each unit that is not an edge, and gives the share of the words that are values.

    A value is rare, is one of many units like it, is hard to guess from its neighbours, and stands
    where other rare units do, seldom at the formulaic end. Then each unit takes on the verdict of
    those like it, and of those that stand in its place.
    """
    at = np.flatnonzero(unit_ids)
    kinds = text.number(unit_ids[at])
    rarity = -np.log(text.group_size(kinds))
    pooled = text.number(np.where(text.group_size(unit_ids) > 1, unit_ids, unit_ids.max() + 1))
    around = text.neighbours(pooled, [2 * side, side, -side, -2 * side], at)
    lead, frame = text.number(around[:, 1]), text.number(around[:, 1], around[:, 2])
    size, pooled = pooled.max() + 1, pooled[at]

    counts = text.tally(pooled[:, None], around + size * np.arange(4), (size, 4 * size))
    vectors = spectral.unit(spectral.ppmi_vectors(counts, _WIDTH)[0])
    weights = np.sqrt(np.bincount(pooled, minlength=size))
    classes = spectral.kmeans(vectors, min(_CLASSES, 2 + size // 6), rng, weights)[pooled]
    compared = np.argsort(-weights, kind="stable")[: min(np.sum(weights > 1.5), _MOST_COMPARED)]
    likeness = np.exp((vectors[compared] @ vectors.T - 1) / 0.15) * weights.astype(np.float32)
    likeness[np.arange(len(compared)), compared] = 0

    def everywhere(x: np.ndarray) -> np.ndarray:
        return text.group_mean(kinds, x)[kinds]

    def of_others_in(context: np.ndarray, x: np.ndarray) -> np.ndarray:
        same = text.number(context, kinds)
        total = np.bincount(context, x)[context] - np.bincount(same, x)[same] + x.mean()
        return everywhere(total / (text.group_size(context) - text.group_size(same) + 1))

    def of_those_alike(x: np.ndarray) -> np.ndarray:
        means = text.group_mean(pooled, x, size)
        means[compared] = likeness @ means.astype(np.float32) / (likeness.sum(1) + 1e-9)
        return means[pooled]

    def standard(x: np.ndarray) -> np.ndarray:
        centred = x - np.average(x, weights=lengths)
        return centred / (np.sqrt(np.average(centred**2, weights=lengths)) + 1e-9)

    choice = np.log(text.group_size(classes) / text.group_size(kinds))
    surprise = np.log((text.group_size(frame) + 1) / text.group_size(text.number(frame, kinds)))
    evidence = (
        rarity
        + text.group_mean(classes, choice)[classes]
        + everywhere(surprise)
        + of_others_in(frame, rarity)
        - 3 * everywhere(around[:, 1] == EDGE)
    )

    def spread(threshold: Callable[[np.ndarray], float]) -> np.ndarray:
        scores = evidence
        for _ in range(2):
            verdict = (scores > threshold(scores)).astype(float)
            scores = (
                standard(of_those_alike(verdict))
                + 0.6 * standard(of_others_in(lead, verdict))
                + 0.4 * standard(of_others_in(frame, verdict))
                + 0.5 * standard(evidence)
                + 3 * certain
            )
        return standard(scores)

    trial = np.repeat(spread(_otsu), lengths)
    share = float(np.interp(np.mean(trial > _otsu(trial)), _LOOKS, _TAKEN))
    lenient = 1 - share - 0.05  # A class of frequent values that is left out confirms itself so.
    return spread(lambda scores: float(np.quantile(np.repeat(scores, lengths), lenient))), share


def _otsu(scores: np.ndarray) -> float:
    """The midpoint of the two groups with the most variance between them (Otsu 1979)."""
    ordered, below = np.sort(scores), np.arange(1, len(scores))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(scores) - below))
    low, high = np.split(ordered, [np.argmax(between) + 1])
    return float(low.mean() + high.mean()) / 2
