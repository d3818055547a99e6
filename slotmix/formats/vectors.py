"""Word vectors as text: GloVe's, and word2vec's with its line of sizes on top."""

from collections.abc import Container, Sequence

import numpy as np

from slotmix import corpora
from slotmix.formats import files
from slotmix.storage import PathLike


def read_vectors(
    path: PathLike, keep: Container[str] | None = None
) -> tuple[list[str], np.ndarray]:
    """Returns the words, in NFC and in the file's order, and their float32 `[words, width]`."""
    words, rows, width = [], [], 0
    for line in files.lines(corpora.locate(path)):
        line = line.rstrip(" ")
        if not width and line.replace(" ", "", 1).isdigit():
            continue
        width = width or line.count(" ")
        word, *numbers = line.rsplit(" ", width)
        if keep is None or word in keep:
            words.append(word)
            rows.append(np.array(numbers, np.float32))
    return words, np.array(rows, np.float32).reshape(-1, width)


def write_vectors(path: PathLike, words: Sequence[str], vectors: np.ndarray) -> files.Written:
    """Writes GloVe's text format."""
    row = " %.9g" * vectors.shape[1]
    rows = zip(words, np.asarray(vectors), strict=True)
    return files.write_lines(path, (word + row % tuple(v.tolist()) for word, v in rows))
