"""Data parallelism: every device holds the whole state and a share of each batch.

Training spans the devices of all hosts. Inference is `local`: it spans those of one host, whose
work then need not keep in step with that of the others. `slotmix.hosts` shares it out among them.
"""

import functools
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

Tree = TypeVar("Tree")

AXIS = "batch"


@functools.cache
def mesh(local: bool = False) -> Mesh:
    """The devices of all the hosts that have joined, or of this one, along the axis "batch"."""
    everywhere = jax.distributed.is_initialized() and not local
    # `Mesh` has Auto axes. `jax.make_mesh` has Explicit ones, which break `nn.Embed`.
    return Mesh(np.array(jax.devices() if everywhere else jax.local_devices()), (AXIS,))


def replicate(tree: Tree, local: bool = False) -> Tree:
    """Gives each device a copy. Every host must pass the same values."""
    return _place(tree, NamedSharding(mesh(local), PartitionSpec()))


def shard(batch: Tree, local: bool = False) -> Tree:
    """Splits the first axis of each array among the devices. Every host passes the whole batch.

    JAX cannot hold an array in uneven parts, so that one is replicated, for `split` to divide.
    """
    over = mesh(local)
    if over.size == 1:
        return batch

    def place(leaf: Any) -> jax.Array:
        axes = [AXIS] if np.ndim(leaf) and len(leaf) % over.size == 0 else []
        return _place(leaf, NamedSharding(over, PartitionSpec(*axes)))

    return jax.tree.map(place, batch)


def split(batch: Tree) -> Tree:
    """Under `jit`, shares out the work on any number of rows. XLA pads the last shares itself."""
    return jax.tree.map(lambda leaf: _constrain(leaf, AXIS) if leaf.ndim else leaf, batch)


def whole(tree: Tree) -> Tree:
    """Under `jit`, keeps a copy on each device, where XLA might have chosen to split."""
    return _constrain(tree)


def sum_over_hosts(values: np.ndarray) -> np.ndarray:
    """The sum of every host's `values`, which have one shape and type. It waits for them all."""
    rows = np.zeros((mesh(local=True).size, *values.shape), values.dtype)
    rows[0] = values
    sharding = NamedSharding(mesh(), PartitionSpec(AXIS))
    return np.asarray(_sum_rows(jax.make_array_from_process_local_data(sharding, rows)))


@jax.jit
def _sum_rows(rows: jax.Array) -> jax.Array:
    return whole(rows.sum(0, dtype=rows.dtype))


def _constrain(tree: Tree, *axes: str) -> Tree:
    if mesh().size == 1:
        return tree
    return jax.lax.with_sharding_constraint(tree, NamedSharding(mesh(), PartitionSpec(*axes)))


def _place(tree: Tree, sharding: NamedSharding) -> Tree:
    if not jax.distributed.is_initialized():
        return jax.device_put(tree, sharding)

    # `device_put` would send every array to every host, only to check that they are equal.
    def place(leaf: Any) -> jax.Array:
        array = np.asarray(leaf, jax.dtypes.result_type(leaf))
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    return jax.tree.map(place, tree)
