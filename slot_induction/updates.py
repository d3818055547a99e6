"""How slot vectors learn from the selector's choices.

An update takes `[K, d]` slots, the N values of a batch, the `[N, K]` policy (0 for padding) and a
step size alpha in (0, 1], and returns new slots.
"""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp

from slot_induction import glove
from slot_induction.features.batches import Values

Update = Callable[[jax.Array, Values, jax.Array, float], jax.Array]

ANCHOR = 10.0  # How firmly a slot is held near its values, in directions that contexts leave free.


def naive(slots: jax.Array, values: Values, policy: jax.Array, alpha: float) -> jax.Array:
    """Sa += alpha (Wa - Sa), averaged over the values that chose the slot."""
    return slots + alpha * _pull(slots, values.vectors, policy, policy.sum(0))


def negative_sampling(
    slots: jax.Array, values: Values, policy: jax.Array, alpha: float
) -> jax.Array:
    """Sa += alpha (Wa - Sa) for each true context, and Sa -= alpha (Wa - Sa) for each false one.

    Where the false ones prevail a slot runs away, so it is kept as short as the longest vector.
    """
    true, false = values.observed.sum(1, keepdims=True), values.sampled.sum(1, keepdims=True)
    pairs = jnp.sum(policy * (true + false), axis=0)
    moved = slots + alpha * _pull(slots, values.vectors, policy * (true - false), pairs)
    longest = jnp.linalg.norm(values.vectors, axis=1).max()
    return moved * jnp.minimum(1, longest / (jnp.linalg.norm(moved, axis=1, keepdims=True) + 1e-9))


def glove_like(slots: jax.Array, values: Values, policy: jax.Array, alpha: float) -> jax.Array:
    """A gradient step on `objective`, kept stable by a bound on each slot's curvature."""
    gradients = jax.grad(objective)(slots, values, policy)
    curvatures = (
        jnp.sum(values.weights * jnp.sum(values.contexts**2, -1), 1) + ANCHOR * values.shares
    )
    return slots - alpha * gradients / (curvatures @ policy + 1)[:, None]


def objective(slots: jax.Array, values: Values, policy: jax.Array) -> jax.Array:
    """The expectation under the policy of `glove_costs`, plus 0.5 ANCHOR f(n) / n |S - W|^2."""
    values, policy = jax.lax.stop_gradient((values, policy))
    anchors = 0.5 * ANCHOR * values.shares[:, None] * squared_distances(values.vectors, slots)
    return jnp.sum(policy * (glove_costs(slots, values) + anchors))


def glove_costs(slots: jax.Array, values: Values) -> jax.Array:
    """`[values, K]`: the sum over a value's cells of 0.5 f(X) (s . w~ + b + b~ - log X)^2."""
    chex.assert_equal_shape_suffix([slots, values.contexts], 1)
    predicted = values.contexts @ slots.T
    return glove.loss(predicted, values.targets[..., None], values.weights[..., None]).sum(1)


def squared_distances(vectors: jax.Array, slots: jax.Array) -> jax.Array:
    return jnp.sum(vectors**2, 1)[:, None] - 2 * vectors @ slots.T + jnp.sum(slots**2, 1)


def _pull(slots: jax.Array, vectors: jax.Array, weights: jax.Array, totals: jax.Array) -> jax.Array:
    pulls = weights.T @ vectors - weights.sum(0)[:, None] * slots
    return pulls / jnp.maximum(totals, 1)[:, None]


UPDATES: dict[str, Update] = {
    "glove": glove_like,
    "naive": naive,
    "negative_sampling": negative_sampling,
}
