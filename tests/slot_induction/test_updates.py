import functools

import jax
import numpy as np
import pytest

from slot_induction import rewards, settings, updates
from slot_induction.features import contexts, spectral
from slot_induction.features.batches import Dataset

from . import toys


@functools.partial(jax.jit, static_argnums=0)
def settled(update, slots, values, policy):
    return jax.lax.fori_loop(0, 500, lambda _, now: update(now, values, policy, 0.5), slots)


@pytest.fixture
def problem(rng):
    return np.float32(rng.normal(size=(3, 4))), toys.values(rng), toys.policy(rng)


def test_every_choice_of_update_and_reward_exists():
    assert set(settings.UPDATES) == set(updates.UPDATES)
    assert set(settings.REWARDS) == set(rewards.REWARDS)


def test_word_vectors_get_exactly_zero_gradient(problem):
    slots, values, policy = problem

    def objective(slots, vectors, contexts):
        return updates.objective(slots, values._replace(vectors=vectors, contexts=contexts), policy)

    of_slots, *of_words = jax.jit(jax.grad(objective, (0, 1, 2)))(
        slots, values.vectors, values.contexts
    )
    assert np.all(of_slots != 0)
    assert not any(np.any(gradient) for gradient in of_words)


def test_gradient_descent_reaches_numpys_least_squares(problem):
    _, values, policy = problem
    for slot, found in enumerate(settled(updates.glove_like, *problem)):
        rows, wanted = [], []
        for n, chosen in enumerate(policy[:, slot]):
            cells = np.sqrt(chosen * values.weights[n])
            anchor = np.sqrt(chosen * updates.ANCHOR * values.shares[n])
            rows += [cells[:, None] * values.contexts[n], anchor * np.eye(4)]
            wanted += [cells * values.targets[n], anchor * values.vectors[n]]
        expected = np.linalg.lstsq(np.vstack(rows), np.concatenate(wanted))[0]
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_largest_step_never_raises_the_objective(problem):
    slots, values, policy = problem
    values = values._replace(contexts=30 * values.contexts)
    step, objective, costs = jax.jit(updates.glove_like), jax.jit(updates.objective), []
    for _ in range(8):
        costs.append(float(objective(slots, values, policy)))
        slots = step(slots, values, policy, 1.0)
    assert costs == sorted(costs, reverse=True) and costs[-1] < costs[0]


def test_for_one_value_the_naive_updates_are_the_sources(rng):
    values, slots = toys.values(rng, (1,)), np.float32(rng.normal(0, 0.01, (3, 4)))
    chosen, gap = np.float32([[0, 1, 0]]), np.outer([0, 1, 0], values.vectors[0] - slots[1])
    true, false = (
        values._replace(sampled=0 * values.sampled),
        values._replace(observed=0 * values.observed),
    )
    for update, given, sign in [
        (updates.naive, values, 1),
        (updates.negative_sampling, true, 1),
        (updates.negative_sampling, false, -1),
    ]:
        moved = jax.jit(update)(slots, given, chosen, 0.3)
        np.testing.assert_allclose(moved, slots + sign * 0.3 * gap, atol=1e-6)


def test_negative_sampling_stays_bounded_when_false_contexts_prevail(problem):
    slots, values, policy = problem
    moved = settled(
        updates.negative_sampling, slots, values._replace(observed=0 * values.observed), policy
    )
    assert (
        np.linalg.norm(moved, axis=1).max() <= 1.001 * np.linalg.norm(values.vectors, axis=1).max()
    )


@pytest.mark.parametrize("name", updates.UPDATES)
def test_a_slot_that_no_value_chose_stays(name, problem):
    slots, values, policy = problem
    slots = slots / 10
    moved = jax.jit(updates.UPDATES[name])(slots, values, policy * np.float32([1, 0, 1]), 0.3)
    np.testing.assert_allclose(moved[1], slots[1], atol=1e-7)
    assert np.abs(moved[0] - slots[0]).max() > 1e-3


