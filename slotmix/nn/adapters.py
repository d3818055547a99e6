"""Low-rank adapters (Hu et al. 2022): a frozen kernel W is used as W + up @ down."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import traverse_util

from slotmix.nn.layers import Params


def init(key: jax.Array, frozen: Params, rank: int) -> Params:
    """An adapter in the place of each dense `kernel` of `frozen`. At first it changes nothing."""
    flat: Any = traverse_util.flatten_dict(frozen)
    shapes = {path: w.shape for path, w in flat.items() if path[-1] == "kernel" and w.ndim == 2}
    adapters = {}
    for own, (path, (rows, columns)) in zip(jax.random.split(key, len(shapes)), shapes.items()):
        adapters[*path[:-1], "up"] = jnp.zeros((rows, rank))
        adapters[*path[:-1], "down"] = jax.random.normal(own, (rank, columns)) * columns**-0.5
    return traverse_util.unflatten_dict(adapters)


def merge(frozen: Params, adapters: Params) -> Params:
    """The weights to run a model with, in the layout of `frozen`."""
    if "up" in adapters and "kernel" in frozen:
        return {**frozen, "kernel": frozen["kernel"] + adapters["up"] @ adapters["down"]}
    return {**frozen, **{name: merge(frozen[name], own) for name, own in adapters.items()}}
