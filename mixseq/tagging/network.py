"""The trained part of a tagger, its loss and its step."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

from mixseq.tagging import mixing
from mixseq.tagging.states import Layers
from slotmix.pretrained import bert

Variables = dict[str, Any]

ROW_LENGTH = 128
_ENCODER_DROPOUT = 0.1


def dropout(key: jax.Array, values: jax.Array, rate: float) -> jax.Array:
    """Dropout whose mask is a multiply-shift hash of a number a row and a number a column.

    A random number for each element would take longer on a CPU than the rest of the step.
    """
    row_key, column_key = jax.random.split(key)
    rows = jax.random.bits(row_key, (*values.shape[:-1], 1), jnp.uint32)
    columns = jax.random.bits(column_key, values.shape[-1:], jnp.uint32) | 1
    return jnp.where(rows * columns >= jnp.uint32(rate * 2**32), values / (1 - rate), 0)


def with_neighbours(values: jax.Array, segments: jax.Array) -> jax.Array:
    """Each place beside those before and after it in its sentence: `[rows, length, 3 width]`."""
    length = segments.shape[1]
    values = jnp.pad(values, [(0, 0), (1, 1), (0, 0)])
    around = jnp.pad(segments, [(0, 0), (1, 1)], constant_values=-1)
    views = (slice(start, start + length) for start in range(3))
    return jnp.concatenate(
        [values[:, v] * (around[:, v] == segments)[..., None] for v in views], -1
    )


class Network(nn.Module):
    """Frozen states `[rows, length, frozen layers * width]` to logits and the head's last layer.

    The encoder's trained layers, if any, go on from the top frozen one. The head standardises the
    frozen layers that it reads, by the `scaling` collection; then has a hidden layer for each place
    alone, and a residual one that sees its neighbours.
    """

    encoder: bert.Config
    layers: Layers
    width: int
    outputs: int
    dropout: float

    @nn.compact
    def __call__(
        self, frozen: jax.Array, segments: jax.Array, training: bool = False
    ) -> tuple[jax.Array, jax.Array]:
        frozen, count = frozen.astype(jnp.float32), len(self.layers.frozen)
        mean = self.variable("scaling", "mean", jnp.zeros, frozen.shape[-1]).value
        scale = self.variable("scaling", "scale", jnp.ones, frozen.shape[-1]).value
        inputs = (frozen - mean) * scale
        if self.layers.trained:
            states = dict(zip(self.layers.frozen, jnp.split(inputs, count, -1)))
            top = frozen[..., -self.encoder.width :]
            for number in self.layers.trained:
                layer = bert.Layer(
                    self.encoder, _ENCODER_DROPOUT * training, name=f"layer_{number}"
                )
                states[number] = top = layer(top, segments)
            inputs = jnp.concatenate([states[number] for number in self.layers.read], -1)

        if training:
            inputs = dropout(self.make_rng("dropout"), inputs, self.dropout)
        # A kernel of [out, in] spares a CPU the transposing of the inputs for its gradient.
        small = nn.initializers.normal(0.3 / inputs.shape[-1] ** 0.5)
        word = nn.Einsum(
            (self.width, inputs.shape[-1]), "rli,oi->rlo", kernel_init=small, name="word"
        )
        hidden = nn.gelu(word(inputs))
        hidden += nn.gelu(nn.Dense(self.width, name="context")(with_neighbours(hidden, segments)))
        return nn.Dense(self.outputs, name="tags")(hidden), hidden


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
