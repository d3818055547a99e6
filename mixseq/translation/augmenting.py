"""mixSeq from text to text, for another trainer. It streams, and does not load JAX."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mixseq.translation import noise, samplers
from mixseq.translation.pairs import Checked, PairLike
from mixseq.translation.ragged import BLANK, SEP, Ragged
from mixseq.translation.settings import Augmenting
from slotmix.errors import InputError
from slotmix.sentence import Pair

_BLOCK = 2000  # Examples made into text at a time.


class Augmented(Iterable[Pair]):
    """A stream of single and joined pairs, shuffled within each window. It can be read once.

    `counts` has, so far, the `pairs` read, the `originals` and `joined` given, the pairs
    `skipped_empty`, and the `ambiguous` ones, whose own text holds the separator.
    """

    def __init__(self, pairs: Iterable[PairLike], settings: Augmenting) -> None:
        names = "pairs", "originals", "joined", "skipped_empty", "ambiguous"
        self.counts = dict.fromkeys(names, 0)
        self._settings, self._rng = settings, np.random.default_rng(settings.seed)
        checked = pairs if isinstance(pairs, Checked) else Checked(pairs)
        self._stream = itertools.chain.from_iterable(self._blocks(checked))

    def __iter__(self) -> Iterator[Pair]:
        return self._stream

    def _blocks(self, pairs: Checked) -> Iterator[Iterable[Pair]]:
        settings, has_documents = self._settings, False
        for sources, targets, documents in _windows(iter(pairs), settings.window):
            has_documents |= documents.count(None) < len(documents)
            if settings.mix == "context" and not has_documents:
                raise samplers.nothing_to_join(settings, has_documents)
            self.counts["pairs"] += len(sources)
            yield from self._mix(sources, targets, samplers.continuations(documents))
        self.counts["skipped_empty"] = pairs.skipped
        if not self.counts["pairs"]:
            raise InputError("there are no pairs with text on both sides")
        if settings.joins and not self.counts["joined"]:
            raise samplers.nothing_to_join(settings, has_documents)

    def _mix(
        self, sources: list[str], targets: list[str], continued: np.ndarray
    ) -> Iterator[Iterable[Pair]]:
        settings, separator = self._settings, self._settings.separator.strip()
        if separator and settings.joins:
            typed = [separator in s or separator in t for s, t in zip(sources, targets)]
            self.counts["ambiguous"] += sum(typed)
        if settings.noisy:
            sources = _noised(self._rng, sources, settings)
        spaces = [[text.count(" ") for text in side] for side in (sources, targets)]
        pool = samplers.Pool(np.transpose(spaces) + 1, continued, lambda: _words(sources)[0])
        examples = samplers.draw_examples(self._rng, pool, settings, settings.max_length)
        joined = int(np.sum(examples[:, 1] >= 0))
        self.counts["joined"] += joined
        self.counts["originals"] += len(examples) - joined

        sides = [np.array(side, object) for side in (sources, targets)]
        glue = f" {separator} " if separator else " "
        as_pair: Any = functools.partial(tuple.__new__, Pair)  # `Pair(...)` takes twice as long.
        for start in range(0, len(examples), _BLOCK):
            lines = (_join(side, examples[start : start + _BLOCK], glue) for side in sides)
            yield map(as_pair, zip(*lines, itertools.repeat(None)))


def augment(pairs: Iterable[PairLike], settings: Augmenting = Augmenting()) -> Augmented:
    """Streams every pair, and joined pairs to make up their share. `list(...)` collects them."""
    return Augmented(pairs, settings)


def _windows(pairs: Iterator[Pair], size: int) -> Iterator[list[list[Any]]]:
    """Cuts a stream into columns. A short remainder goes with the last, so as to have partners."""

    def take(count: int) -> list[Any]:
        # Flat, because the garbage collector would scan a list of pairs again and again.
        return list(itertools.chain.from_iterable(itertools.islice(pairs, count)))

    fields, spare = len(Pair._fields), size // 4
    ahead = take(spare)
    while ahead:
        window, ahead = ahead + take(size - spare), take(spare)
        if len(ahead) < fields * spare:
            window, ahead = window + ahead, []
        yield [window[field::fields] for field in range(fields)]


def _join(texts: np.ndarray, examples: np.ndarray, glue: str) -> list[str]:
    lines, joined = texts[examples[:, 0]], examples[:, 1] >= 0
    lines[joined] = np.fromiter(map(glue.join, zip(*texts[examples[joined].T].tolist())), object)
    return lines.tolist()


def _words(texts: Sequence[str]) -> tuple[Ragged, dict[str, int]]:
    ids: dict[str, int] = collections.defaultdict(itertools.count(SEP + 1).__next__)
    return Ragged.of([ids[word] for word in text.split()] for text in texts), ids


def _noised(rng: np.random.Generator, texts: Sequence[str], settings: Augmenting) -> list[str]:
    text, ids = _words(texts)
    spelling = np.array([""] * (SEP + 1) + list(ids), object)
    spelling[BLANK] = settings.placeholder
    text = noise.apply(rng, text, settings)
    words = iter(spelling[text.tokens].tolist())
    return [" ".join(itertools.islice(words, length)) for length in text.lengths.tolist()]
