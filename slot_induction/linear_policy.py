"""The selector's linear policy. It imports no JAX, so that tagging text starts at once."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy  # Its `optimize` is slow to import, and only training uses it.
from scipy import special

from slot_induction.features import spectral

if TYPE_CHECKING:
    from chex import Array

CLOSED = -1e4  # The bias of a slot that is not in use.
_ANCHOR, _ITERATIONS = 0.02, 50
_SHRINKAGE, _SOFTENING = 0.003, 0.3


class Params(NamedTuple):
    weights: "Array"  # [inputs, slots]
    biases: "Array"  # [slots]


def logits(params: Params, inputs: "Array") -> "Array":
    """`[values, inputs]` to `[values, slots]`, in NumPy or JAX as the arguments are."""
    return inputs @ params.weights + params.biases


def choose(params: Params, inputs: np.ndarray) -> np.ndarray:
    """The likeliest slot of each value."""
    return np.argmax(logits(params, inputs), axis=1)


def probabilities(params: Params, inputs: np.ndarray) -> np.ndarray:
    return special.softmax(logits(params, inputs), axis=1)


def imitating(inputs: np.ndarray, slots: np.ndarray, count: int) -> Params:
    """A soft policy that mostly agrees with `slots`, by linear discriminant analysis."""
    sizes = np.bincount(slots, minlength=count).astype(np.float32)
    means = spectral.centroids(inputs, slots, count)
    within = (inputs.T @ inputs - (means.T * sizes) @ means) / len(inputs)
    centre = inputs.mean(0)
    weights = np.linalg.solve(within + _SHRINKAGE * np.eye(len(within)), (means - centre).T)
    biases = np.log((sizes + 0.1) / len(inputs)) - np.sum((means + centre).T * weights, 0) / 2
    weights, biases = weights * (sizes > 0), np.where(sizes > 0, _SOFTENING * biases, CLOSED)
    return Params(np.float32(_SOFTENING) * weights.astype(np.float32), biases.astype(np.float32))


def corrected(params: Params, inputs: np.ndarray, slots: np.ndarray) -> Params:
    """The nearby policy that chooses `slots`, by logistic regression anchored at `params`."""
    used, targets = np.unique(slots, return_inverse=True)
    before, rows = logits(params, inputs)[:, used], np.arange(len(slots))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        change = flat.reshape(-1, len(used)).astype(np.float32)
        logs = special.log_softmax(before + inputs @ change, axis=1)
        errors = np.exp(logs)
        errors[rows, targets] -= 1
        cost = _ANCHOR / 2 * flat @ flat - logs[rows, targets].sum(dtype=float)
        return cost, (inputs.T @ errors).ravel() + _ANCHOR * flat

    start, options = np.zeros(inputs.shape[1] * len(used)), {"maxiter": _ITERATIONS}
    change = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    weights, biases = np.array(params.weights), np.full_like(params.biases, CLOSED)
    weights[:, used] += change.reshape(-1, len(used))
    biases[used] = params.biases[used]
    return Params(weights, biases)
