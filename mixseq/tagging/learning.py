"""A tagger's loss, its optimiser and its training step."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax

from mixseq.tagging import mixing
from mixseq.tagging.model.network import Network

# From the percentage of the steps that are done, to the share of the peak learning rate.
SCHEDULE = optax.join_schedules(
    [optax.linear_schedule(0, 1, 10), optax.linear_schedule(1, 0, 90)], boundaries=[10]
)


class Batch(NamedTuple):
    """Packed rows of mixed sentences. A real sentence is a mix of itself with itself."""

    sources: chex.Array  # [rows, length, 2]: the first and the second parent, in `Plan.states`
    tags: chex.Array  # [rows, length, 2]
    weight: chex.Array  # [rows, length]: of the first parent
    segments: chex.Array  # [rows, length]
    counted: chex.Array  # [rows, length]: where a word is tagged


class Plan(NamedTuple):
    """What stays the same over a training. These are arrays, so a new round does not recompile."""

    states: chex.Array  # [places, width]: the frozen encoder's, of the labelled sentences
    scaling: Any
    seed: chex.Numeric
    steps: chex.Numeric
    rates: dict[str, Any]  # The peak learning rates of the "head" and of the "encoder".
    decays: dict[str, Any]  # Their weight decays.


class State(NamedTuple):
    params: Any
    moments: optax.OptState
    step: chex.Numeric


def soft_cross_entropy(logits: chex.Array, tags: chex.Array, weight: chex.Numeric) -> jax.Array:
    """-sum_k y_k log p_k, where y = weight * onehot(tags[0]) + (1 - weight) * onehot(tags[1]).

    Takes `[..., classes]`, `[..., 2]`, and `[...]` or a scalar. Returns `[...]`.
    """
    logits, tags = jnp.asarray(logits), jnp.asarray(tags)
    chex.assert_shape(tags, (*logits.shape[:-1], 2))
    first, second = jnp.unstack(jax.nn.one_hot(tags, logits.shape[-1]), axis=-2)
    return optax.softmax_cross_entropy(logits, mixing.blend(first, second, weight))


def loss(params: Any, plan: Plan, batch: Batch, key: jax.Array, network: Network) -> jax.Array:
    """The mean over the batch's words."""
    logits, _ = network.apply(
        {"params": params, "scaling": plan.scaling},
        mixing.mix_states(plan.states, batch.sources, batch.weight),
        batch.segments,
        training=True,
        rngs={"dropout": key},
    )
    losses = soft_cross_entropy(jnp.asarray(logits), batch.tags, batch.weight)
    return jnp.sum(losses * batch.counted) / jnp.maximum(jnp.sum(batch.counted), 1)


def optimizer(plan: Plan, step: chex.Numeric) -> optax.GradientTransformation:
    """AdamW on clipped gradients, with a rate and a decay each for the head and the encoder."""
    share = SCHEDULE(100 * (step + 0.5) / plan.steps)
    descents: Any = {
        part: optax.chain(optax.add_decayed_weights(plan.decays[part]), optax.scale(-share * rate))
        for part, rate in plan.rates.items()
    }
    return optax.chain(
        optax.clip_by_global_norm(5.0),
        optax.scale_by_adam(b2=0.99),
        optax.multi_transform(descents, _parts),
    )


def train_step(
    plan: Plan, state: State, batch: Batch, network: Network
) -> tuple[State, dict[str, jax.Array]]:
    key = jax.random.fold_in(jax.random.key(plan.seed), state.step)
    value, grads = jax.value_and_grad(loss)(state.params, plan, batch, key, network)
    updates, moments = optimizer(plan, state.step).update(grads, state.moments, state.params)
    params = optax.apply_updates(state.params, updates)
    return State(params, moments, state.step + 1), {"loss": value}


def _parts(params: Any) -> dict[str, str]:
    return {name: "encoder" if name.startswith("layer_") else "head" for name in params}
