"""Vectors from counts in closed form, and k-means on them."""

import numpy as np
from scipy import sparse

from slot_induction import text


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def ppmi(counts: sparse.csr_array) -> sparse.csr_array:
    """max(0, log X_ij - b_i - b~_j), with b_i = log X_i and b~_j = log(X_j^0.75 / sum of those).

    That is GloVe's target less its biases, with a value for the cells that are zero as well
    (Levy, Goldberg and Dagan 2015).
    """
    cells, rows, columns = counts.tocoo(), counts.sum(1), counts.sum(0) ** 0.75
    pmi = np.log(cells.data * columns.sum() / (rows[cells.row] * columns[cells.col]))
    return sparse.csr_array((np.maximum(pmi, 0), counts.indices, counts.indptr), counts.shape)


def ppmi_vectors(counts: sparse.csr_array, width: int) -> tuple[np.ndarray, np.ndarray]:
    return factorise(ppmi(counts), width)


def factorise(matrix: sparse.csr_array, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The `[rows, width]` and `[columns, width]` whose product is nearest the matrix.

    A randomised SVD (Halko, Martinsson and Tropp 2011). Width beyond the rank is zero.
    """
    probes = np.random.default_rng(0).standard_normal((matrix.shape[1], width + 10), np.float32)
    basis = np.linalg.qr(matrix @ probes)[0]
    for _ in range(3):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
    reduced = matrix.T @ basis
    energies, axes = principal_axes(reduced, width)
    roots = np.where(energies > 1e-6 * energies[0], np.abs(energies) ** 0.25, 0)
    return basis @ axes * roots, reduced @ axes / np.where(roots > 0, roots, np.inf)


def principal_axes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of `points.T @ points` and their axes, padded to `count` by zeros."""
    energies, axes = np.linalg.eigh(points.T @ points)
    missing = max(count - len(energies), 0)
    energies, axes = energies[::-1][:count], axes[:, ::-1][:, :count]
    return np.pad(energies, (0, missing)), np.pad(axes, [(0, 0), (0, missing)])


def centroids(
    points: np.ndarray, groups: np.ndarray, count: int, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """`[count, width]`: the weighted mean of each group's points; 0 if it has none."""
    members = text.tally(groups, np.arange(len(points)), (count, len(points)), weights)
    return members @ points / np.maximum(members.sum(1), 1e-9)[:, None]


def kmeans(
    points: np.ndarray, count: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """The cluster of each point, numbered from 0, from a greedy k-means++ start."""
    weights = np.ones(len(points)) if weights is None else weights
    squares = np.sum(points**2, axis=1)
    chosen, distances = [], np.full(len(points), 4 * squares.max() + 1)
    for _ in range(count):
        odds = weights * distances + 1e-12
        tried = rng.choice(len(points), 5, p=odds / odds.sum())
        to_tried = squares[:, None] - points @ (2 * points[tried].T) + squares[tried]
        nearer = np.clip(to_tried, 0, distances[:, None])
        best = np.argmin(weights @ nearer)
        chosen.append(tried[best])
        distances = nearer[:, best]
    centres = points[chosen]
    for _ in range(10):
        clusters = text.number(np.argmax(points @ centres.T - np.sum(centres**2, 1) / 2, axis=1))
        centres = centroids(points, clusters, clusters.max() + 1, weights)
    return clusters
