"""Data parallelism: every device holds the whole state and a share of each batch."""

import functools
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

Tree = TypeVar("Tree")


@functools.cache
def _sharding(*axes: str) -> NamedSharding:
    # `Mesh` has Auto axes. `jax.make_mesh` has Explicit ones, which break `nn.Embed`.
    return NamedSharding(Mesh(np.array(jax.local_devices()), ("batch",)), PartitionSpec(*axes))


def replicate(tree: Tree) -> Tree:
    return jax.device_put(tree, _sharding())


def shard(batch: Tree) -> Tree:
    """Splits the first axis of each array among the devices, where it divides evenly."""
    count = jax.local_device_count()
    if count == 1:
        return batch

    def place(leaf: Any) -> jax.Array:
        divides = np.ndim(leaf) > 0 and len(leaf) % count == 0
        return jax.device_put(leaf, _sharding("batch") if divides else _sharding())

    return jax.tree.map(place, batch)
