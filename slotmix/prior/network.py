"""The prior's network: a BiLSTM over the encoder's states, with three outputs for each unit."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from flax import linen as nn

from slotmix.nn import layers
from slotmix.prior import FIRST, LAST, MIDDLE, NAME_WIDTH, ONLY, PLACES, SLOT_WIDTH
from slotmix.prior.inputs import FORMS

WIDTH = 256
ROW = 64  # Units in a packed row.


class Outputs(NamedTuple):
    """For each unit. The vector of a span is the mean of its units'.

    Attributes:
      places: `[..., PLACES]` log probabilities.
      slots: `[..., SLOT_WIDTH]`. Two mentions of one slot point the same way.
      names: `[..., NAME_WIDTH]`. Its product with a name's vector is that name's logit.
    """

    places: chex.Array
    slots: chex.Array
    names: chex.Array


def places(length: int) -> list[int]:
    """The place of each unit of a value."""
    return [ONLY] if length == 1 else [FIRST, *[MIDDLE] * (length - 2), LAST]


def same_slot_logits(cosines: chex.Array) -> chex.Array:
    """The log odds that two mentions fill one slot: even at a cosine of a half."""
    return 10 * (cosines - 0.5)


def _dense(features: int, name: str) -> nn.Module:
    return layers.Linear(features, nn.initializers.lecun_normal(in_axis=-1, out_axis=-2), name=name)


class Lstm(nn.Module):
    """Reads `[rows, length, width]` from the left, and starts afresh at each new segment."""

    @nn.compact
    def __call__(self, inputs: jax.Array, segments: jax.Array) -> jax.Array:
        recurrent = self.param("recurrent", nn.initializers.lecun_normal(), (WIDTH, 4 * WIDTH))

        def step(state: jax.Array, now: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            hidden, cell = state * now[1][:, None]
            enter, forget, show, new = jnp.split(now[0] + hidden @ recurrent, 4, axis=-1)
            cell = nn.sigmoid(forget + 1) * cell + nn.sigmoid(enter) * jnp.tanh(new)
            hidden = nn.sigmoid(show) * jnp.tanh(cell)
            return jnp.stack([hidden, cell]), hidden

        gates = _dense(4 * WIDTH, "gates")(inputs.swapaxes(0, 1))
        continues = segments == jnp.roll(segments, 1, axis=1)
        start = jnp.zeros((2, len(inputs), WIDTH))
        return jax.lax.scan(step, start, (gates, continues.T))[1].swapaxes(0, 1)


class Network(nn.Module):
    """From `[rows, length, features]` and the rows' segments to `Outputs`."""

    dropout: float = 0.0

    @nn.compact
    def __call__(self, features: jax.Array, segments: jax.Array) -> Outputs:
        def drop(values: jax.Array) -> jax.Array:
            rate = self.dropout
            return layers.dropout(self.make_rng("dropout"), values, rate) if rate else values

        features = features.astype(jnp.float32)
        states, forms = features[..., :-FORMS], features[..., -FORMS:]
        states = drop(jax.nn.standardize(states))
        units = nn.gelu(_dense(WIDTH, "states")(states) + _dense(WIDTH, "forms")(forms))
        forward = Lstm(name="forward")(drop(units), segments)
        backward = Lstm(name="backward")(drop(units)[:, ::-1], segments[:, ::-1])[:, ::-1]
        read = drop(jnp.concatenate([units, forward, backward], axis=-1))
        hidden = nn.gelu(_dense(WIDTH, "hidden")(read))
        return Outputs(
            nn.log_softmax(_dense(PLACES, "places")(hidden)),
            _dense(SLOT_WIDTH, "slots")(hidden),
            _dense(NAME_WIDTH, "names")(hidden),
        )
