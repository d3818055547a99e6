"""Pytrees as named host arrays, which is how they are stored."""

from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np

from slotmix.errors import InputError

Tree = TypeVar("Tree")


def to_host(tree: Tree) -> Tree:
    """Copies every leaf to NumPy, so that it outlives the donation of the device's buffer."""
    return jax.tree.map(lambda leaf: np.array(leaf, jax.dtypes.result_type(leaf)), tree)


def zeros(shapes: Tree) -> Tree:
    """Read-only NumPy views of one zero, so that they take no memory and nothing is compiled."""
    return jax.tree.map(lambda leaf: np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape), shapes)


def flatten(tree: Any) -> dict[str, Any]:
    """Names each leaf by its path, as in `params/dense/kernel`."""
    return {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


def unflatten(arrays: Mapping[str, np.ndarray], like: Tree) -> Tree:
    """Fills the structure of `like`, whose leaves need only a shape, from named arrays."""

    def fill(path: Any, leaf: Any) -> np.ndarray:
        name = _name(path)
        if name not in arrays or arrays[name].shape != np.shape(leaf):
            raise InputError(f"the saved arrays do not fit these settings, at {name}")
        return arrays[name]

    return jax.tree.map_with_path(fill, like)


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")
