"""Optimisers and schedules. `Training` takes a user's own function for either."""

import functools
from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp
import optax

from slotmix.nn.layers import Params, rounded_dot
from slotmix.runtime import devices

Optimizer = Callable[[Any, Any], optax.GradientTransformation]
Schedule = Callable[[int, int, float], float]
_ADAM = optax.scale_by_adam(b2=0.98)


def adamw(learning_rate: Any, weight_decay: Any) -> optax.GradientTransformation:
    return _descend(_ADAM, learning_rate, weight_decay)


def muon(
    learning_rate: Any, weight_decay: Any, dtype: Any = jnp.float32
) -> optax.GradientTransformation:
    """Orthogonalised momentum for the layers' matrices, and Adam for the rest (Jordan et al. 2024).

    Updates are scaled to the size of Adam's, so that one rate serves both (Liu et al. 2025).
    """
    kinds = functools.partial(
        jax.tree.map_with_path, lambda path, _: "kernel" if path[-1].key == "kernel" else "other"
    )
    each = optax.stateless(lambda momenta, _: _orthogonalize_each(momenta, dtype))
    kernels = optax.chain(optax.trace(0.95, nesterov=True), each)
    direction = optax.multi_transform({"kernel": kernels, "other": _ADAM}, kinds)
    return _descend(direction, learning_rate, weight_decay)


rounded_muon = functools.partial(muon, dtype=jnp.bfloat16)


def orthogonalize(matrix: jax.Array, dtype: Any = jnp.float32) -> jax.Array:
    """Roughly U V', for a wide `matrix` = U S V', by five quintic Newton-Schulz steps."""
    chex.assert_rank(matrix, 2)

    def times(a: jax.Array, b: jax.Array, dot: Callable = jnp.dot) -> jax.Array:
        return rounded_dot(a, b, dot) if dtype == jnp.bfloat16 else dot(a, b)

    def step(_: int, x: jax.Array) -> jax.Array:
        gram = times(x, x, jnp.inner)
        return 3.4445 * x + times(-4.7750 * gram + 2.0315 * times(gram, gram), x)

    return jax.lax.fori_loop(0, 5, step, matrix / (jnp.linalg.norm(matrix) + 1e-12))


def _orthogonalize_each(momenta: Params, dtype: Any) -> Params:
    """Matrices of one shape go together, shared among the devices.

    optax's Muon takes each alone, which for the tiny preset on two took 139 ms of CPU against 98.
    """
    leaves, tree = jax.tree.flatten(momenta)
    for rows, columns in sorted({leaf.shape for leaf in leaves}):
        places = [i for i, leaf in enumerate(leaves) if leaf.shape == (rows, columns)]
        stack = devices.split(jnp.stack([leaves[i] for i in places]))
        each = jax.vmap(functools.partial(orthogonalize, dtype=dtype))
        stack = devices.whole(each(stack) if rows <= columns else each(stack.mT).mT)
        for i, matrix in zip(places, 0.2 * max(rows, columns) ** 0.5 * stack):
            leaves[i] = matrix
    return jax.tree.unflatten(tree, leaves)


def _descend(
    direction: optax.GradientTransformation, learning_rate: Any, weight_decay: Any
) -> optax.GradientTransformation:
    matrices = functools.partial(jax.tree.map, lambda leaf: leaf.ndim > 1)
    decay = optax.add_decayed_weights(weight_decay, matrices)
    return optax.chain(direction, decay, optax.scale(-learning_rate))


def linear(step: int, warmup: int, progress: float) -> float:
    """The share of the peak rate: up over `warmup` steps, and down to 0 with the budget."""
    return min(step / warmup, 1) * (1 - progress)


def inverse_sqrt(step: int, warmup: int, progress: float) -> float:
    """min(step / warmup, sqrt(warmup / step)), as in Vaswani et al. 2017."""
    return min(step / warmup, (warmup / step) ** 0.5)


SCHEDULES: dict[str, Schedule] = {"linear": linear, "inverse_sqrt": inverse_sqrt}
OPTIMIZERS: dict[str, Optimizer] = {"muon": muon, "adamw": adamw}
