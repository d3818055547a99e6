import itertools

import numpy as np
import pytest

from slot_induction import text
from slot_induction.text import EDGE, Runs, Vocabulary
from slot_induction.values import collocations, segmenter
from slot_induction.values import grammar as grammar_lib
from slot_induction.values.grammar import LONGEST_VALUE
from slotmix.prior import FIRST, LAST, MIDDLE, ONLY, OUTSIDE, PLACES

CLASSES = 2  # Within the segmenter's beam, so that it is exact.
ODDS = np.random.default_rng(1).normal(size=(20, PLACES)).astype(np.float32)  # By word.
NO_SEEDS = np.zeros(0, np.uint64)


def random_text(rng, count, longest):
    return [list(rng.choice(list("abcdef,"), rng.integers(longest + 1))) for _ in range(count)]


@pytest.fixture(scope="module")
def counted():
    """A grammar of random text, in which runs of a, b, c and d are values."""
    rng = np.random.default_rng(0)
    sentences = random_text(rng, 60, 7)
    vocabulary = Vocabulary.of(sentences)
    ids = vocabulary.encode(sentences)
    inside = np.isin(ids, vocabulary.encode(["abcd"])[1:-1])
    values = Runs.of(inside, cuts=rng.random(len(ids)) < 0.3)
    classes, shape = ids[values.starts] % CLASSES, (len(vocabulary.words), CLASSES)
    used = np.ones(len(ids), bool)
    return vocabulary, grammar_lib.estimate(ids, values, classes, shape, used)


def test_the_grammars_distributions_sum_to_one(counted):
    vocabulary, grammar = counted
    words = np.arange(len(vocabulary.words))
    to_words = np.vstack([grammar.follow(words[:, None], words), grammar.leave.T])
    np.testing.assert_allclose(np.exp(np.hstack([to_words, grammar.enter])).sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(np.exp(grammar.spell).sum(1), 1, atol=1e-5)
    repeated = np.bincount(grammar.known_classes, np.exp(grammar.known_scores))
    np.testing.assert_allclose(np.exp(grammar.length).sum(0) + repeated, 1, atol=1e-5)


def key(words):
    return Runs(np.array([0]), np.array([len(words)])).keys(np.array(words))[0]


def readings(words, barred, start=0):
    """Every list of (start, end, class) that does not overlap."""
    if start == len(words):
        yield []
        return
    yield from readings(words, barred, start + 1)
    for end, kind in itertools.product(range(start + 1, len(words) + 1), range(CLASSES)):
        if not (barred[words[start]] or barred[words[end - 1]]):
            yield from ([(start, end, kind), *rest] for rest in readings(words, barred, end))


def log_probability(grammar, words, reading):
    size, total, symbols, at = len(grammar.spare), ODDS[words, OUTSIDE].sum(), [EDGE], 0
    for start, end, kind in reading:
        value = words[start:end]
        places = [ONLY] if len(value) == 1 else [FIRST, *[MIDDLE] * (len(value) - 2), LAST]
        new = grammar.length[len(value) - 1, kind] + grammar.spell[places, value, kind].sum()
        total += ODDS[value, places].sum() - ODDS[value, OUTSIDE].sum()
        known = (grammar.known == key(value)) & (grammar.known_classes == kind)
        total += np.log(np.exp(new) + np.exp(grammar.known_scores[known]).sum())
        symbols, at = [*symbols, *words[at:start], size + kind], end
    for before, after in itertools.pairwise([*symbols, *words[at:], EDGE]):
        if after >= size:
            total += grammar.enter[before, after - size]
        elif before >= size:
            total += grammar.leave[after, before - size]
        else:
            total += grammar.follow(before, after)
    return total


def read(counted, sentences, seeds=NO_SEEDS):
    vocabulary, grammar = counted
    ids = vocabulary.encode(sentences)
    values, classes = segmenter.segment(grammar, vocabulary, ids, seeds, ODDS[ids])
    found = list(zip(*values, classes))
    return [
        [(a - first, b - first, kind) for a, b, kind in found if first <= a < last]
        for first, last in zip(*text.sentence_runs(ids))
    ]


def test_viterbi_finds_the_likeliest_of_all_readings(counted, rng):
    vocabulary, grammar = counted
    sentences = [*random_text(rng, 30, 5), ["a", "unseen", "b"]]
    found, barred = read(counted, sentences), vocabulary.is_punctuation
    for sentence, reading in zip(sentences, found, strict=True):
        words = vocabulary.encode([sentence])[1:-1].tolist()
        possible = list(readings(words, barred))
        best = max(log_probability(grammar, words, other) for other in possible)
        assert reading in possible
        assert log_probability(grammar, words, reading) == pytest.approx(best, abs=1e-4)
    assert any(end - start > 1 for reading in found for start, end, _ in reading)


def test_a_sentence_is_read_the_same_alone_or_among_others(counted, rng):
    sentences = [*random_text(rng, 12, 30), ["a"] * 40]
    together = read(counted, sentences)
    assert together == [read(counted, [sentence])[0] for sentence in sentences]
    assert all(end - start <= LONGEST_VALUE for start, end, _ in together[-1])


def test_a_held_out_sentence_is_not_counted():
    vocabulary = Vocabulary.of(["abc"])
    shape, classes = (len(vocabulary.words), CLASSES), np.array([0, 1, 1])
    ids, values = vocabulary.encode(["abc", "cb", "baa"]), Runs(*np.array([[2, 5, 8], [3, 7, 10]]))
    held_out = grammar_lib.estimate(ids, values, classes, shape, text.sentence_numbers(ids) < 2)
    absent = grammar_lib.estimate(ids[:8], values.take([0, 1]), classes[:2], shape, ids[:8] >= 0)
    for a, b in zip(held_out, absent):
        np.testing.assert_array_equal(a, b)


def test_words_that_always_come_together_become_one_unit(rng):
    pieces = [*"abcdefgh", "new york", "salt lake city"]
    sentences = [" ".join(rng.choice(pieces, 6)).split() for _ in range(200)]
    vocabulary = Vocabulary.of(sentences)
    ids = vocabulary.encode(sentences)
    tiles = collocations.join_collocations(ids, alone=np.zeros(len(ids), bool))
    found = {" ".join(vocabulary.words[i] for i in ids[a:b]) for a, b in zip(*tiles)}
    assert found == {*pieces, vocabulary.words[EDGE]}
    assert np.array_equal(tiles.positions, np.arange(len(ids)))
