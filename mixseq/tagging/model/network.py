"""The trained part of a tagger."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from mixseq.tagging.model.states import Layers
from slotmix.nn.layers import Linear, dropout
from slotmix.pretrained.hub import Config

Variables = dict[str, Any]

ROW_LENGTH = 128
_ENCODER_DROPOUT = 0.1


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
    alone, and a residual one that sees its neighbours. A tag's score adds up one for its type,
    which B and I share, and one for being a B or an I, which all types share.
    """

    encoder: Config
    encoder_layer: Any  # The `Layer` of its architecture.
    layers: Layers
    width: int
    outputs: int
    dropout: float
    dtype: Any = np.float32  # Of the products in the encoder's layers.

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
                layer = self.encoder_layer(
                    self.encoder.of_layer(number),
                    _ENCODER_DROPOUT * training,
                    self.dtype,
                    name=f"layer_{number}",
                )
                states[number] = top = layer(top, segments)
            inputs = jnp.concatenate([states[number] for number in self.layers.read], -1)

        if training:
            inputs = dropout(self.make_rng("dropout"), inputs, self.dropout)
        small = nn.initializers.normal(0.3 / inputs.shape[-1] ** 0.5)
        hidden = nn.gelu(Linear(self.width, small, name="word")(inputs))
        hidden += nn.gelu(nn.Dense(self.width, name="context")(with_neighbours(hidden, segments)))
        tags = np.arange(self.outputs)
        scores = nn.Dense(self.outputs, kernel_init=nn.initializers.zeros, name="tags")(hidden)
        scores += nn.Dense(self.outputs, name="types")(hidden)[..., (tags + 1) // 2]
        scores += nn.Dense(3, name="places")(hidden)[..., np.where(tags, 2 - tags % 2, 0)]
        return scores, hidden


def relabelled(variables: Variables, sources: Sequence[int | None], outputs: int) -> Variables:
    """For other labels, each of which has the outputs of an earlier one, by number, or zeros."""
    params = dict(variables["params"])
    for name, each in ("types", 1), ("tags", 2):
        taken = [-1 if old is None else 1 + each * old + n for old in sources for n in range(each)]
        columns = np.pad([0, *taken], (0, outputs - 1 - len(taken)), constant_values=-1)
        params[name] = {
            key: old[..., columns] * (columns >= 0) for key, old in params[name].items()
        }
    return {**variables, "params": params}


def upgraded(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A stored model or checkpoint, with zeros for the shared scores if it is from before those."""
    zeros = {
        name.replace("/tags/", f"/{part}/"): np.zeros_like(array[..., :size])
        for name, array in arrays.items()
        for part, size in [("types", None), ("places", 3)]
        if "/tags/" in name
    }
    return zeros | dict(arrays)
