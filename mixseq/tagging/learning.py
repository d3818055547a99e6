"""A tagger's loss, its optimiser and its training step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax

from mixseq.tagging import mixing
from mixseq.tagging.model.network import Network
from mixseq.tagging.model.tags import allowed

# From the percentage of the steps that are done, to the share of the peak learning rate.
SCHEDULE = optax.join_schedules(
    [optax.linear_schedule(0, 1, 10), optax.linear_schedule(1, 0, 90)], boundaries=[10]
)
# What each wrong tag adds to a rival tagging's score (Gimpel and Smith 2010). 0 and 4 did worse.
MARGIN = 2.0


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
    tags: chex.Numeric  # How many of the network's outputs are in use.
    seed: chex.Numeric
    steps: chex.Numeric
    rates: dict[str, Any]  # The peak learning rates of the "head" and of the "encoder".
    decays: dict[str, Any]  # Their weight decays.


class State(NamedTuple):
    params: Any
    moments: optax.OptState
    step: chex.Numeric


def soft_labels(tags: chex.Array, weight: chex.Numeric, classes: int) -> jax.Array:
    """weight * onehot(tags[0]) + (1 - weight) * onehot(tags[1]), from `[..., 2]`."""
    chex.assert_shape(tags, (..., 2))
    first, second = jnp.unstack(jax.nn.one_hot(tags, classes), axis=-2)
    return mixing.blend(first, second, weight)


def soft_cross_entropy(logits: chex.Array, tags: chex.Array, weight: chex.Numeric) -> jax.Array:
    """-sum_k y_k log p_k for each word alone, where y is its `soft_labels`, as in the paper.

    Takes `[..., classes]`, `[..., 2]`, and `[...]` or a scalar. Returns `[...]`.
    """
    logits, tags = jnp.asarray(logits), jnp.asarray(tags)
    chex.assert_shape(tags, (*logits.shape[:-1], 2))
    return optax.softmax_cross_entropy(logits, soft_labels(tags, weight, logits.shape[-1]))


def chain_cross_entropy(scores: jax.Array, labels: jax.Array, opens: jax.Array) -> jax.Array:
    """The same over whole taggings, as in a CRF: log Z - sum y s, with Z over the valid ones.

    Takes `[length, classes]` twice, and `[length]`, true where a sentence begins. Returns
    `[length]`, whose sum over a sentence is its loss.
    """
    chex.assert_equal_shape([scores, labels])
    chex.assert_shape(opens, scores.shape[:1])
    steps, scores = allowed(scores.shape[1]), jax.nn.log_softmax(scores)

    def advance(before: jax.Array, word: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        reached = jnp.where(word[1], steps[0], before @ steps) * word[0]
        return reached / reached.sum(), reached.sum()

    _, gains = jax.lax.scan(advance, steps[0], (jnp.exp(scores) + 1e-12, opens))
    return jnp.log(gains) - jnp.sum(labels * scores, axis=-1)


def made_valid(labels: jax.Array, opens: jax.Array) -> jax.Array:
    """Gives to B the weight of an I that continues nothing, as where a window has cut a span."""
    chex.assert_shape(opens, labels.shape[:1])
    steps = allowed(labels.shape[1])
    room = jnp.where(opens[:, None], steps[0], jnp.roll(labels, 1, axis=0) @ steps)
    excess = jnp.maximum(labels - room, 0)
    return labels - excess + jnp.roll(excess, -1, axis=1)


def row_loss(scores: jax.Array, row: Batch, in_use: chex.Numeric) -> jax.Array:
    """The total loss of one packed row, under the `MARGIN`."""
    words = jnp.argsort(~row.counted, stable=True)  # Other places go to the end, out of the chain.
    scores, row = jax.tree.map(lambda column: column[words], (scores, row))
    opens = jnp.diff(row.segments, prepend=-2) != 0
    labels = made_valid(soft_labels(row.tags, row.weight, scores.shape[1]), opens)
    scores = jnp.where(jnp.arange(scores.shape[1]) < in_use, scores - MARGIN * labels, -1e4)
    return jnp.sum(chain_cross_entropy(scores, labels, opens), where=row.counted)


def loss(
    params: Any, plan: Plan, batch: Batch, key: jax.Array, network: Network, blend: Callable
) -> jax.Array:
    """The mean over the batch's words."""
    scores, _ = network.apply(
        {"params": params, "scaling": plan.scaling},
        mixing.mix_states(plan.states, batch.sources, batch.weight, blend),
        batch.segments,
        training=True,
        rngs={"dropout": key},
    )
    losses = jax.vmap(row_loss, in_axes=(0, 0, None))(jnp.asarray(scores), batch, plan.tags)
    return losses.sum() / jnp.maximum(jnp.sum(batch.counted), 1)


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
    plan: Plan, state: State, batch: Batch, network: Network, blend: Callable = mixing.blend
) -> tuple[State, dict[str, jax.Array]]:
    key = jax.random.fold_in(jax.random.key(plan.seed), state.step)
    value, grads = jax.value_and_grad(loss)(state.params, plan, batch, key, network, blend)
    updates, moments = optimizer(plan, state.step).update(grads, state.moments, state.params)
    params = optax.apply_updates(state.params, updates)
    return State(params, moments, state.step + 1), {"loss": value}


def _parts(params: Any) -> dict[str, str]:
    return {name: "encoder" if name.startswith("layer_") else "head" for name in params}
