"""Pairs as a Python caller has them."""

import functools
import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import babel

from slotmix.errors import InputError
from slotmix.formats import streams
from slotmix.sentence import Pair

PairLike = Pair | Sequence[Any]


class Checked(streams.Stream):
    """Streams one or more corpora as pairs with text on both sides.

    `sides` are the languages, as the first file names them. A file that has them the other way
    round is turned.
    """

    def __init__(self, *corpora: Iterable[PairLike], sides: tuple[str, ...] = ()) -> None:
        self._corpora, self._skipped, self.sides = corpora, 0, sides

    @property
    def skipped(self) -> int:
        """The pairs so far that were blank on a side, here or in a reader of files."""
        return self._skipped + sum(getattr(corpus, "skipped", 0) for corpus in self._corpora)

    def kept(self) -> "Checked":
        """The same pairs and count, read now, so that a fault in a file shows before any work."""
        kept = Checked(list(self))
        kept._skipped, kept.sides = self.skipped, self.sides
        return kept

    def blocks(self) -> Iterator[streams.Block]:
        for number, corpus in enumerate(self._corpora):
            is_stream = isinstance(corpus, streams.Stream)
            given: Any = corpus if is_stream else map(_as_pair, corpus, itertools.count())
            for block in streams.blocks_of(given):
                if not isinstance(corpus, streams.Pairs | Checked):
                    filled = block.filled_sides() == 2
                    self._skipped += int((~filled).sum())
                    block = block.where(filled)
                sides = getattr(corpus, "sides", ())
                self.sides = self.sides or sides
                if _languages(self.sides) == _languages(sides)[::-1] != _languages(sides):
                    block = block._replace(sources=block.targets, targets=block.sources)
                if number:  # Two files may use the same ids.
                    ids = [None if d is None else f"{number}\t{d}" for d in block.documents]
                    block = block._replace(documents=ids)
                yield block


@functools.cache
def _languages(names: tuple[str, ...]) -> list[str]:
    """`german` for each of `DE`, `de-AT` and `German`."""
    codes = (re.sub(r"(?<=^\w\w)[-_].*", "", name.strip().lower()) for name in names)
    return [babel.Locale("en").languages.get(code, code).lower() for code in codes]


def _as_pair(given: Any, index: int) -> Pair:
    sized = isinstance(given, tuple | list) and len(given) in (2, 3)
    if not (sized and isinstance(given[0], str) and isinstance(given[1], str)):
        raise InputError(
            f"pair {index} is {given!r:.60}: give (source, target) or (source, target, document)"
        )
    return given if type(given) is Pair else Pair(*given)


def running_text(sentences: Iterable[tuple[str, Any]]) -> tuple[list[str], list[int]]:
    """From (text, document): the texts with a blank one after each document, and their places."""
    lines: list[str] = []
    places: list[int] = []
    for _, document in itertools.groupby(sentences, operator.itemgetter(1)):
        texts = [text for text, _ in document]
        places += range(len(lines), len(lines) + len(texts))
        lines += [*texts, ""]
    return lines, places
