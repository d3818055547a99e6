"""Each family's config.json as a `Design`, and the names that its files give our weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from mixseq.translation.model.transformer import ACTIVATIONS, Design, Transformer
from mixseq.translation.ragged import END, PAD
from mixseq.translation.settings import Shape
from slotmix.errors import InputError
from slotmix.nn.layers import Params
from slotmix.pretrained.hub import Checkpoint

PREFIXES = ("model",)

_T5_NAMES = {
    "embedding": "shared.weight",
    "output": "lm_head.weight",
    "encoder_distances": "encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
    "decoder_distances": "decoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
    "encoder_norm": "encoder.final_layer_norm",
    "decoder_norm": "decoder.final_layer_norm",
    "layer": "{stack}.block.{number}.layer",
    "own": "0.SelfAttention",
    "own_norm": "0.layer_norm",
    "cross": "1.EncDecAttention",
    "cross_norm": "1.layer_norm",
    "feed_norm": "{last}.layer_norm",
    "expand": "{last}.DenseReluDense.wi{gated}",
    "linear": "{last}.DenseReluDense.wi_1",
    "contract": "{last}.DenseReluDense.wo",
    **{part: part[0] for part in ("query", "key", "value", "out")},
}
_BART_NAMES = {
    "embedding": "shared.weight",
    "output_bias": "final_logits_bias",
    "encoder_norm": "encoder.layer_norm",
    "decoder_norm": "decoder.layer_norm",
    "layer": "{stack}.layers.{number}",
    "own": "self_attn",
    "own_norm": "self_attn_layer_norm",
    "cross": "encoder_attn",
    "cross_norm": "encoder_attn_layer_norm",
    "feed_norm": "final_layer_norm",
    "expand": "fc1",
    "contract": "fc2",
    **{part: f"{part[0]}_proj" for part in ("query", "key", "value")},
    "out": "out_proj",
}
_LEAVES = {"kernel": "weight", "scale": "weight", "bias": "bias"}
# safetensors keeps only one name of a shared weight, and which one has varied.
_SHARED = (
    "shared.weight",
    "encoder.embed_tokens.weight",
    "decoder.embed_tokens.weight",
    "lm_head.weight",
)


def _t5(checkpoint: Checkpoint) -> tuple[Shape, Design]:
    given, is_mt5 = checkpoint.setting, checkpoint.config["model_type"] == "mt5"
    feed = given("feed_forward_proj", "gated-gelu" if is_mt5 else "relu")
    return Shape(*map(given, ("num_layers", "d_model", "d_ff", "num_heads"))), Design(
        decoder_layers=given("num_decoder_layers", given("num_layers")),
        attention_width=given("num_heads") * given("d_kv"),
        epsilon=given("layer_norm_epsilon", 1e-6),
        activation="gelu_new" if feed == "gated-gelu" else feed.removeprefix("gated-"),
        gated=feed.startswith("gated-"),
        positions="buckets",
        buckets=given("relative_attention_num_buckets", 32),
        farthest=given("relative_attention_max_distance", 128),
        scaled_inputs=False,
        scaled_outputs=given("scale_decoder_outputs", given("tie_word_embeddings", True))
        and not is_mt5,
        # transformers 5 calls every T5 tied, and goes by the weights.
        tied="lm_head.weight" not in checkpoint.weights
        or np.array_equal(
            _stored(checkpoint, "shared.weight"), checkpoint.weights["lm_head.weight"]
        ),
        start=PAD,
    )


def _marian(checkpoint: Checkpoint) -> tuple[Shape, Design]:
    given = checkpoint.setting
    shape = Shape(
        *map(given, ("encoder_layers", "d_model", "encoder_ffn_dim", "encoder_attention_heads"))
    )
    checkpoint.require(
        decoder_ffn_dim=shape.hidden,
        decoder_attention_heads=shape.heads,
        share_encoder_decoder_embeddings=True,
        tie_word_embeddings=True,
    )
    return shape, Design(
        decoder_layers=given("decoder_layers"),
        pre_norm=False,
        biased=True,
        epsilon=1e-5,
        activation=given("activation_function").replace("silu", "swish"),
        scaled_inputs=given("scale_embedding"),
        output_bias="final_logits_bias" in checkpoint.weights,
        start=PAD,
    )


def _m2m_100(checkpoint: Checkpoint) -> tuple[Shape, Design]:
    shape, design = _marian(checkpoint)
    return shape, design._replace(pre_norm=True, positions="fairseq", start=END)


class Family(NamedTuple):
    read: Callable[[Checkpoint], tuple[Shape, Design]]
    names: dict[str, str]
    prefix: str = ""  # Of the names of its weights, but for those of the output layer.


FAMILIES = {
    "t5": Family(_t5, _T5_NAMES),
    "mt5": Family(_t5, _T5_NAMES),
    "marian": Family(_marian, _BART_NAMES, "model."),
    "m2m_100": Family(_m2m_100, _BART_NAMES, "model."),
}


def read(checkpoint: Checkpoint) -> tuple[Transformer, Params]:
    """The model and its weights, with the pieces numbered as in the files."""
    kind = checkpoint.config["model_type"]
    shape, design = FAMILIES[kind].read(checkpoint)
    if design.activation not in ACTIVATIONS:
        raise InputError(f"{checkpoint.name}: its activation {design.activation} is not supported")
    model = Transformer(shape, design=design, pieces=checkpoint.setting("vocab_size"))

    def load(path: Any, leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        name, scale = _name(path, kind, model)
        stored = _stored(
            checkpoint, name, (1, *leaf.shape) if name == "final_logits_bias" else leaf.shape
        )
        return np.multiply(stored.reshape(leaf.shape), scale, dtype=np.float32)

    row = jax.ShapeDtypeStruct((1, 1), np.int32)
    shapes = jax.eval_shape(model.init, jax.random.key(0), row, row)["params"]
    return model, jax.tree.map_with_path(load, shapes)


def named(kind: str, model: Transformer, params: Params) -> dict[str, np.ndarray]:
    """The inverse of `read`."""
    weights = {}
    for path, leaf in jax.tree.leaves_with_path(params):
        name, scale = _name(path, kind, model)
        if name == "final_logits_bias":
            weights[name] = leaf[None]
        else:
            weights[FAMILIES[kind].prefix + name] = np.divide(leaf, scale, dtype=np.float32)
    return weights


def _name(path: Any, kind: str, model: Transformer) -> tuple[str, float]:
    """A weight's name in the files, and what it is multiplied by: T5 does not scale its queries."""
    names, (top, *parts) = FAMILIES[kind].names, (entry.key for entry in path)
    stack, _, number = top.partition("_")
    words = [names.get(top, names["layer"]), *((names | _LEAVES)[part] for part in parts)]
    last, gated = 1 + (stack == "decoder"), "_0" * model.design.gated
    name = ".".join(words).format(stack=stack, number=number, last=last, gated=gated)
    inner = model.design.attention_width
    return name, (inner / model.shape.heads) ** 0.5 if inner and "query" in parts else 1.0


def _stored(checkpoint: Checkpoint, name: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    if name == _SHARED[0]:
        name = next((alias for alias in _SHARED if alias in checkpoint.weights), name)
    return checkpoint.tensor(
        name, shape or (checkpoint.setting("vocab_size"), checkpoint.setting("d_model"))
    )
