"""A dense layer, attention and dropout, and how a module is run."""

import functools
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax.experimental import layout

from slotmix.errors import InputError

Params = Any
# Keys [rows, heads, depth, length] and values [rows, heads, length, depth]: no step transposes.
KeyValues = tuple[jax.Array, jax.Array]

# For weights that a checkpoint fills. A random initialiser takes long even to trace.
UNSET = nn.initializers.zeros
# With 16 rows and a kernel of a pretrained encoder, W x' takes half the time of x W'.
_FEW_ROWS, _LARGE_KERNEL = 64, 384 * 384
_QUICK_BFLOAT16 = jax.__version_info__ >= (0, 10)  # On a CPU. In JAX 0.7, such products may fail.


class Linear(nn.Module):
    """x W' + b, with W as `[out, in]` and the product in `dtype`.

    So a PyTorch checkpoint needs no transposing, and a CPU finds W's gradient twice as fast.
    """

    features: int
    kernel_init: nn.initializers.Initializer = UNSET
    use_bias: bool = True
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", self.kernel_init, (self.features, x.shape[-1]))
        y = product(x.reshape(-1, x.shape[-1]), kernel, self.dtype)
        y = y.reshape(*x.shape[:-1], self.features)
        return y + self.param("bias", UNSET, (self.features,)) if self.use_bias else y


def product(x: jax.Array, kernel: jax.Array, dtype: Any) -> jax.Array:
    """x W', from `[rows, in]` and `[out, in]`: in `dtype`, or in that of `for_inference`."""
    if kernel.dtype == jnp.bfloat16 or (dtype == jnp.bfloat16 and jax.default_backend() == "cpu"):
        return _rounded_product(x, kernel)
    return _by_rows(jnp.inner, x.astype(dtype), kernel.astype(dtype))


def rounded_dot(a: jax.Array, b: jax.Array, dot: Callable = jnp.dot) -> jax.Array:
    """From bfloat16 into float32, the only form in which a CPU gains by it.

    XLA has no such kernel for a transposed `a`. Without the barrier it would make one of a
    transposed result, and then fail at run time.
    """
    rounded = [jnp.asarray(array, jnp.bfloat16) for array in (a, b)]
    if jax.default_backend() == "cpu" and not _QUICK_BFLOAT16:
        rounded = [array.astype(jnp.float32) for array in rounded]
    return jax.lax.optimization_barrier(dot(*rounded, preferred_element_type=jnp.float32))


@jax.custom_vjp
def _rounded_product(x: jax.Array, kernel: jax.Array) -> jax.Array:
    return _by_rows(functools.partial(rounded_dot, dot=jnp.inner), x, kernel)


def _rounded_gradients(saved: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array, ...]:
    """dy W and dy' x. For the second, whichever is less work is really transposed."""
    x, kernel = saved
    wide = dy.size > x.size + kernel.size
    dw = rounded_dot(_transposed(x), dy).T if wide else rounded_dot(_transposed(dy), x)
    return rounded_dot(dy, kernel).astype(x.dtype), dw.astype(kernel.dtype)


_rounded_product.defvjp(lambda *both: (_rounded_product(*both), both), _rounded_gradients)


def _transposed(x: jax.Array) -> jax.Array:
    return layout.with_layout_constraint(jnp.asarray(x, jnp.bfloat16).T, layout.Layout((0, 1)))


def _by_rows(inner: Callable[..., jax.Array], x: jax.Array, kernel: jax.Array) -> jax.Array:
    """XLA on a CPU first copies the right operand, so a few rows go there and W stays put."""
    if len(x) <= _FEW_ROWS and kernel.size >= _LARGE_KERNEL and jax.default_backend() == "cpu":
        return jax.lax.optimization_barrier(inner(kernel, x)).T  # Or XLA would swap them back.
    return inner(x, kernel)


def product_type() -> np.dtype:
    """Of large products: `$SLOTMIX_PRECISION`, or bfloat16 on a CPU that has it."""
    name = os.environ.get("SLOTMIX_PRECISION") or _processor_type()
    if name not in ("float32", "bfloat16"):
        raise InputError(f"SLOTMIX_PRECISION={name}: give float32 or bfloat16")
    return jnp.dtype(name)


@functools.cache
def _processor_type() -> str:
    about = Path("/proc/cpuinfo")
    may = jax.default_backend() == "cpu" and _QUICK_BFLOAT16 and about.exists()
    flags = about.read_text().split() if may else ()
    return "bfloat16" if {"avx512_bf16", "amx_bf16"}.intersection(flags) else "float32"


