"""What BERT and GPT-2 have in common: sizes, attention within packed rows, and loading weights."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from slotmix.pretrained.hub import Checkpoint

Params = Any
_LEAVES = {"kernel": "weight", "scale": "weight", "embedding": "weight", "bias": "bias"}

# A checkpoint fills every weight, and a random initialiser takes long even to trace.
UNSET = nn.initializers.zeros


@dataclasses.dataclass(frozen=True)
class Config:
    vocabulary: int
    width: int
    depth: int
    heads: int
    inner_width: int
    positions: int
    epsilon: float
    first_position: int = 0
    types: int = 0


class Linear(nn.Module):
    """A dense layer with a kernel of `[out, in]`, as PyTorch stores it.

    So a checkpoint needs no transposing, and a CPU finds the kernel's gradient twice as fast.
    """

    features: int
    kernel_init: nn.initializers.Initializer = UNSET

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        kernel = self.param("kernel", self.kernel_init, (self.features, inputs.shape[-1]))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        return jnp.inner(inputs, kernel) + bias


def attend(
    query: jax.Array, key: jax.Array, value: jax.Array, mask: jax.Array, heads: int
) -> jax.Array:
    """softmax(q k / sqrt(d)) v in each head, `[rows, length, width]`, where `mask` allows."""
    query, key, value = (x.reshape(*x.shape[:2], heads, -1) for x in (query, key, value))
    mixed = nn.dot_product_attention(query, key, value, mask=mask[:, None])
    return mixed.reshape(*mixed.shape[:2], -1)


def same_segment(segments: jax.Array) -> jax.Array:
    """`[rows, length, length]`: sequences that share a row do not see each other."""
    return segments[:, :, None] == segments[:, None, :]


def dropout(key: jax.Array, values: jax.Array, rate: float) -> jax.Array:
    """Dropout whose mask is a multiply-shift hash of a number a row and a number a column.

    On a CPU, a random number for each element would take longer than a small layer does.
    """
    row_key, column_key = jax.random.split(key)
    rows = jax.random.bits(row_key, (*values.shape[:-1], 1), jnp.uint32)
    columns = jax.random.bits(column_key, values.shape[-1:], jnp.uint32) | 1
    return jnp.where(rows * columns >= jnp.uint32(rate * 2**32), values / (1 - rate), 0)


def places_per_batch() -> int:
    """Enough for the device's full speed: a CPU needs few, and then wastes little on padding."""
    return (512 if jax.default_backend() == "cpu" else 8192) * jax.local_device_count()


@functools.partial(jax.jit, static_argnames=("module", "method"))
def apply(module: nn.Module, params: Params, *inputs: Any, method: str = "__call__") -> Any:
    """Runs a module. It is compiled once a shape, however many layers share its settings."""
    return module.apply({"params": params}, *inputs, method=method)


def shapes_of(init: Callable[..., Any], *inputs: Any) -> Params:
    """The shapes of a module's parameters, without computing them."""
    key = jax.ShapeDtypeStruct((2,), np.uint32)
    return jax.eval_shape(init, key, *inputs)["params"]


def load_params(checkpoint: Checkpoint, shapes: Params, names: Mapping[str, str]) -> Params:
    """Fills `shapes` from a checkpoint, in which each of our submodules goes by `names`."""

    def load(path: Any, leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        module, kind = (entry.key for entry in path)
        stored = checkpoint.tensor(f"{names[module]}.{_LEAVES[kind]}", leaf.shape)
        return stored.astype(np.float32, copy=False)

    return jax.tree.map_with_path(load, shapes)
