"""The selector: a linear policy that picks a slot for each value of one sentence, and its losses.

A loss takes `[values, slots]` logits and rewards and a key, and returns a loss for each value.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax

from slot_induction import spectral

Loss = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]

ENTROPY_BONUS, EPSILON = 1.0, 0.05
CLOSED = -1e4  # The bias of a slot that is not in use.
_SHRINKAGE, _SOFTENING = 0.003, 0.3


class Params(NamedTuple):
    weights: chex.Array  # [inputs, slots]
    biases: chex.Array  # [slots]


def logits(params: Params, inputs: chex.Array) -> chex.Array:
    """`[values, inputs]` to `[values, slots]`, in NumPy or JAX as the arguments are."""
    return inputs @ params.weights + params.biases


def choose(params: Params, inputs: np.ndarray) -> np.ndarray:
    """The likeliest slot of each value."""
    return np.argmax(logits(params, inputs), axis=1)


def imitating(inputs: np.ndarray, slots: np.ndarray, count: int) -> Params:
    """A soft policy that mostly agrees with `slots`, by linear discriminant analysis."""
    sizes = np.bincount(slots, minlength=count).astype(np.float32)
    means = spectral.centroids(inputs, slots, count)
    within = (inputs.T @ inputs - (means.T * sizes) @ means) / len(inputs)
    centre = inputs.mean(0)
    weights = np.linalg.solve(within + _SHRINKAGE * np.eye(len(within)), (means - centre).T)
    biases = np.log((sizes + 0.1) / len(inputs)) - np.sum((means + centre).T * weights, 0) / 2
    weights, biases = weights * (sizes > 0), np.where(sizes > 0, _SOFTENING * biases, CLOSED)
    return Params(np.float32(_SOFTENING) * weights.astype(np.float32), biases.astype(np.float32))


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
