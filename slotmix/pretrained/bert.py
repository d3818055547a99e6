"""BERT (Devlin et al. 2019) and RoBERTa, which differs only in where its positions start."""

import dataclasses
import functools
from typing import Self

import jax
import numpy as np
from flax import linen as nn

from slotmix.errors import InputError
from slotmix.pretrained import layers
from slotmix.pretrained.hub import Checkpoint

MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")

_EMBEDDING_NAMES = {
    "words": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "types": "embeddings.token_type_embeddings",
    "norm": "embeddings.LayerNorm",
}
_LAYER_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "attended": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


@dataclasses.dataclass(frozen=True)
class Config:
    vocabulary: int
    width: int
    depth: int
    heads: int
    inner_width: int
    positions: int
    first_position: int
    types: int
    epsilon: float

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        given = checkpoint.config
        for key, known in {"hidden_act": "gelu", "position_embedding_type": "absolute"}.items():
            if given.get(key, known) != known:
                raise InputError(f"{checkpoint.name}: has {key}={given[key]}; only {known} is read")
        return cls(
            vocabulary=given["vocab_size"],
            width=given["hidden_size"],
            depth=given["num_hidden_layers"],
            heads=given["num_attention_heads"],
            inner_width=given["intermediate_size"],
            positions=given["max_position_embeddings"],
            first_position=0 if given["model_type"] == "bert" else given.get("pad_token_id", 1) + 1,
            types=given.get("type_vocab_size", 2),
            epsilon=given.get("layer_norm_eps", 1e-12),
        )


class Embeddings(nn.Module):
    """Ids and positions `[rows, length]` to the states of layer 0, `[rows, length, width]`."""

    config: Config

    @nn.compact
    def __call__(self, ids: jax.Array, positions: jax.Array) -> jax.Array:
        config = self.config
        embed = functools.partial(nn.Embed, features=config.width)
        states = embed(config.vocabulary, name="words")(ids)
        states += embed(config.positions, name="positions")(positions + config.first_position)
        states += embed(config.types, name="types")(0 * ids)
        return nn.LayerNorm(config.epsilon, name="norm")(states)


class Layer(nn.Module):
    """One post-norm Transformer layer over packed rows, `[rows, length, width]`."""

    config: Config
    dropout: float = 0.0

    @nn.compact
    def __call__(self, states: jax.Array, segments: jax.Array) -> jax.Array:
        config = self.config
        dense = functools.partial(nn.Dense, config.width)
        norm = functools.partial(nn.LayerNorm, config.epsilon)
        drop = nn.Dropout(self.dropout, deterministic=False)

        query, key, value = (dense(name=name)(states) for name in ("query", "key", "value"))
        attended = layers.attend(query, key, value, layers.same_segment(segments), config.heads)
        states = norm(name="attention_norm")(states + drop(dense(name="attended")(attended)))
        inner = nn.Dense(config.inner_width, name="expand")(states)
        inner *= 0.5 + 0.5 * jax.lax.erf(inner * 0.5**0.5)  # GELU. jax.nn's takes a slower erfc.
        return norm(name="output_norm")(states + drop(dense(name="contract")(inner)))


def load_embeddings(checkpoint: Checkpoint, config: Config) -> layers.Params:
    ids = np.zeros((1, 1), np.int32)
    shapes = layers.shapes_of(Embeddings(config).init, ids, ids)
    return layers.load_params(checkpoint, shapes, _EMBEDDING_NAMES, transposed=True)


def load_layer(checkpoint: Checkpoint, config: Config, number: int) -> layers.Params:
    """The weights of a layer, counted from 1."""
    names = {ours: f"encoder.layer.{number - 1}.{theirs}" for ours, theirs in _LAYER_NAMES.items()}
    return layers.load_params(checkpoint, _layer_shapes(config), names, transposed=True)


@functools.cache
def _layer_shapes(config: Config) -> layers.Params:
    states = np.zeros((1, 1, config.width), np.float32)
    return layers.shapes_of(Layer(config).init, states, np.zeros((1, 1), np.int32))
