"""A tagger's loss and its training step."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax

from mixseq.tagging import mixing
from mixseq.tagging.network import Network


class Batch(NamedTuple):
    """Packed rows of mixed sentences. A real sentence is a mix of itself with itself."""

    states: chex.Array  # [rows, length, 2, width]: of the first and the second parent
    tags: chex.Array  # [rows, length, 2]
    weight: chex.Array  # [rows, length]: of the first parent
    segments: chex.Array  # [rows, length]
    counted: chex.Array  # [rows, length]: where a word is tagged


def soft_cross_entropy(logits: jax.Array, tags: jax.Array, weight: jax.Array) -> jax.Array:
    """-sum_k y_k log p_k at each place, where y blends the one-hot labels of the two `tags`."""
    chex.assert_shape(tags, (*weight.shape, 2))
    first, second = jnp.unstack(jax.nn.one_hot(tags, logits.shape[-1]), axis=-2)
    return optax.softmax_cross_entropy(logits, mixing.blend(first, second, weight))


def loss(params: Any, scaling: Any, batch: Any, key: jax.Array, network: Network) -> jax.Array:
    """The mean over the batch's words."""
    first, second = jnp.unstack(batch.states.astype(jnp.float32), axis=-2)
    logits, _ = network.apply(
        {"params": params, "scaling": scaling},
        mixing.blend(first, second, batch.weight),
        batch.segments,
        training=True,
        rngs={"dropout": key},
    )
    losses = soft_cross_entropy(jnp.asarray(logits), batch.tags, batch.weight)
    return jnp.sum(losses * batch.counted) / jnp.maximum(jnp.sum(batch.counted), 1)


class Plan(NamedTuple):
    """What stays the same over a training. These are arrays, so a new round does not recompile."""

    scaling: Any
    seed: chex.Numeric
    steps: chex.Numeric
    rates: dict[str, Any]  # The peak learning rates of the "head" and of the "encoder".
    decays: dict[str, Any]  # Their weight decays.


class State(NamedTuple):
    params: Any
    moments: optax.OptState
    step: chex.Numeric


ADAM = optax.chain(optax.clip_by_global_norm(5.0), optax.scale_by_adam(b2=0.99))


def train_step(
    plan: Plan, state: State, batch: Batch, network: Network
) -> tuple[State, dict[str, jax.Array]]:
    """AdamW, at a rate that rises for a tenth of the steps and then falls to zero."""
    key = jax.random.fold_in(jax.random.key(plan.seed), state.step)
    value, grads = jax.value_and_grad(loss)(state.params, plan.scaling, batch, key, network)
    updates, moments = ADAM.update(grads, state.moments)
    progress = (state.step + 0.5) / plan.steps
    schedule = jnp.minimum(progress / 0.1, (1 - progress) / 0.9)

    def descend(path: Any, param: jax.Array, update: jax.Array) -> jax.Array:
        part = "encoder" if path[0].key.startswith("layer_") else "head"
        return param - schedule * plan.rates[part] * (update + plan.decays[part] * param)

    params = jax.tree.map_with_path(descend, state.params, updates)
    return State(params, moments, state.step + 1), {"loss": value}
