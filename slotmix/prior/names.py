"""The names that the prior can give a slot. All come from its model-written text."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slotmix import storage

SHIPPED = Path(__file__).with_name("prior.safetensors")


class Names(NamedTuple):
    """N names.

    Attributes:
      vectors: `[N, width]`, which the network's `names` output is multiplied by.
      lexicon: the numbers of the names that a value had, in lower case, once for each domain.
    """

    names: list[str]
    vectors: np.ndarray
    lexicon: dict[str, list[int]]


def words_of(names: list[str]) -> np.ndarray:
    """`[names, words]`, 1 where a name such as departure_city has the word."""
    words = sorted({word for name in names for word in name.split("_")})
    numbers = {word: number for number, word in enumerate(words)}
    held = np.zeros((len(names), len(words)), np.float32)
    for row, name in zip(held, names):
        row[[numbers[word] for word in name.split("_")]] = 1
    return held


@functools.cache
def shipped() -> Names:
    arrays, about = storage.read_arrays(SHIPPED)
    return Names(about["names"], arrays["names"].astype(np.float32), about["lexicon"])
