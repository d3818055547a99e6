"""mixSeq from text to text, for another trainer. It streams, and does not load JAX."""

import collections
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from mixseq.translation import samplers
from mixseq.translation.data import noise
from mixseq.translation.data.pairs import Checked, PairLike
from mixseq.translation.ragged import BLANK, SEP, Ragged
from mixseq.translation.settings import Augmenting
from slotmix import chinese
from slotmix.errors import InputError
from slotmix.formats import streams
from slotmix.formats.streams import Block


class Augmented(streams.OneShot):
    """A stream of single and joined pairs, shuffled within each window. It can be read once.

    `counts` has, so far, the `pairs` read, the `originals` and `joined` given, the pairs
    `skipped_empty`, and the `ambiguous` ones, whose own text holds the separator.
    """

    def __init__(self, pairs: Iterable[PairLike], settings: Augmenting) -> None:
        names = "pairs", "originals", "joined", "skipped_empty", "ambiguous"
        self.counts = dict.fromkeys(names, 0)
        self._settings, self._rng = settings, np.random.default_rng(settings.seed)
        super().__init__(self._mixed(pairs if isinstance(pairs, Checked) else Checked(pairs)))

    def _mixed(self, pairs: Checked) -> Iterator[Block]:
        settings, has_documents = self._settings, False
        for sources, targets, documents in _windows(pairs.blocks(), settings.window):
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
    ) -> Iterator[Block]:
        settings, separator = self._settings, self._settings.separator.strip()
        if separator and settings.joins:
            typed = _each(operator.contains, sources, targets, separator)
            self.counts["ambiguous"] += int(np.count_nonzero(typed[0] | typed[1]))
        if settings.noisy:
            sources = _noised(self._rng, sources, settings)
        lengths = _each(str.count, sources, targets, " ").T + 1
        pool = samplers.Pool(lengths, continued, lambda: _words(sources, settings)[0])
        examples = samplers.draw_examples(self._rng, pool, settings, settings.max_length)
        joined = int(np.sum(examples[:, 1] >= 0))
        self.counts["joined"] += joined
        self.counts["originals"] += len(examples) - joined

        sides = [np.array(side, object) for side in (sources, targets)]
        glue = f" {separator} " if separator else " "
        for start in range(0, len(examples), streams.BLOCK):
            chosen = examples[start : start + streams.BLOCK]
            yield Block.of(*(_join(side, chosen, glue) for side in sides))


def augment(pairs: Iterable[PairLike], settings: Augmenting = Augmenting()) -> Augmented:
    """Streams every pair, and joined pairs to make up their share. `list(...)` collects them."""
    return Augmented(pairs, settings)


def _windows(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """Regroups into `size` pairs. A short remainder goes with the last, so as to have partners."""
    held = Block([], [], [])
    for block in blocks:
        held.sources.extend(block.sources)
        held.targets.extend(block.targets)
        held.documents.extend(block.documents)
        while len(held.sources) >= size + size // 4:
            yield Block._make(column[:size] for column in held)
            held = Block._make(column[size:] for column in held)
    if held.sources:
        yield held


def _each(
    measure: Callable[[str, str], int], sources: list[str], targets: list[str], part: str
) -> np.ndarray:
    """`measure(text, part)` of every text, [2, pairs]."""
    found = map(measure, itertools.chain(sources, targets), itertools.repeat(part))
    return np.fromiter(found, np.int64).reshape(2, -1)


def _join(texts: np.ndarray, examples: np.ndarray, glue: str) -> list[str]:
    lines, joined = texts[examples[:, 0]], examples[:, 1] >= 0
    lines[joined] = np.fromiter(map(glue.join, zip(*texts[examples[joined].T].tolist())), object)
    return lines.tolist()


def _words(texts: Sequence[str], settings: Augmenting) -> tuple[Ragged, dict[str, int]]:
    ids: dict[str, int] = collections.defaultdict(itertools.count(SEP + 1).__next__)
    split = chinese.words if settings.chinese_words else str.split
    return Ragged.of([ids[word] for word in split(text)] for text in texts), ids


def _noised(rng: np.random.Generator, texts: Sequence[str], settings: Augmenting) -> list[str]:
    text, ids = _words(texts, settings)
    spelling = np.array([""] * (SEP + 1) + list(ids), object)
    spelling[BLANK] = settings.placeholder
    text = noise.apply(rng, text, settings)
    words = iter(spelling[text.tokens].tolist())
    join = chinese.join if settings.chinese_words else " ".join
    return [join(itertools.islice(words, length)) for length in text.lengths.tolist()]
