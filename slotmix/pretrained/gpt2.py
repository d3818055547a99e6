"""GPT-2 (Radford et al. 2019), as a judge of how likely a text is."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from slotmix.nn import layers
from slotmix.pretrained.hub import Checkpoint, Config
from slotmix.pretrained.pieces import WordPieces
from slotmix.runtime import batching, devices

PREFIXES = ("transformer",)
_BLOCK_NAMES = {
    "attention_norm": "ln_1",
    "projections": "attn.c_attn",
    "attended": "attn.c_proj",
    "inner_norm": "ln_2",
    "expand": "mlp.c_fc",
    "contract": "mlp.c_proj",
}
_ENDS_NAMES = {"words": "wte", "positions": "wpe", "norm": "ln_f"}


def read_config(checkpoint: Checkpoint) -> Config:
    checkpoint.require(
        activation_function="gelu_new",
        scale_attn_weights=True,
        scale_attn_by_inverse_layer_idx=False,
    )
    given = checkpoint.setting
    return Config(
        vocabulary=given("vocab_size"),
        width=given("n_embd"),
        depth=given("n_layer"),
        heads=given("n_head"),
        inner_width=given("n_inner", 4 * given("n_embd")),
        positions=given("n_positions"),
        epsilon=given("layer_norm_epsilon", 1e-5),
    )


class Block(nn.Module):
    """One pre-norm causal Transformer layer over packed rows, `[rows, length, width]`."""

    config: Config

    @nn.compact
    def __call__(self, states: jax.Array, segments: jax.Array) -> jax.Array:
        config, dense = self.config, layers.Linear
        normed = nn.LayerNorm(config.epsilon, name="attention_norm")(states)
        query, key, value = jnp.split(dense(3 * config.width, name="projections")(normed), 3, -1)
        mask = jnp.tril(layers.same_segment(segments, segments))
        attended, _ = layers.attend(query, layers.by_head(key, value, config.heads), mask)
        states += dense(config.width, name="attended")(attended)
        normed = nn.LayerNorm(config.epsilon, name="inner_norm")(states)
        inner = nn.gelu(dense(config.inner_width, name="expand")(normed), approximate=True)
        return states + dense(config.width, name="contract")(inner)


class Ends(nn.Module):
    """The input and output layers, which share the table of words."""

    config: Config

    def setup(self) -> None:
        embed = functools.partial(nn.Embed, features=self.config.width, embedding_init=layers.UNSET)
        self.words, self.positions = embed(self.config.vocabulary), embed(self.config.positions)
        self.norm = nn.LayerNorm(self.config.epsilon)

    def embed(self, ids: jax.Array, positions: jax.Array) -> jax.Array:
        return self.words(ids) + self.positions(positions)

    def negative_log_prob(self, states: jax.Array, following: jax.Array) -> jax.Array:
        """-log p(following piece), `[rows, length]`."""
        logits = self.words.attend(self.norm(states))
        chosen = jnp.take_along_axis(logits, following[..., None], -1)[..., 0]
        return nn.logsumexp(logits, -1) - chosen

    def __call__(self, states: jax.Array, ids: jax.Array) -> jax.Array:
        return self.negative_log_prob(states + self.embed(ids, ids), ids)  # For `init` alone.


class LanguageModel:
    """A pretrained model of the GPT-2 family."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.name, self.config = checkpoint.name, read_config(checkpoint)
        self.pieces = WordPieces(checkpoint)
        self._checkpoint = checkpoint

    def log_perplexities(self, texts: Sequence[str]) -> np.ndarray:
        """The mean of -log p(piece | those before) over each text; 0 for an empty one.

        The start token comes before the first piece, so a text of one piece has a value too.
        A text too long for the model is windowed.
        """
        pieces = self.pieces.of_texts(texts)
        lengths = np.array([len(text) for text in pieces], np.int64)
        following = np.array([piece for text in pieces for piece in text], np.int32)
        ids = np.roll(following, 1)
        ids[batching.starts_of(lengths)[lengths > 0]] = self.pieces.first

        longest = self.config.positions
        spans = batching.windows(lengths, longest)
        row_lengths = [*(length for length in (64, 256) if length < longest), longest]
        losses = np.zeros(len(ids))
        for rows in batching.pack(spans.lengths, row_lengths, layers.places_per_batch()):
            index, owned = rows.indices(spans.starts), spans.owns(*rows)
            computed = self._losses(ids[index], following[index], rows)
            losses[index[owned]] = np.asarray(computed)[owned]
        totals = np.bincount(np.repeat(np.arange(len(texts)), lengths), losses, len(texts))
        return totals / np.maximum(lengths, 1)

    def _losses(self, ids: np.ndarray, following: np.ndarray, rows: batching.Packed) -> jax.Array:
        ids, following, rows = devices.shard((ids, following, rows), local=True)
        ends, blocks = self._params
        states = layers.apply(Ends(self.config), ends, ids, rows.positions, method="embed")
        for block in blocks:
            states = layers.apply(Block(self.config), block, states, rows.segments)
        return layers.apply(Ends(self.config), ends, states, following, method="negative_log_prob")

    @functools.cached_property
    def _params(self) -> tuple[layers.Params, list[layers.Params]]:
        """The output layer stays float32, since a few of its inputs dwarf the rest."""
        load, blocks = self._checkpoint.params, []
        for number in range(self.config.depth):
            names = {ours: f"h.{number}.{theirs}" for ours, theirs in _BLOCK_NAMES.items()}
            block = load(Block(self.config), names, transposed=True)
            blocks.append(layers.for_inference(block, layers.product_type()))
        return devices.replicate((load(Ends(self.config), _ENDS_NAMES), blocks), local=True)
