"""GloVe (Pennington, Socher and Manning 2014): the objective, and AdaGrad on minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from slot_induction.settings import GloveSettings
from slotmix import loop
from slotmix.run import Run

_BATCH, _BATCHES_A_STEP = 1024, 64
_FIRST_SQUARES = 0.1  # Keeps the first steps of a vector small.


def weight(counts: chex.Array, x_max: float) -> chex.Array:
    """f(X) = min(1, (X / x_max)^0.75), in NumPy or JAX as the counts are."""
    return ((counts / x_max) ** 0.75).clip(max=1)


def loss(predicted: jax.Array, targets: jax.Array, weights: chex.Array) -> jax.Array:
    """The weighted least squares of each cell: 0.5 f(X) (w . w~ + b + b~ - log X)^2."""
    return 0.5 * jnp.square(predicted - targets) * weights


def cell_loss(words: jax.Array, contexts: jax.Array, counts: jax.Array, x_max: float) -> jax.Array:
    """`loss` for `[cells, width + 1]` vectors that end with their bias. A count of 0 is padding."""
    chex.assert_equal_shape([words, contexts])
    is_bias = jnp.arange(words.shape[1]) == words.shape[1] - 1
    predicted = jnp.where(is_bias, words + contexts, words * contexts).sum(1)
    return loss(predicted, jnp.log(jnp.where(counts > 0, counts, 1)), weight(counts, x_max))


class State(NamedTuple):
    """`[words + contexts, width + 1]` vectors, and each one's sum of mean squared gradients."""

    vectors: jax.Array
    squares: jax.Array


class Cells(NamedTuple):
    """Rows of `State.vectors` that co-occur, and their counts."""

    words: jax.Array
    contexts: jax.Array
    counts: jax.Array


def update(state: State, cells: Cells, rate: float, x_max: float) -> tuple[State, jax.Array]:
    """One AdaGrad step that touches only the batch's rows. Returns the sum of the losses."""
    rows = jnp.concatenate([cells.words, cells.contexts])

    def total(vectors: jax.Array) -> jax.Array:
        words, contexts = jnp.split(vectors, 2)
        return cell_loss(words, contexts, cells.counts, x_max).sum()

    value, gradients = jax.value_and_grad(total)(state.vectors[rows])
    squares = state.squares.at[rows].add(jnp.mean(jnp.square(gradients), axis=1))
    steps = rate * jax.lax.rsqrt(squares[rows])[:, None] * gradients
    return State(state.vectors.at[rows].add(-steps), squares), value


def _step(state: State, batches: Cells, *, rate: float, x_max: float) -> tuple[State, loop.Metrics]:
    batches = jax.tree.map(lambda a: a.reshape(_BATCHES_A_STEP, -1), batches)
    state, losses = jax.lax.scan(lambda s, cells: update(s, cells, rate, x_max), state, batches)
    return state, {"loss": losses.sum() / jnp.sum(batches.counts > 0)}


def train(counts: sparse.csr_array, settings: GloveSettings, run: Run) -> tuple[np.ndarray, float]:
    """Returns `[words + contexts, width + 1]` vectors, and their mean loss over the cells."""
    rng, size = np.random.default_rng(settings.seed), sum(counts.shape)
    start = (rng.random((size, settings.width + 1), np.float32) - 0.5) / np.sqrt(settings.width)
    chunks = _shuffled(counts, rng)

    def batches(first: int) -> Iterator[Cells]:
        for epoch in range(first // len(chunks), settings.epochs):
            order = np.random.default_rng([settings.seed, epoch]).permutation(len(chunks))
            yield from (chunks[i] for i in order[max(first - epoch * len(chunks), 0) :])

    state = loop.fit(
        loop.bind(_step, rate=settings.learning_rate, x_max=settings.x_max),
        State(jnp.asarray(start, jnp.float32), jnp.full(size, _FIRST_SQUARES)),
        batches,
        steps=settings.epochs * len(chunks),
        run=run,
        stage="glove",
        log_every=len(chunks),
    )
    total = sum(float(_cost(state.vectors, cells, settings.x_max)) for cells in chunks)
    return np.asarray(state.vectors), total / counts.nnz


def factorise(
    counts: sparse.csr_array, width: int, *, seed: int, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """The vectors of the rows and of the columns, without their biases."""
    vectors = train(counts, GloveSettings(width=width, epochs=50, seed=seed), run)[0][:, :-1]
    return vectors[: counts.shape[0]], vectors[counts.shape[0] :]


@jax.jit
def _cost(vectors: jax.Array, cells: Cells, x_max: float) -> jax.Array:
    return cell_loss(vectors[cells.words], vectors[cells.contexts], cells.counts, x_max).sum()


def _shuffled(counts: sparse.csr_array, rng: np.random.Generator) -> list[Cells]:
    """The non-zero cells in random order, in equal chunks, each padded to whole batches."""
    cells, order = counts.tocoo(), rng.permutation(counts.nnz)
    columns = cells.row.astype(np.int32), cells.col.astype(np.int32) + counts.shape[0], cells.data
    parts = np.array_split(order, -(-counts.nnz // (_BATCH * _BATCHES_A_STEP)))
    size = -(-len(parts[0]) // _BATCHES_A_STEP) * _BATCHES_A_STEP
    return [Cells._make(np.pad(c[part], (0, size - len(part))) for c in columns) for part in parts]
