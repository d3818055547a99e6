"""mixSeq from text to text, for another trainer. It streams, and does not load JAX."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mixseq.translation import noise, samplers
from mixseq.translation.pairs import Checked, PairLike
from mixseq.translation.ragged import BLANK, SEP, Ragged
from mixseq.translation.settings import Augmenting
from slotmix.errors import InputError
from slotmix.sentence import Pair

_BLOCK = 20_000  # Examples made into text at a time.


class Augmented(Iterator[Pair]):
    """A stream of single and joined pairs, shuffled within each window.

    `counts` has, so far, the `pairs` read, the `originals` and `joined` given, the pairs
    `skipped_empty`, and the `ambiguous` ones, whose own text holds the separator.
    """

    def __init__(self, pairs: Iterable[PairLike], settings: Augmenting) -> None:
        self.counts = dict.fromkeys(
            ["pairs", "originals", "joined", "skipped_empty", "ambiguous"], 0
        )
        self._settings = settings
        self._stream = itertools.chain.from_iterable(self._blocks(Checked(pairs)))

    def __iter__(self) -> Iterator[Pair]:  # type: ignore[override]
        return self._stream

    def __next__(self) -> Pair:
        return next(self._stream)

    def _blocks(self, pairs: Checked) -> Iterator[Iterable[Pair]]:
        settings, counts = self._settings, self.counts
        rng, has_documents = np.random.default_rng(settings.seed), False
        separator = settings.separator.strip()
        glue = f" {separator} " if separator else " "
        for window in _windows(iter(pairs), settings.window):
            sources, targets, documents = zip(*window)
            has_documents |= any(document is not None for document in documents)
            if settings.mix == "context" and not has_documents:
                raise samplers.nothing_to_join(settings, has_documents)
            if separator and settings.joins:
                counts["ambiguous"] += sum(separator in s or separator in t for s, t, _ in window)
            if settings.noisy:
                sources = _noised(rng, sources, settings)
            lengths = np.transpose(
                [[len(text.split()) for text in side] for side in (sources, targets)]
            )
            read_sources = functools.partial(lambda texts: _words(texts)[0], sources)
            pool = samplers.Pool(lengths, samplers.continuations(documents), read_sources)
            examples = samplers.draw_examples(rng, pool, settings, settings.max_length)
            joined = int(np.sum(examples[:, 1] >= 0))
            counts["pairs"] += len(window)
            counts["joined"] += joined
            counts["originals"] += len(examples) - joined
            sides = [np.array(side, object) for side in (sources, targets)]
            for start in range(0, len(examples), _BLOCK):
                block = examples[start : start + _BLOCK]
                yield map(Pair, *(_join(side, block, glue) for side in sides))
        counts["skipped_empty"] = pairs.skipped
        if not counts["pairs"]:
            raise InputError("there are no pairs with text on both sides")
        if settings.joins and not counts["joined"]:
            raise samplers.nothing_to_join(settings, has_documents)


def augment(pairs: Iterable[PairLike], settings: Augmenting = Augmenting()) -> Augmented:
    """Streams every pair, and joined pairs to make up their share. `list(...)` collects them."""
    return Augmented(pairs, settings)


def _windows(pairs: Iterator[Pair], size: int) -> Iterator[list[Pair]]:
    """Cuts a stream into windows. A short remainder goes with the last, so as to have partners."""
    window = list(itertools.islice(pairs, size))
    while window:
        ahead = list(itertools.islice(pairs, size // 4))
        if len(ahead) < size // 4:
            window, ahead = window + ahead, []
        yield window
        window = ahead + list(itertools.islice(pairs, size - len(ahead)))


def _join(texts: np.ndarray, examples: np.ndarray, glue: str) -> list[str]:
    lines, joined = texts[examples[:, 0]], examples[:, 1] >= 0
    lines[joined] = list(map(glue.join, zip(*texts[examples[joined].T].tolist())))
    return lines.tolist()


def _words(texts: Sequence[str]) -> tuple[Ragged, dict[str, int]]:
    ids: dict[str, int] = collections.defaultdict(itertools.count(SEP + 1).__next__)
    return Ragged.of([ids[word] for word in text.split()] for text in texts), ids


def _noised(
    rng: np.random.Generator, texts: Sequence[str], settings: Augmenting
) -> tuple[str, ...]:
    text, ids = _words(texts)
    spelling = np.array([""] * (SEP + 1) + list(ids), object)
    spelling[BLANK] = settings.placeholder
    text = noise.apply(rng, text, settings)
    words = iter(spelling[text.tokens].tolist())
    return tuple(" ".join(itertools.islice(words, length)) for length in text.lengths.tolist())
