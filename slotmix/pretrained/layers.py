"""What BERT and GPT-2 have in common: attention within packed rows, and loading weights."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import chex
import jax
import jax.numpy as jnp
from flax import linen as nn

from slotmix.pretrained.hub import Checkpoint

Params = Any
_LEAVES = {"kernel": "weight", "scale": "weight", "embedding": "weight", "bias": "bias"}


def attend(
    query: jax.Array, key: jax.Array, value: jax.Array, mask: jax.Array, heads: int
) -> jax.Array:
    """softmax(q k / sqrt(d)) v in each head, `[rows, length, width]`, where `mask` allows."""
    chex.assert_shape(mask, (*query.shape[:2], key.shape[1]))
    query, key, value = (x.reshape(*x.shape[:2], heads, -1) for x in (query, key, value))
    mixed = nn.dot_product_attention(query, key, value, mask=mask[:, None])
    return mixed.reshape(*mixed.shape[:2], -1)


def same_segment(segments: jax.Array) -> jax.Array:
    """`[rows, length, length]`: sequences that share a row do not see each other."""
    return segments[:, :, None] == segments[:, None, :]


def places_per_batch() -> int:
    """Enough for the device's full speed: a CPU needs few, and then wastes little on padding."""
    return (512 if jax.default_backend() == "cpu" else 8192) * jax.local_device_count()


@functools.partial(jax.jit, static_argnames=("module", "method"))
def apply(module: nn.Module, params: Params, *inputs: Any, method: str = "__call__") -> Any:
    """Runs a module. It is compiled once a shape, however many layers share its settings."""
    return module.apply({"params": params}, *inputs, method=method)


def shapes_of(init: Callable[..., Any], *inputs: Any) -> Params:
    """The shapes of a module's parameters, without computing them."""
    return jax.eval_shape(lambda: init(jax.random.key(0), *inputs))["params"]


def load_params(
    checkpoint: Checkpoint, shapes: Params, names: Mapping[str, str], *, transposed: bool
) -> Params:
    """Fills `shapes` from a checkpoint, in which each of our submodules goes by `names`.

    `transposed` says that its kernels are `[out, in]`, as in PyTorch's linear layers.
    """

    def load(path: Any, leaf: jax.ShapeDtypeStruct) -> jax.Array:
        module, kind = (entry.key for entry in path)
        name = f"{names[module]}.{_LEAVES[kind]}"
        if transposed and kind == "kernel":
            return jnp.asarray(checkpoint.tensor(name, leaf.shape[::-1])).T
        return jnp.asarray(checkpoint.tensor(name, leaf.shape))

    return jax.tree.map_with_path(load, shapes)