def for_inference(params: Params, dtype: np.dtype) -> Params:
    """With kernels in `dtype`. `Linear` multiplies bfloat16 ones as they are, into float32."""

    def cast(path: Any, leaf: np.ndarray) -> np.ndarray:
        return leaf.astype(dtype, copy=False) if path[-1].key == "kernel" else leaf

    return jax.tree.map_with_path(cast, params)


def gelu(x: jax.Array) -> jax.Array:
    """The exact GELU. That of `jax.nn` takes a slower erfc."""
    return x * (0.5 + 0.5 * jax.lax.erf(x * 0.5**0.5))


def by_head(keys: jax.Array, values: jax.Array, heads: int) -> KeyValues:
    """From `[rows, length, width]` to the form that `attend` reads and a decoder caches."""
    chex.assert_equal_shape([keys, values])
    return _split(keys, heads).mT, _split(values, heads)


def attend(
    queries: jax.Array, memory: KeyValues, mask: jax.Array, bias: chex.Numeric = 0.0
) -> tuple[jax.Array, jax.Array]:
    """softmax(q k / sqrt(depth) + bias) v by head, where `mask` `[rows, queries, keys]` allows.

    Returns it in the shape of `queries`, `[rows, queries, width]`, and the weights of each head.
    """
    keys, values = memory
    chex.assert_rank([queries, keys, values, mask], [3, 4, 4, 3])
    scaled = _split(queries, keys.shape[1]) * keys.shape[2] ** -0.5
    logits = jnp.einsum("bhqd,bhdk->bhqk", scaled, keys).astype(jnp.float32) + bias
    weights = jax.nn.softmax(jnp.where(mask[:, None], logits, -1e9))
    mixed = jnp.einsum("bhqk,bhkd->bhqd", weights.astype(values.dtype), values)
    return mixed.swapaxes(1, 2).reshape(queries.shape), weights


def _split(x: jax.Array, heads: int) -> jax.Array:
    return x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def same_segment(queries: jax.Array, keys: jax.Array) -> jax.Array:
    """A mask from the segment of each place: sequences that share a row do not see each other."""
    chex.assert_equal_shape_prefix([queries, keys], 1)
    return queries[:, :, None] == keys[:, None, :]


def dropout(key: jax.Array, values: jax.Array, rate: chex.Numeric) -> jax.Array:
    """Dropout whose mask is a multiply-shift hash of a number a row and a number a column.

    On a CPU, a random number for each element would take longer than a small layer does, and JAX's
    generator takes long to compile.
    """
    words = jax.random.key_data(key)
    seeds = _hashes((3,), _murmur(words[0]) + words[1])[1:]  # Key 0 would make the first 0.
    rows, columns = _hashes(values.shape[:-1], seeds[0]), _hashes(values.shape[-1:], seeds[1])
    return _drop(values, rows[..., None] * (columns | 1), rate)


class RowDropout(NamedTuple):
    """Dropout with a seed for each row, so that slicing or sharing out a batch changes no mask."""

    rate: chex.Numeric
    seed: chex.Numeric  # uint32, `[rows]` by the time of the call.

    def fold(self, number: chex.Numeric) -> "RowDropout":
        """An independent dropout for each number."""
        seed, number = jnp.uint32(self.seed), jnp.uint32(number)
        return self._replace(seed=_murmur(_murmur(seed) + number))

    def __call__(self, x: jax.Array) -> jax.Array:
        chex.assert_rank([x, self.seed], [3, 1])
        return _drop(x, _hashes(x.shape[1:], jnp.expand_dims(self.seed, (1, 2))), self.rate)


def _drop(values: jax.Array, bits: jax.Array, rate: chex.Numeric) -> jax.Array:
    return jnp.where(bits >= jnp.uint32(rate * 2.0**32), values * (1 / jnp.float32(1 - rate)), 0)


def _hashes(shape: tuple[int, ...], seed: jax.Array) -> jax.Array:
    indices = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return _murmur(indices * np.uint32(0x9E3779B1) + seed)


def _murmur(bits: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser: a bijection of uint32 in which every bit affects every other."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def places_per_batch() -> int:
    """Enough for the device's full speed: a CPU needs few, and then wastes little on padding."""
    return (512 if jax.default_backend() == "cpu" else 8192) * jax.local_device_count()


@functools.partial(jax.jit, static_argnames=("module", "method"))
def apply(module: nn.Module, params: Params, *inputs: Any, method: str = "__call__") -> Any:
    """Runs a module. It is compiled once a shape, however many layers share its settings."""
    return module.apply({"params": params}, *inputs, method=method)
