"""Pairs as a Python caller has them."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from slotmix.errors import InputError
from slotmix.sentence import Pair

PairLike = Pair | Sequence[Any]


class Checked(Iterable[Pair]):
    """Streams one or more corpora as pairs with text on both sides."""

    def __init__(self, *corpora: Iterable[PairLike]) -> None:
        self._corpora, self._skipped = corpora, 0

    @property
    def skipped(self) -> int:
        """The pairs so far that were blank on a side, here or in a reader of files."""
        return self._skipped + sum(getattr(corpus, "skipped", 0) for corpus in self._corpora)

    def kept(self) -> "Checked":
        """The same pairs and count, read now, so that a fault in a file shows before any work."""
        kept = Checked(list(self))
        kept._skipped = self.skipped
        return kept

    def __iter__(self) -> Iterator[Pair]:
        for number, corpus in enumerate(self._corpora):
            for index, given in enumerate(corpus):
                pair = given if type(given) is Pair else _as_pair(given, index)
                if not (pair.source.strip() and pair.target.strip()):
                    self._skipped += 1
                elif number and pair.document is not None:  # Two files may use the same ids.
                    yield pair._replace(document=f"{number}\t{pair.document}")
                else:
                    yield pair


def _as_pair(given: Any, index: int) -> Pair:
    sized = isinstance(given, tuple | list) and len(given) in (2, 3)
    if not (sized and isinstance(given[0], str) and isinstance(given[1], str)):
        raise InputError(
            f"pair {index} is {given!r:.60}: give (source, target) or (source, target, document)"
        )
    return Pair(*given)


def running_text(sentences: Iterable[tuple[str, Any]]) -> tuple[list[str], list[int]]:
    """From (text, document): the texts with a blank one after each document, and their places."""
    lines: list[str] = []
    places: list[int] = []
    for _, document in itertools.groupby(sentences, operator.itemgetter(1)):
        texts = [text for text, _ in document]
        places += range(len(lines), len(lines) + len(texts))
        lines += [*texts, ""]
    return lines, places
