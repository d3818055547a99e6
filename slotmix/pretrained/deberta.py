"""DeBERTa-v3 (He et al. 2021): BERT's layers, with attention to the distance between two pieces."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from slotmix.errors import InputError
from slotmix.nn import layers
from slotmix.pretrained import bert, hub

PREFIXES = ("deberta",)
_LAYER_NAMES = bert.LAYER_NAMES | {
    name: f"attention.self.{name}_proj" for name in ("query", "key", "value")
}
_SHARED_NAMES = {"distances": "encoder.rel_embeddings", "distance_norm": "encoder.LayerNorm"}
_V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
}

word_table = bert.word_table


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(hub.Config):
    buckets: int  # Of distance, in each direction.
    farthest: int  # The distance at which they run out.


def read_config(checkpoint: hub.Checkpoint) -> Config:
    checkpoint.require(hidden_act="gelu", conv_kernel_size=0, type_vocab_size=0)
    given = checkpoint.setting
    has_terms = all(term in str(given("pos_att_type")) for term in ("c2p", "p2c"))
    if not (
        _V3.items() <= checkpoint.config.items() and has_terms and given("position_buckets") > 0
    ):
        raise InputError(f"{checkpoint.name}: is not a DeBERTa-v3, the only DeBERTa that is read")
    sizes, farthest = bert.read_sizes(checkpoint), given("max_relative_positions", -1)
    return Config(
        **sizes,
        epsilon=given("layer_norm_eps", 1e-7),
        buckets=given("position_buckets"),
        farthest=farthest if farthest > 0 else sizes["positions"],
    )


def distance_rows(length: int, config: Config) -> np.ndarray:
    """`[queries, keys]`: the row of the table for each distance, exact if near and then by log."""
    distances, half = np.subtract.outer(np.arange(length), np.arange(length)), config.buckets // 2
    far = np.log(np.maximum(abs(distances), half) / half) / np.log((config.farthest - 1) / half)
    buckets = np.minimum(abs(distances), half) + np.ceil(far * (half - 1)).astype(int)
    return np.clip(config.buckets + np.sign(distances) * buckets, 0, 2 * config.buckets - 1)


class Embeddings(nn.Module):
    """Positions play no part here."""

    config: Config

    @nn.compact
    def __call__(self, words: jax.Array, positions: jax.Array) -> jax.Array:
        return nn.LayerNorm(self.config.epsilon, name="norm")(words)


class Layer(bert.Layer):
    """Each layer has its own copy of the table of distances, so that it can be run alone."""

    config: Config

    @nn.nowrap
    def attend(self, states: jax.Array, mask: jax.Array) -> jax.Array:
        """softmax((q_i k_j + q_i K(d_ij) + Q(d_ij) k_j) / sqrt(3 depth)) v."""
        config = self.config
        query, key, value = (self.dense(config.width, name) for name in ("query", "key", "value"))
        table = nn.Embed(
            2 * config.buckets, config.width, embedding_init=layers.UNSET, name="distances"
        )
        rows = distance_rows(states.shape[1], config)
        used = table.embedding[rows.min() : rows.max() + 1]
        used, rows = nn.LayerNorm(config.epsilon, name="distance_norm")(used), rows - rows.min()

        def scores(content: jax.Array, distances: jax.Array, rows: np.ndarray) -> jax.Array:
            content, distances = (
                x.reshape(*x.shape[:-1], config.heads, -1) for x in (content, distances)
            )
            products = jnp.einsum("bihd,rhd->bhir", content, distances)
            return products[:, :, np.arange(len(rows))[:, None], rows]

        queries, keys = query(states), key(states)
        bias = scores(queries, key(used), rows) + scores(keys, query(used), rows.T).mT
        bias *= (3 * config.width / config.heads) ** -0.5
        memory = layers.by_head(keys, value(states), config.heads)
        return layers.attend(queries * 3**-0.5, memory, mask, bias)[0]


def load_layer(checkpoint: hub.Checkpoint, config: Config, number: int) -> layers.Params:
    if number == 0:
        return checkpoint.params(Embeddings(config), bert.EMBEDDING_NAMES)
    names = {ours: f"encoder.layer.{number - 1}.{theirs}" for ours, theirs in _LAYER_NAMES.items()}
    return checkpoint.params(Layer(config), names | _SHARED_NAMES)