def relation(slots, values, policy, n, k):
    gaps = [
        (values.vectors[n] - values.vectors[b], slots[k] - slots[policy[b].argmax()])
        for b in range(len(policy))
        if b != n
    ]
    return np.mean([toys.cosine(*pair) for pair in gaps])


def collocation(slots, values, policy, n, k):
    odds = 1 / (1 + np.exp(-values.contexts[n] @ slots[k].astype(float)))
    return values.observed[n] @ np.log(odds) + values.sampled[n] @ np.log(1 - odds)


def glove(slots, values, policy, n, k):
    residuals = values.contexts[n] @ slots[k] - values.targets[n]
    return -values.weights[n] @ residuals**2 / values.shares[n]


def nearness(slots, values, policy, n, k):
    return -np.sum((values.vectors[n] - slots[k]) ** 2)


def evidence(slots, values, policy, n, k):
    return values.evidence[n, k]


@pytest.mark.parametrize("formula", [relation, collocation, glove, nearness, evidence])
def test_a_reward_is_a_positive_multiple_of_its_formula(formula, problem):
    found = np.asarray(jax.jit(rewards.REWARDS[formula.__name__])(*problem))
    expected = np.array([[formula(*problem, n, k) for k in range(3)] for n in range(12)])
    scale = np.sum(found * expected) / np.sum(expected**2)
    assert scale > 0
    np.testing.assert_allclose(found / scale, expected, rtol=1e-3, atol=1e-4)


def test_the_relation_reward_is_zero_where_the_cosine_is_undefined(problem):
    slots, values, policy = problem
    for given in [
        (np.ones_like(slots), values),
        (slots, values._replace(vectors=np.ones_like(values.vectors))),
        (slots, values._replace(mask=np.arange(12) == 0)),
    ]:
        assert not np.any(jax.jit(rewards.relation)(*given, policy)[0])


def learn_slots(counts, update=updates.glove_like):
    """Three slots of eight words, each seen `counts` times among its slot's contexts."""
    rng, slot_of = np.random.default_rng(1), np.repeat(np.arange(3), 8)
    words = np.float32(spectral.unit(np.eye(16)[slot_of] + rng.normal(0, 0.2, (24, 16))))
    kinds = np.repeat(np.arange(24), counts)
    columns = 10 * slot_of[kinds, None] + rng.integers(10, size=(len(kinds), 4))
    data = Dataset(
        contexts.Features(words[kinds], words[kinds, None], np.ones(len(kinds), int)),
        contexts.Contexts(columns, np.ones(columns.shape, np.float32)),
        kinds,
        np.arange(len(kinds)),
        rng,
    )
    policy = np.eye(3, dtype=np.float32)[slot_of[kinds]]
    values = data.gather(np.arange(len(kinds)), policy)
    return (
        words,
        slot_of,
        np.asarray(settled(update, np.zeros((3, 16), np.float32), values, policy)),
    )


@pytest.fixture(scope="module")
def learned():
    return learn_slots(np.full(24, 12))


def test_property_1_a_slot_is_close_to_its_words(learned):
    words, slot_of, slots = learned
    cosines = words @ spectral.unit(slots).T
    assert np.array_equal(cosines.argmax(1), slot_of)
    assert cosines.max(1).mean() > 0.7


def test_property_2_slots_differ_as_their_words_do(learned):
    words, slot_of, slots = learned
    cosines = [
        toys.cosine(words[a] - words[b], slots[slot_of[a]] - slots[slot_of[b]])
        for a in range(24)
        for b in range(24)
        if slot_of[a] != slot_of[b]
    ]
    assert min(cosines) > 0.4 and np.mean(cosines) > 0.7


def test_property_3_a_very_frequent_word_does_not_take_over_its_slot(learned):
    counts = np.array([2000, *[12] * 23])
    words, _, slots = learn_slots(counts)
    naive = learn_slots(counts, updates.naive)[2]
    before = learned[2][0]
    assert toys.cosine(naive[0], words[0]) > 0.99  # As the source feared.
    assert toys.cosine(slots[0], before) > 0.97 > toys.cosine(words[0], before)
    assert toys.cosine(slots[0], before) > toys.cosine(slots[0], words[0])
