"""GloVe (Pennington, Socher and Manning 2014): the objective, and AdaGrad on minibatches."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from slot_induction.settings import GloveSettings
from slotmix.run import Run
from slotmix.runtime import devices, loop

_BATCH, _BATCHES_A_STEP = 1024, 64
_FIRST_SQUARES = 0.7  # Keeps the first steps of a vector small.
_THINNING = 0.85  # An epoch visits a cell with probability f(X) to this power.
_COOLING = 0.7  # The share of the steps, at the end, over which the rate falls to zero.


def weight(counts: chex.Array, x_max: float) -> chex.Array:
    """f(X) = min(1, (X / x_max)^0.75), in NumPy or JAX as the counts are."""
    return ((counts / x_max) ** 0.75).clip(max=1)


def loss(predicted: jax.Array, targets: jax.Array, weights: chex.Array) -> jax.Array:
    """The weighted least squares of each cell: 0.5 f(X) (w . w~ + b + b~ - log X)^2."""
    return 0.5 * jnp.square(predicted - targets) * weights


class State(NamedTuple):
    """`[words + contexts, width + 1]` vectors, and each one's sum of mean squared gradients."""

    vectors: jax.Array
    squares: jax.Array


class Cells(NamedTuple):
    """Rows of `State.vectors` that co-occur, with log X and f(X). A weight of 0 is padding."""

    words: chex.Array
    contexts: chex.Array
    targets: chex.Array
    weights: chex.Array


def cost(words: jax.Array, contexts: jax.Array, cells: Cells) -> jax.Array:
    """The sum of `loss`, for the cells' `[cells, width + 1]` vectors, which end with their bias."""
    chex.assert_equal_shape([words, contexts])
    is_bias = jnp.arange(words.shape[1]) == words.shape[1] - 1
    predicted = jnp.where(is_bias, words + contexts, words * contexts).sum(1)
    return loss(predicted, jnp.asarray(cells.targets), cells.weights).sum()


def update(state: State, cells: Cells, rate: chex.Numeric) -> tuple[State, jax.Array]:
    """One AdaGrad step that touches only the batch's rows. Returns the sum of the losses."""
    (vectors, squares), own = state, devices.split(cells)
    value, both = jax.value_and_grad(cost, (0, 1))(vectors[own.words], vectors[own.contexts], own)
    cells, both = devices.whole((cells, both))  # Devices exchange these rows, not whole tables.
    for rows, gradients in zip((cells.words, cells.contexts), both):
        squares = squares.at[rows].add(jnp.mean(jnp.square(gradients), axis=1))
        vectors = vectors.at[rows].add(-rate * jax.lax.rsqrt(squares[rows])[:, None] * gradients)
    return State(vectors, squares), value


def thin(cells: Cells, chances: np.ndarray, phases: np.ndarray, epoch: int) -> Cells:
    """The cells that an epoch visits, weighted by 1 / chance so that `cost` is unbiased.

    Most cells weigh little, and the time is better spent on the rest. A cell's visits are evenly
    spaced from its phase, uniform in [0, 1), which is less noisy than a draw for each epoch.
    """
    turns = phases + epoch * chances
    visited = np.flatnonzero(turns - np.floor(turns) < chances)
    words, contexts, targets, weights = (column[visited] for column in cells)
    return Cells(words, contexts, targets, weights / chances[visited])


def train(counts: sparse.csr_array, settings: GloveSettings, run: Run) -> tuple[np.ndarray, float]:
    """Returns `[words + contexts, width + 1]` vectors, and their mean loss over the cells."""
    rng, size = np.random.default_rng(settings.seed), sum(counts.shape)
    start = (rng.random((size, settings.width + 1), np.float32) - 0.5) / np.sqrt(settings.width)
    chunks = _chunks(counts, settings.x_max, rng)
    steps = settings.epochs * len(chunks)
    visits = max(chunk.chances.sum() for chunk in chunks)
    room = _BATCHES_A_STEP * math.ceil((visits + 5 * np.sqrt(visits)) / _BATCHES_A_STEP)

    def batches(first: int) -> Iterator[tuple[Cells, np.float32]]:
        for step in range(first, steps):
            epoch, number = divmod(step, len(chunks))
            rate = settings.learning_rate * min(1, (1 - step / steps) / _COOLING)
            yield _padded(thin(*chunks[number], epoch), room), np.float32(rate)

    state = loop.fit(
        loop.bind(_step, np.float32(counts.nnz / len(chunks))),
        State(jnp.asarray(start, jnp.float32), jnp.full(size, _FIRST_SQUARES)),
        batches,
        steps=steps,
        run=run,
        stage="glove",
        log_every=len(chunks),
    )
    room = _BATCHES_A_STEP * math.ceil(len(chunks[0].chances) / _BATCHES_A_STEP)
    costs = [_total_cost(state.vectors, _padded(chunk.cells, room)) for chunk in chunks]
    return np.asarray(state.vectors), sum(map(float, costs)) / counts.nnz


def factorise(
    counts: sparse.csr_array, width: int, *, seed: int, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """The vectors of the rows and of the columns, without their biases."""
    vectors = train(counts, GloveSettings(width=width, epochs=100, seed=seed), run)[0][:, :-1]
    return vectors[: counts.shape[0]], vectors[counts.shape[0] :]


class _Chunk(NamedTuple):
    """The cells from which a step takes its batches, and what `thin` needs for that."""

    cells: Cells
    chances: np.ndarray
    phases: np.ndarray


def _chunks(counts: sparse.csr_array, x_max: float, rng: np.random.Generator) -> list[_Chunk]:
    """Deals the non-zero cells out like cards, and shuffles each hand, which fits in a cache."""
    cells, weights = counts.tocoo(), np.asarray(weight(counts.data, x_max))
    words, contexts = cells.row.astype(np.int32), cells.col.astype(np.int32) + counts.shape[0]
    columns = words, contexts, np.log(counts.data), weights
    count, chunks = math.ceil(np.sum(weights**_THINNING) / (_BATCH * _BATCHES_A_STEP)), []
    for first in range(count):
        order = rng.permutation(len(words[first::count]))
        hand = Cells._make(column[first::count].copy()[order] for column in columns)
        chances = np.asarray(hand.weights) ** _THINNING
        chunks.append(_Chunk(hand, chances, rng.random(len(order), np.float32)))
    return chunks


def _padded(cells: Cells, size: int) -> Cells:
    return Cells._make(np.pad(column[:size], (0, max(size - len(column), 0))) for column in cells)


def _in_batches(cells: Cells) -> Cells:
    return jax.tree.map(lambda column: column.reshape(_BATCHES_A_STEP, -1), cells)


def _step(
    cells_a_step: jax.Array, state: State, batch: tuple[Cells, jax.Array]
) -> tuple[State, loop.Metrics]:
    cells, rate = batch
    state, losses = jax.lax.scan(lambda s, own: update(s, own, rate), state, _in_batches(cells))
    return state, {"loss": losses.sum() / cells_a_step}


@jax.jit
def _total_cost(vectors: jax.Array, cells: Cells) -> jax.Array:
    def of_batch(own: Cells) -> jax.Array:
        return cost(vectors[own.words], vectors[own.contexts], own)

    return jax.lax.map(of_batch, _in_batches(cells)).sum()
