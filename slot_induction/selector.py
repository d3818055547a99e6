"""The losses of the selector, whose `linear_policy` picks a slot for each value of one sentence.

A loss takes `[values, slots]` logits and rewards and a key, and returns a loss for each value.
"""

import functools
from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
import optax

from slot_induction.linear_policy import CLOSED

Loss = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]

ENTROPY_BONUS, EPSILON = 1.0, 0.05


def entropy(logits: jax.Array) -> jax.Array:
    return -jnp.sum(jax.nn.softmax(logits) * jax.nn.log_softmax(logits), axis=-1)


def exact_policy_gradient(logits: jax.Array, rewards: jax.Array, key: jax.Array) -> jax.Array:
    """-E[r] under the policy, less an entropy bonus. Slots are few, so the sum is exact."""
    chex.assert_equal_shape([logits, rewards])
    return -jnp.sum(jax.nn.softmax(logits) * rewards, axis=-1) - ENTROPY_BONUS * entropy(logits)


def sampled_policy_gradient(logits: jax.Array, rewards: jax.Array, key: jax.Array) -> jax.Array:
    """-(r(a) - b) log pi(a) for a ~ pi (Williams 1992), with the expected reward as baseline b."""
    chex.assert_equal_shape([logits, rewards])
    actions = jax.random.categorical(key, logits)
    advantages = _of(rewards, actions) - jnp.sum(jax.nn.softmax(logits) * rewards, axis=-1)
    log_odds = _of(jax.nn.log_softmax(logits), actions)
    return -jax.lax.stop_gradient(advantages) * log_odds - ENTROPY_BONUS * entropy(logits)


def q_learning(
    explore: Callable[[jax.Array, jax.Array], jax.Array],
    logits: jax.Array,
    rewards: jax.Array,
    key: jax.Array,
) -> jax.Array:
    """MUSE's (Lee and Chen 2017): cross-entropy from Q = sigmoid(logit) to exp(r - max r)."""
    chex.assert_equal_shape([logits, rewards])
    actions = explore(key, logits)
    best = jnp.max(rewards, axis=-1, where=is_open(logits), initial=-jnp.inf)
    targets = jnp.exp(_of(rewards, actions) - best)
    return optax.sigmoid_binary_cross_entropy(_of(logits, actions), targets)


def greedy(key: jax.Array, logits: jax.Array) -> jax.Array:
    return jnp.argmax(logits, axis=-1)


def epsilon_greedy(key: jax.Array, logits: jax.Array) -> jax.Array:
    whether, which = jax.random.split(key)
    any_open = jax.random.categorical(which, jnp.where(is_open(logits), 0.0, -jnp.inf))
    exploring = jax.random.bernoulli(whether, EPSILON, any_open.shape)
    return jnp.where(exploring, any_open, greedy(key, logits))


def is_open(logits: jax.Array) -> jax.Array:
    return logits > CLOSED / 2


def _of(scores: jax.Array, actions: jax.Array) -> jax.Array:
    return jnp.take_along_axis(scores, actions[..., None], axis=-1)[..., 0]


LOSSES: dict[str, Loss] = {
    "exact": exact_policy_gradient,
    "sampled": sampled_policy_gradient,
    "q_greedy": functools.partial(q_learning, greedy),
    "q_epsilon": functools.partial(q_learning, epsilon_greedy),
    "q_boltzmann": functools.partial(q_learning, jax.random.categorical),
}
