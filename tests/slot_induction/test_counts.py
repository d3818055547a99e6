import itertools

import numpy as np
import pytest
from scipy import sparse, special

from slot_induction import ranking, settings, structure
from slot_induction.features import evidence, spectral
from slot_induction.features.evidence import Cues

from . import toys


def test_evidence_leaves_the_occurrence_itself_out(rng):
    view = (rng.random((40, 9)) < 0.3) * rng.uniform(0.1, 1, (40, 9))
    slots = rng.choice([0, 1, 3], 40)
    prior, expected = np.exp(evidence.log_prior(slots, 4)), np.zeros((40, 4))
    for row, slot, cue in itertools.product(range(40), range(4), range(9)):
        votes = sum(
            view[other, cue] > 0 and slots[other] == slot for other in range(40) if other != row
        )
        expected[row, slot] += view[row, cue] * np.log1p(votes / prior[slot])
    found = evidence.support(sparse.csr_array(np.float32(view)), slots, 4)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def cues(values, contexts, sentences):
    """Each view gives a word its own cue, and another to each run of ten words."""

    def view(words):
        return sparse.csr_array(np.float32(np.hstack([np.eye(40)[words], np.eye(4)[words // 10]])))

    return Cues(view(values), view(contexts), sentences)


def test_halves_of_a_slot_are_merged_but_other_slots_and_seeded_ones_are_not(rng):
    true = rng.integers(2, size=600)
    given = cues(*(10 * true + rng.integers(10, size=(2, 600))), np.arange(600))
    halves, threshold = (
        2 * true + rng.integers(2, size=600),
        settings.SlotSettings().merge_threshold,
    )

    def merged(fixed):
        slots, apart = halves, np.outer(*[np.arange(4) < fixed] * 2)
        for _ in range(4):
            slots = structure.merge(given, slots, apart, threshold)
        return slots

    assert np.array_equal(np.unique(merged(0), return_inverse=True)[1], true)
    assert np.array_equal(merged(2)[true == 0], halves[true == 0])


def test_a_slot_that_sentences_fill_twice_is_split_by_context(rng):
    roles = np.tile([0, 1], 100)
    words = rng.integers(10, size=(2, 200))
    for sentences, count in [(np.arange(200) // 2, 2), (np.arange(200), 1)]:
        given = cues(words[0], 10 * roles + words[1], sentences)
        slots = structure.split_roles(given, np.zeros(200, int), 3)
        assert len(set(slots)) == count and len(set(zip(slots, roles))) == 2


def test_ppmi_and_its_factors(rng):
    counts = np.float32(rng.poisson(1.0, (12, 9)))
    smoothed = counts.sum(0) ** 0.75 / np.sum(counts.sum(0) ** 0.75)
    expected = np.log(np.maximum(counts / counts.sum(1, keepdims=True) / smoothed, 1))
    found = spectral.ppmi(sparse.csr_array(counts))
    np.testing.assert_allclose(found.toarray(), expected, atol=1e-5)
    u, s, v = np.linalg.svd(expected, full_matrices=False)
    for width in (3, 20):
        rows, columns = spectral.factorise(found, width)
        assert rows.shape == (12, width)
        np.testing.assert_allclose(rows @ columns.T, (u * s)[:, :width] @ v[:width], atol=1e-3)


def test_kmeans_finds_separate_clusters_and_no_more_than_there_are_points(rng):
    true = rng.integers(5, size=200)
    found = spectral.kmeans(np.eye(5)[true] + rng.normal(0, 0.05, (200, 5)), 5, rng)
    assert len(set(found)) == len(set(zip(found, true))) == 5
    assert set(spectral.kmeans(np.eye(5)[true], 9, rng)) == set(range(5))


@pytest.fixture
def found(rng):
    """Three slots of four values, each about an axis. The first is the commonest."""
    slot_of = np.repeat(np.arange(3), 4)
    vectors = np.eye(6)[slot_of] + rng.normal(0, 0.1, (12, 6))
    counts = np.eye(3)[slot_of].T * [[40], [10], [2]]
    return ranking.Found(np.eye(3, 6), vectors, sparse.csr_array(counts), np.full(3, 0.8))


def test_coherence_is_the_mean_cosine_of_distinct_values(found):
    expected = [
        np.mean([toys.cosine(a, b) for a, b in itertools.combinations(own, 2)])
        for own in np.split(found.vectors, 3)
    ]
    np.testing.assert_allclose(ranking.coherence(found), expected, atol=1e-5)
    share = ranking.COHERENCE_WEIGHT
    scores = (1 - share) * np.log([160, 40, 8]) + share * np.log(expected)
    np.testing.assert_allclose(ranking.frequency_coherence(found), scores, atol=1e-5)


@pytest.mark.parametrize("name", settings.RANKERS)
def test_a_ranker_prefers_frequent_slots_and_coherent_ones_in_any_order(name, found):
    rank, order = ranking.RANKERS[name], [2, 0, 1]
    assert list(np.argsort(-rank(found))) == [0, 1, 2]
    shuffled = ranking.Found(found.slots[order], found.vectors, found.counts[order], found.quality)
    np.testing.assert_allclose(rank(shuffled), rank(found)[order], rtol=1e-5)

    vectors = np.eye(6)[np.repeat(np.arange(3), 4)]
    vectors[:4] = np.eye(6)[[0, 3, 4, 5]]
    scores = rank(found._replace(vectors=vectors, counts=(found.counts > 0) * 10.0))
    assert scores[0] < scores[1] == pytest.approx(scores[2])


def test_the_default_ranker_puts_frequent_carrier_words_last(found):
    rank = ranking.RANKERS[settings.SlotSettings().ranker]
    assert np.argmin(rank(found._replace(quality=np.array([0.1, 0.8, 0.8])))) == 0


def test_the_random_walk_reaches_the_solution_of_its_linear_system(found):
    def by_column(weights):
        return weights / weights.sum(0)

    def among(vectors):
        return by_column(np.array([[max(toys.cosine(a, b), 0) for a in vectors] for b in vectors]))

    counts, walk, share = found.counts.toarray(), np.zeros((15, 15)), ranking.WALK_WEIGHT
    walk[:3, 3:] = among(found.slots) @ by_column(counts)
    walk[3:, :3] = among(found.vectors) @ by_column(counts.T)
    first = [*special.softmax(ranking.frequency_coherence(found)), *by_column(counts.sum(0))]
    expected = np.linalg.solve(np.eye(15) - share * walk, (1 - share) * np.array(first))
    np.testing.assert_allclose(ranking.random_walk(found), expected[:3], atol=1e-4)


def test_linkage_joins_what_points_one_way_and_keeps_to_its_limit(rng):
    true = rng.integers(3, size=200)
    directions = spectral.unit(np.eye(8)[true] + 0.15 * rng.normal(size=(200, 8)))
    clusters = structure.link(directions, 10, rng)
    assert len(set(clusters)) == len(set(zip(clusters, true))) == 3
    assert len(set(structure.link(directions, 2, rng))) == 2
    np.testing.assert_array_equal(structure.unlike(directions, true, 3), 1 - np.eye(3))
    assert not structure.unlike(directions[:, :0], true, 3).any()
