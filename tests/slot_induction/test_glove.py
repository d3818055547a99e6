import collections
import json
import shutil

import jax
import numpy as np
import pytest

import slot_induction
from slot_induction import GloveSettings, WordVectors, glove
from slot_induction.features import cooccurrence
from slotmix.errors import InputError

SETTINGS = GloveSettings(width=8, window=3, min_count=2, epochs=60)
TOPICS = [["cat", "dog", "cow", "hen", "<b>"], ["red", "tan", "blue", "café", "台北"]]


def loop_counts(lines, size, window):
    counts = np.zeros((size, size))
    for line in lines:
        for i, a in enumerate(line):
            for j, b in enumerate(line):
                counts[a, b] += 1 / abs(i - j) if 0 < abs(i - j) <= window else 0
    return counts


@pytest.fixture(scope="module")
def lines():
    """Each keeps mostly to a topic. GloVe learns nothing from words that never meet."""
    rng, words = np.random.default_rng(0), np.array(TOPICS)
    topics = (np.arange(300)[:, None] + (rng.random((300, 6)) < 0.05)) % 2
    return [*map(" ".join, words[topics, rng.integers(5, size=(300, 6))]), "", "cat once dog"]


@pytest.fixture(scope="module")
def trained(lines):
    return slot_induction.train_glove(lines, SETTINGS)


@pytest.mark.parametrize(("window", "at_once"), [(1, 1000), (4, 1000), (4, 7), (100, 7)])
def test_cooccurrence_equals_a_loop(window, at_once, rng, monkeypatch):
    monkeypatch.setattr(cooccurrence, "_TOKENS_AT_ONCE", at_once)
    lines = [rng.integers(6, size=length) for length in rng.integers(12, size=12)]
    numbers = np.repeat(np.arange(12), list(map(len, lines)))
    found = cooccurrence.count(np.concatenate(lines), numbers, 7, window)
    np.testing.assert_allclose(found.toarray(), loop_counts(lines, 7, window), rtol=1e-5)


def test_a_cell_of_padding_changes_nothing(rng):
    state = glove.State(np.float32(rng.normal(size=(6, 4))), np.ones(6, np.float32))
    cells = glove.Cells(np.array([0, 1, 1]), np.array([3, 4, 5]), *rng.random((2, 3), np.float32))
    padded = glove.Cells._make(np.pad(column, (0, 2)) for column in cells)
    update = jax.jit(glove.update)
    (a, loss), (b, padded_loss) = (update(state, given, 0.1) for given in (cells, padded))
    assert loss == pytest.approx(padded_loss) and not np.allclose(a.vectors, state.vectors)
    np.testing.assert_allclose(a.vectors, b.vectors, atol=1e-6)


def test_over_the_epochs_each_cell_gets_its_full_weight(rng):
    weights, chances, phases = rng.uniform(0.05, 1, (3, 50))
    chances[0], totals = 1, np.zeros(50)
    cells = glove.Cells(np.arange(50), np.arange(50), np.zeros(50), weights)
    for epoch in range(400):
        visited = glove.thin(cells, chances, phases, epoch)
        totals[visited.words] += visited.weights
    assert np.all(np.abs(totals - 400 * weights) <= weights / chances)  # To within one visit.


def test_the_files_are_stanfords_and_give_the_reported_cost(trained, lines, tmp_path):
    trained.save(tmp_path)
    seen = collections.Counter(" ".join(lines).split())
    vocabulary = [
        row.split(" ") for row in (tmp_path / "vocab.txt").read_text("utf-8").splitlines()
    ]
    words, counts = [word for word, _ in vocabulary], [int(count) for _, count in vocabulary]
    assert dict(zip(words, counts)) == {word: n for word, n in seen.items() if word != "once"}
    assert counts == sorted(counts, reverse=True)

    own, contexts = np.fromfile(tmp_path / "vectors.bin", "<f8").reshape(2, len(words), 9)
    rows = [row.split(" ") for row in (tmp_path / "vectors.txt").read_text("utf-8").splitlines()]
    assert [row[0] for row in rows] == words
    np.testing.assert_allclose(
        np.float64([r[1:] for r in rows]), (own + contexts)[:, :8], atol=1e-5
    )

    ids = [[words.index(word) for word in line.split() if word in words] for line in lines]
    together = loop_counts(ids, len(words), SETTINGS.window)
    costs = [
        0.5
        * min(1, (together[i, j] / SETTINGS.x_max) ** 0.75)
        * (own[i, :8] @ contexts[j, :8] + own[i, 8] + contexts[j, 8] - np.log(together[i, j])) ** 2
        for i, j in zip(*together.nonzero())
    ]
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["cost"] == pytest.approx(np.mean(costs), abs=2e-6, rel=1e-3)
    assert result["cost"] < trained.history[0]["loss"] / 20
    assert "<b>" not in (page := (tmp_path / "report.html").read_text("utf-8")).split("<table")[-1]
    assert "&lt;b&gt;" in page


def test_words_of_a_topic_are_nearest_each_other(trained):
    for topic in TOPICS:
        assert {topic[0], *trained.nearest(topic[0], 4)} == set(topic)


def test_the_same_seed_gives_the_same_vectors(trained, lines):
    tokenised = slot_induction.train_glove([line.split() for line in lines], SETTINGS)
    other = slot_induction.train_glove(lines, SETTINGS.replace(seed=1))
    assert np.array_equal(tokenised.parameters, trained.parameters)
    assert not np.allclose(other.parameters, trained.parameters)


def test_a_moved_folder_loads(trained, tmp_path):
    trained.save(tmp_path / "a")
    loaded = WordVectors.load(shutil.move(tmp_path / "a", tmp_path / "b"))
    assert (loaded.words, loaded.settings) == (trained.words, SETTINGS)
    assert np.array_equal(loaded.vectors, trained.vectors)


@pytest.mark.parametrize("lines", [[], [""], ["a b"], ["a a a"], ["a", "b"] * 9, "a b a b", [None]])
def test_too_little_text_is_refused(lines):
    with pytest.raises(InputError):
        slot_induction.train_glove(lines, SETTINGS)
