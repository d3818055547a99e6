"""Sentences of token ids on the host, stored end to end."""

import array
import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from slotmix.runtime import batching

PAD, BLANK, END, SEP = range(4)  # BLANK is SentencePiece's <unk>, which byte fallback leaves free.


@dataclasses.dataclass(frozen=True)
class Ragged:
    """`tokens` [total] holds the sentences one after another, of `lengths` [sentences]."""

    tokens: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, sentences: Iterable[Sequence[int]]) -> Self:
        tokens, lengths = array.array("i"), []
        for sentence in sentences:
            tokens.extend(sentence)
            lengths.append(len(sentence))
        return cls(np.asarray(tokens, np.int32), np.array(lengths, np.int64))

    @functools.cached_property
    def starts(self) -> np.ndarray:
        return batching.starts_of(self.lengths)

    @functools.cached_property
    def owners(self) -> np.ndarray:
        """The sentence of each token, [total]."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    def where(self, kept: np.ndarray) -> Self:
        """The sentences for which `kept` [sentences] is true."""
        return type(self)(self.tokens[np.repeat(kept, self.lengths)], self.lengths[kept])

    def padded(self, chosen: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The tokens [..., width] and lengths [...] of `chosen` sentences; -1 is an empty one."""
        filled, columns = chosen >= 0, np.arange(width)
        lengths = np.where(filled, self.lengths[chosen], 0).astype(np.int32)
        read = self.tokens.take(self.starts[chosen[filled], None] + columns, mode="clip")
        tokens = np.full((*chosen.shape, width), PAD, np.int32)
        tokens[filled] = np.where(columns < lengths[filled, None], read, PAD)
        return tokens, lengths
