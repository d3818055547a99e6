"""Finds values and their boundaries: the likeliest reading of each sentence under a grammar."""

from collections.abc import Sequence

import numpy as np

from slot_induction import text
from slot_induction.text import Runs, Vocabulary
from slot_induction.values import grammar as grammar_lib
from slot_induction.values.grammar import Grammar
from slotmix.prior import FIRST, LAST, MIDDLE, ONLY, OUTSIDE
from slotmix.runtime import batching

FOLDS, PASSES = 5, 3
_BEAM = 3  # How many classes of a value are tried before a value that follows at once.
_SEED_BONUS = 6.0
_NEVER = np.float32(-1e9)
_POSITIONS_AT_ONCE = 100_000


def learn(
    ids: np.ndarray,
    vocabulary: Vocabulary,
    values: Runs,
    classes: np.ndarray,
    seed_keys: np.ndarray,
    places: np.ndarray,
) -> Grammar:
    """Improves a segmentation by hard EM, and returns its grammar.

    Each fold of the sentences is read by the grammar of the others. A grammar that had seen a
    sentence would only repeat it; this way it learns the boundaries of values that it has not seen.
    """
    shape = len(vocabulary.words), int(classes.max()) + 1
    sentences = text.sentence_runs(ids)
    folds = text.sentence_numbers(ids) % FOLDS
    for fold in list(range(FOLDS)) * PASSES:
        grammar = grammar_lib.estimate(ids, values, classes, shape, used=folds != fold)
        held_out = sentences.take(folds[sentences.starts] == fold)
        found, found_classes = segment(grammar, vocabulary, ids, seed_keys, places, held_out)
        others = folds[values.starts] != fold
        values = Runs(*map(np.append, values.take(others), found))
        classes = np.append(classes[others], found_classes)
    return grammar_lib.estimate(ids, values, classes, shape, used=folds >= 0)


def segment(
    grammar: Grammar,
    vocabulary: Vocabulary,
    ids: np.ndarray,
    seeds: np.ndarray,
    places: np.ndarray,
    sentences: Runs | None = None,
) -> tuple[Runs, np.ndarray]:
    """The values of the text or of some sentences, in order, and their classes.

    A reading scores its log probability under the grammar, plus `places[position, place]` for the
    place that it gives each position. A value whose key is in `seeds` is favoured.
    """
    sentences = text.sentence_runs(ids) if sentences is None else sentences
    sentences = sentences.take(np.argsort(-sentences.lengths, kind="stable"))
    parts = np.cumsum(sentences.lengths + 1) // _POSITIONS_AT_ONCE
    barred = (ids == text.EDGE) | vocabulary.is_punctuation[ids]
    found = [np.zeros((0, 3), int)]
    for part in np.unique(parts):
        found += _viterbi(grammar, ids, barred, sentences.take(parts == part), seeds, places)
    table = np.concatenate(found)
    starts, ends, classes = table[np.argsort(table[:, 0])].T
    return Runs(starts, ends), classes


def _viterbi(
    grammar: Grammar,
    ids: np.ndarray,
    barred: np.ndarray,
    sentences: Runs,
    seeds: np.ndarray,
    places: np.ndarray,
) -> list[np.ndarray]:
    """Semi-Markov Viterbi on all sentences in step. They come longest first.

    A path's state is the class of the value that has just ended, or K after a carrier word. No
    value starts or ends at a position that is `barred`. Returns rows of (start, end, class).
    """
    words, carrier = grammar.leave.shape
    best = np.full((len(sentences.starts), carrier + 1), _NEVER)
    best[:, carrier] = 0
    trail = []  # At each position: the state before a carrier, before a value, and value lengths.
    opened: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # Values under way, newest first.

    for offset in range(sentences.lengths[0] + 1):
        at = sentences.starts[sentences.lengths >= offset] + offset
        word, previous, best = ids[at], ids[at - 1], best[: len(at)]
        carried = best + np.column_stack([grammar.leave[word], grammar.follow(previous, word)])
        placed = places[at].T[:, :, None]
        carried += placed[OUTSIDE]

        states = np.argsort(-best[:, :carrier], axis=1)[:, :_BEAM]
        symbols = np.column_stack([words + states, previous])
        states = np.column_stack([states, np.full(len(at), carrier)])
        entries = np.take_along_axis(best, states, 1)[:, :, None] + grammar.enter[symbols]
        entry = np.where(barred[at, None], _NEVER, entries.max(1))

        spell, size = grammar.spell[:, word], len(at)
        opened = [(e[:size], s[:size], k[:size]) for e, s, k in opened[: len(grammar.length) - 1]]
        opened.insert(0, (entry, np.zeros_like(entry), np.zeros(size, np.uint64)))
        endings = []
        for length, (entered, spelled, keys) in enumerate(opened):
            keys = text.extend_key(keys, word)
            ending, going_on = (LAST, MIDDLE) if length else (ONLY, FIRST)
            new = spelled + spell[ending] + grammar.length[length]
            favour = np.float32(_SEED_BONUS) * np.isin(keys, seeds)[:, None]
            endings.append(entered + placed[ending] + _or_repeated(grammar, keys, new) + favour)
            opened[length] = entered + placed[going_on], spelled + spell[going_on], keys

        ended = np.stack(endings)
        best = np.column_stack([np.where(barred[at, None], _NEVER, ended.max(0)), carried.max(1)])
        came = np.take_along_axis(states, entries.argmax(1), 1)
        trail.append((carried.argmax(1), came.astype(np.int16), ended.argmax(0).astype(np.int8)))
    return _backtrack(trail, sentences, carrier)


def _or_repeated(grammar: Grammar, keys: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Adds to the `[values, K]` log probability of spelling a value that of repeating it."""
    first, last = (np.searchsorted(grammar.known, keys, side) for side in ("left", "right"))
    entries = batching.ranges(first, last - first)
    cells = np.repeat(np.arange(len(keys)), last - first), grammar.known_classes[entries]
    new[cells] = np.logaddexp(new[cells], grammar.known_scores[entries])
    return new


def _backtrack(
    trail: Sequence[tuple[np.ndarray, ...]], sentences: Runs, carrier: int
) -> list[np.ndarray]:
    # Each path ends with the edge after its sentence, which is a carrier.
    reached, state = sentences.lengths, np.full(len(sentences.starts), carrier)
    start, found = np.full_like(state, -1), []
    for offset, (before_carrier, before_value, lengths) in reversed(list(enumerate(trail))):
        here = np.flatnonzero(reached == offset)
        carried, ending = here[state[here] == carrier], here[state[here] != carrier]
        start[ending] = offset - lengths[ending, state[ending]].astype(int)
        base = sentences.starts[ending]
        found.append(np.column_stack([base + start[ending], base + offset + 1, state[ending]]))
        starting = np.flatnonzero(start == offset)
        state[carried] = before_carrier[carried]
        state[starting] = before_value[starting, state[starting]]
        reached[carried] = reached[starting] = offset - 1
    return found
