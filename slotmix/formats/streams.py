"""Pairs travel in blocks of columns, so that Python works once a block and not once a pair."""

import abc
import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from slotmix.errors import InputError, note
from slotmix.formats import files
from slotmix.formats.sources import Source
from slotmix.sentence import Pair

BLOCK = 2000  # Pairs; few enough to stay in the processor's cache.
_LOOKAHEAD = 10  # Blocks in which a first end of a document is looked for.
_as_pair: Any = functools.partial(tuple.__new__, Pair)  # `Pair(...)` takes twice as long.


class Block(NamedTuple):
    """Consecutive pairs, as lists of one length."""

    sources: list[str]
    targets: list[str]
    documents: list[str | None]

    @classmethod
    def of(cls, sources: list[str], targets: list[str]) -> Self:
        """Pairs of no document."""
        return cls(sources, targets, [None] * len(sources))

    def pairs(self) -> Iterator[Pair]:
        return map(_as_pair, zip(*self, strict=True))

    def filled_sides(self) -> np.ndarray:
        """How many sides of each pair are not blank: 0, 1 or 2."""
        filled = [bytes(map(bool, map(str.strip, side))) for side in (self.sources, self.targets)]
        return np.frombuffer(filled[0], np.uint8) + np.frombuffer(filled[1], np.uint8)

    def where(self, kept: np.ndarray) -> "Block":
        if kept.all():
            return self
        return Block._make(list(itertools.compress(column, kept.tolist())) for column in self)


class Stream(Iterable[Pair]):
    """Pairs that can also be had a block at a time."""

    @abc.abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    def __iter__(self) -> Iterator[Pair]:
        return itertools.chain.from_iterable(map(Block.pairs, self.blocks()))


def blocks_of(pairs: Iterable[Pair]) -> Iterator[Block]:
    if isinstance(pairs, Stream):
        return pairs.blocks()
    return (Block(*map(list, zip(*batch))) for batch in files.batched(pairs, BLOCK))


class OneShot(Stream):
    """A stream that can be read once. Each reading goes on from where the last one stopped."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks = blocks
        self._begun: Iterator[Pair] = iter(())

    def blocks(self) -> Iterator[Block]:
        return itertools.chain(blocks_of(self._begun), self._blocks)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Pair:
        while (pair := next(self._begun, None)) is None:
            self._begun = next(self._blocks).pairs()
        return pair


class Pairs(OneShot):
    """The pairs of a file. `skipped` counts those so far that were blank on one side.

    A row that is blank on both sides ends a document. `unused` names the file's other columns.
    """

    def __init__(self, source: Source, rows: Iterable[Pair]) -> None:
        super().__init__(self._filled(source.name, rows))
        self.skipped, self.unused, self.source = 0, source.unused, source

    @property
    def sides(self) -> tuple[str, ...]:
        """What the file calls its two sides. It is known once a pair has been read."""
        return self.source.sides

    def _filled(self, name: str, rows: Iterable[Pair]) -> Iterator[Block]:
        numbered = self._numbered(blocks_of(rows))
        top = list(itertools.islice(numbered, _LOOKAHEAD))
        if not top:
            raise InputError(f"{name}: holds no pair with text on both sides")
        first = "1" if top[-1][1][-1] > 1 else None
        for block, numbers in itertools.chain(top, numbered):
            if first or numbers[-1] > 1:
                found = [str(number) if number > 1 else first for number in numbers.tolist()]
                block.documents[:] = [b if a is None else a for a, b in zip(block.documents, found)]
            yield block
        if self.skipped:
            note(f"{name}: skipped {self.skipped} pairs that are blank on one side")

    def _numbered(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, np.ndarray]]:
        """Yields the pairs that have both sides, and the number of each one's document, from 1."""
        number, ends = 0, 1  # `ends` counts the blank rows since the last pair.
        for block in blocks:
            sides = block.filled_sides()
            self.skipped += int(np.sum(sides == 1))
            blanks = ends + np.cumsum(sides == 0)
            above, ends = blanks[sides == 2], blanks[-1]
            if len(above):
                numbers = number + np.cumsum(np.diff(above, prepend=0) > 0)
                number, ends = numbers[-1], ends - above[-1]
                yield block.where(sides == 2), numbers
