"""The first half of induction: finds the values in a corpus, still without slots."""

from typing import NamedTuple

import numpy as np

from slot_induction.corpus import Corpus
from slot_induction.features import contexts, spectral
from slot_induction.settings import SlotSettings
from slot_induction.text import EDGE, Runs
from slot_induction.values import segmenter, valueness
from slot_induction.values.grammar import Grammar
from slotmix.errors import InputError
from slotmix.prior import FIRST, LAST, MIDDLE, ONLY, OUTSIDE

MIN_VALUES = 10
_CLASSES, _WIDTH = 32, 50  # Of the grammar, which needs only rough ones.


class Candidates(NamedTuple):
    """The values in a corpus, and the grammar and the seeds that found them.

    `valueness` is what counts alone think of each position, where they made the first guess.
    """

    values: Runs
    grammar: Grammar
    seed_keys: np.ndarray
    valueness: np.ndarray | None


def find(
    corpus: Corpus, seeded: Runs, favoured: Runs, settings: SlotSettings, rng: np.random.Generator
) -> Candidates:
    """Guesses at values, and lets a grammar of the corpus settle their boundaries.

    The guess includes what is `seeded`. The grammar favours those values, and the `favoured`.
    """
    ids, vocabulary = corpus.ids, corpus.vocabulary
    seed_keys = np.union1d(seeded.keys(ids), favoured.keys(ids))
    odds, scores = corpus.odds(settings.prior_weight, settings.every_word), None
    if corpus.has_prior or settings.every_word:
        values = _proposed(corpus.odds(1, settings.every_word), ids, seeded)
    else:
        values, scores = valueness.first_values(ids, vocabulary, seeded, rng)
    _check_enough(values)

    around = contexts.surroundings(corpus, values, settings.every_word)
    embeddings = contexts.embed(corpus, values, around, spectral.ppmi_vectors, _WIDTH)
    points = contexts.describe(embeddings, corpus, values, around).brief
    classes = spectral.kmeans(points, _CLASSES, rng)
    grammar = segmenter.learn(ids, vocabulary, values, classes, seed_keys, odds)
    values = segmenter.segment(grammar, vocabulary, ids, seed_keys, odds)[0]
    _check_enough(values)
    return Candidates(values, grammar, seed_keys, scores)


def _proposed(odds: np.ndarray, ids: np.ndarray, seeded: Runs) -> Runs:
    """The units that are likelier in a value than not, cut where one is likelier to start."""
    starts = np.logaddexp(odds[:, ONLY], odds[:, FIRST])
    goes_on = np.logaddexp(odds[:, MIDDLE], odds[:, LAST])
    inside, cuts = (np.logaddexp(starts, goes_on) > odds[:, OUTSIDE]), starts > goes_on
    inside[seeded.positions], cuts[seeded.positions] = True, False
    cuts[seeded.starts] = cuts[seeded.ends] = True
    return Runs.of(inside & (ids != EDGE), cuts)


def _check_enough(values: Runs) -> None:
    if len(values.starts) < MIN_VALUES:
        raise InputError(
            f"too little text: the utterances hold fewer than {MIN_VALUES} words that look like "
            "values; give more, and more varied ones"
        )
