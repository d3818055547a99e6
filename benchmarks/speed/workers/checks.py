"""Measures that are taken outside the timings."""

import time
from pathlib import Path

import numpy as np
from scipy import sparse


def matmul(size: int = 2048) -> dict[str, float]:
    """The machine's operations a second in a large float32 product: the best of NumPy and JAX."""
    import jax

    matrix, seconds = np.ones((size, size), np.float32), []
    for product, given in (np.matmul, matrix), (jax.jit(jax.numpy.matmul), jax.device_put(matrix)):
        for _ in range(5):
            start = time.perf_counter()
            jax.block_until_ready(product(given, given))
            seconds.append(time.perf_counter() - start)
    return {"rate": 2 * size**3 / min(seconds)}


def glove_cost(text: str, folder: str, window: int = 10, x_max: float = 10) -> dict[str, float]:
    """The mean cost of a non-zero cell, from vocab.txt and vectors.bin, by none of our code."""
    rows = Path(folder, "vocab.txt").read_text("utf-8").splitlines()
    numbers = {row.split(" ")[0]: number for number, row in enumerate(rows)}
    ids = []
    for line in Path(text).read_text("utf-8").splitlines():
        ids += [numbers[word] for word in line.split() if word in numbers] + [len(rows)] * window
    ids, shape = np.array(ids), (len(rows) + 1,) * 2
    counts = sum(
        sparse.csr_array((np.full(len(ids) - gap, 1 / gap), (ids[:-gap], ids[gap:])), shape)
        for gap in range(1, window + 1)
    )
    cells, total = (counts + counts.T)[:-1, :-1].tocoo(), 0.0
    words, contexts = np.fromfile(Path(folder, "vectors.bin")).reshape(2, len(rows), -1)
    for first in range(0, cells.nnz, 2000):
        i, j, x = (column[first : first + 2000] for column in (cells.row, cells.col, cells.data))
        dots = np.einsum("cd,cd->c", words[i, :-1], contexts[j, :-1])
        errors = dots + words[i, -1] + contexts[j, -1] - np.log(x)
        total += 0.5 * np.minimum(1, (x / x_max) ** 0.75) @ errors**2
    return {"cost": total / cells.nnz}


def pieces(model: str, path: str) -> dict[str, int]:
    """How many of a translator's pieces spell a file."""
    from mixseq import translation

    encoded = translation.Translator.load(model).vocabulary.encode(
        Path(path).read_text().splitlines()
    )
    return {"tokens": sum(map(len, encoded))}


def outputs(model: str) -> dict[str, int]:
    """How many pieces a translator's softmax covers."""
    from mixseq import translation

    return {"outputs": int(translation.Translator.load(model).vocabulary.outputs)}
