import functools

import jax
import numpy as np
import optax
import pytest
from scipy import special

from slot_induction import linear_policy, rewards, selector, settings, training, updates

from . import toys

KEY = np.zeros(2, np.uint32)


@functools.partial(jax.jit, static_argnums=0)
def gradient(loss, logits, earned):
    return jax.grad(lambda logits: loss(logits, earned, KEY).sum())(logits)


def test_every_choice_of_selector_exists():
    assert set(settings.SELECTORS) == set(selector.LOSSES)


def test_the_exact_gradient_is_that_of_the_expected_reward_and_the_entropy(rng):
    logits, earned = rng.normal(size=(2, 5))

    def gain(logits):
        policy = special.softmax(logits)
        return policy @ earned - selector.ENTROPY_BONUS * policy @ np.log(policy)

    expected = [(gain(logits - step) - gain(logits + step)) / 2e-5 for step in 1e-5 * np.eye(5)]
    found = gradient(selector.exact_policy_gradient, logits[None], earned[None])
    np.testing.assert_allclose(found[0], expected, atol=1e-5)


def test_the_sampled_gradient_averages_to_the_exact_one(rng):
    logits, earned = np.float32(rng.normal(size=(2, 1, 5)))
    exact = gradient(selector.exact_policy_gradient, logits, earned)[0]
    many = np.repeat(logits, 40_000, 0), np.repeat(earned, 40_000, 0)
    draws = np.asarray(gradient(selector.sampled_policy_gradient, *many))
    errors = draws.std(0) / np.sqrt(len(draws))
    assert errors.min() > 0 and errors.max() < 0.02 * np.abs(exact).max()
    assert np.all(np.abs(draws.mean(0) - exact) < 4 * errors)

    shifted = gradient(selector.sampled_policy_gradient, many[0], many[1] + 100)
    np.testing.assert_allclose(shifted, draws, atol=1e-3)  # The baseline takes a constant away.


@pytest.mark.parametrize("name", ["q_greedy", "q_epsilon", "q_boltzmann"])
def test_q_learning_moves_one_open_slot_towards_its_reward(name):
    logits, earned = np.float32([1, 0, -1, linear_policy.CLOSED]), np.float32([-1, 0, -2, 5])
    many = np.tile(logits, (20_000, 1)), np.tile(earned, (20_000, 1))
    found = np.asarray(gradient(selector.LOSSES[name], *many))
    tried = found != 0
    assert np.all(tried.sum(1) == 1)
    np.testing.assert_allclose(found, tried * (special.expit(logits) - np.exp(earned)), atol=1e-5)
    shares = {
        "q_greedy": [1, 0, 0, 0],
        "q_epsilon": [1 - selector.EPSILON, 0, 0, 0]
        + selector.EPSILON * np.array([1, 1, 1, 0]) / 3,
        "q_boltzmann": special.softmax(logits),
    }
    np.testing.assert_allclose(tried.mean(0), shares[name], atol=0.012)


def test_the_first_selector_imitates_its_start_and_never_picks_an_empty_slot(rng):
    slots = rng.choice([0, 2, 3], 300)
    inputs = np.float32(2 * np.eye(6)[slots] + rng.normal(0, 0.2, (300, 6)))
    logits = linear_policy.logits(linear_policy.imitating(inputs, slots, 5), inputs)
    assert np.array_equal(logits.argmax(1), slots)
    assert np.all(selector.is_open(logits) == [True, False, True, True, False])


def start(rng):
    params = linear_policy.Params(np.float32(rng.normal(0, 0.1, (6, 3))), np.zeros(3, np.float32))
    slots = np.float32(rng.normal(0, 0.3, (3, 4)))
    return training.State(params, slots, optax.adam(0.0).init(params), KEY)


def step(earn=None, update=updates.glove_like):
    earn = earn or tuple(rewards.REWARDS.values())
    options = {"learn": selector.exact_policy_gradient, "learning_rate": 0.05, "alpha": 0.3}
    return functools.partial(training.step, earn=earn, update=update, **options)


@pytest.mark.parametrize("name", selector.LOSSES)
def test_each_selector_learns_which_slot_pays(name, rng):
    best, logits = rng.integers(4, size=20_000), np.zeros((20_000, 4), np.float32)
    for _ in range(25):
        order = rng.permutation(len(best))  # The key is fixed, so this gives each row new draws.
        best, logits = best[order], logits[order]
        earned = 4 * np.eye(4, dtype=np.float32)[best]
        logits -= np.asarray(gradient(selector.LOSSES[name], logits, earned))
    assert np.mean(logits.argmax(1) == best) > 0.99


def test_steps_teach_the_selector_and_move_the_slots(rng):
    batch, best = toys.values(rng, (16, 4)), rng.integers(3, size=(16, 4))
    paying = np.eye(6, dtype=np.float32)[best]
    batch = batch._replace(inputs=paying, evidence=4 * paying[..., :3])
    one = step(earn=(rewards.evidence,), update=updates.naive)
    state = jax.lax.fori_loop(0, 300, lambda _, now: one(now, batch)[0], start(rng))
    assert np.array_equal(np.argmax(linear_policy.logits(state.params, batch.inputs), -1), best)
    means = [batch.vectors[best == slot].mean(0) for slot in range(3)]
    np.testing.assert_allclose(state.slots, means, atol=0.05)


@pytest.mark.parametrize("name", updates.UPDATES)
def test_padding_changes_nothing(name, rng):
    mask = np.arange(4) < np.array([[4], [2], [1], [0]])
    state, batch = start(rng), toys.values(rng, (4, 4))._replace(mask=mask)

    def refill(real, other):
        return np.where(mask.reshape(4, 4, *[1] * (real.ndim - 2)), real, other)

    refilled = jax.tree.map(refill, batch, toys.values(rng, (4, 4)))._replace(mask=mask)
    one = jax.jit(step(update=updates.UPDATES[name]))
    for a, b in zip(*(jax.tree.leaves(one(state, given)) for given in (batch, refilled))):
        np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-6, equal_nan=False)


def test_the_selectors_loss_reaches_neither_word_vectors_nor_slots(rng):
    state, values = start(rng), toys.values(rng, (4,))
    variant = {"learn": selector.exact_policy_gradient, "earn": tuple(rewards.REWARDS.values())}

    def loss(params, slots, words):
        return training.sentence_loss(params, slots, values._replace(**words), KEY, **variant)[0]

    words = {name: getattr(values, name) for name in ("inputs", "vectors", "contexts")}
    own, *others = jax.jit(jax.grad(loss, (0, 1, 2)))(state.params, state.slots, words)
    assert np.all(own.weights != 0)
    assert not any(np.any(leaf) for leaf in jax.tree.leaves(others))
