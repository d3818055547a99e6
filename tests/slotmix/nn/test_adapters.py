import jax
import numpy as np

from slotmix.nn import adapters


def test_an_adapter_starts_as_no_change_and_then_adds_its_rank():
    kernel = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32)
    frozen = {"layer": {"dense": {"kernel": kernel, "bias": np.ones(6)}, "norm": {"scale": 2.0}}}
    own = adapters.init(jax.random.key(0), frozen, rank=2)
    jax.tree.map(np.testing.assert_array_equal, adapters.merge(frozen, own), frozen)

    own["layer"]["dense"]["up"] = kernel[:, :2]
    change = adapters.merge(frozen, own)["layer"]["dense"]["kernel"] - kernel
    assert np.linalg.matrix_rank(change, tol=1e-4) == 2
