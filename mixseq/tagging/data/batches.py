"""What a tagger trains on: real and mixed sentences, as an endless stream of packed batches."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mixseq.tagging.data.generation import Generated, Generator
from mixseq.tagging.learning import Batch
from mixseq.tagging.mixing import Mixed
from mixseq.tagging.model.network import ROW_LENGTH
from mixseq.tagging.model.states import Reader, States
from mixseq.tagging.settings import TaggerSettings
from slotmix.run import Run
from slotmix.runtime import batching


class Places(NamedTuple):
    """Sentences end to end, a row a place. As `Batch`, before it is packed into rows."""

    sources: np.ndarray  # [places, 2]
    tags: np.ndarray  # [places, 2]
    weight: np.ndarray  # [places]
    counted: np.ndarray  # [places]
    per_sentence: np.ndarray  # [sentences]


def lay_out(inputs: Mixed, targets: Mixed, tags: np.ndarray, states: States) -> Places:
    """Spreads the words of mixed sentences over places.

    `inputs` indexes the words of `states`, and `targets` those of `tags`. A blend has the pieces of
    its first word; each meets the same piece of the second word, or else its last.
    """
    counts = states.per_word[inputs.first]
    word = np.repeat(np.arange(len(counts)), counts)
    piece = batching.ranges(np.zeros_like(counts), counts)
    parents = np.stack([inputs.first, inputs.second], 1)[word]
    sources = states.word_starts[parents] + np.minimum(piece[:, None], states.per_word[parents] - 1)
    pairs = tags[np.stack([targets.first, targets.second], 1)]
    ends = np.append(0, counts.cumsum())[np.append(0, inputs.lengths.cumsum())]
    places = Places(sources, pairs[word], targets.weight[word], piece == 0, np.diff(ends))
    has_specials = len(states.values) > states.per_word.sum()
    return _with_specials(places, inputs.parents[:, 0], states) if has_specials else places


def _with_specials(places: Places, hosts: np.ndarray, states: States) -> Places:
    """Puts each sentence between the special tokens of its first parent. They have no tag."""
    opening = batching.starts_of(states.per_sentence)[hosts]
    specials = np.stack([opening, opening + states.per_sentence[hosts] - 1], 1).reshape(-1, 1)
    at = np.repeat(np.append(0, places.per_sentence.cumsum()), 2)[1:-1]
    return Places(
        np.insert(places.sources, at, specials, axis=0),
        np.insert(places.tags, at, 0, axis=0),
        np.insert(places.weight, at, 1),
        np.insert(places.counted, at, False),
        places.per_sentence + 2,
    )


class Examples:
    """The labelled sentences' states, and mixes of them.

    Mixes of states cost nothing, so each pass has new ones. Mixes that are put into words, for the
    encoder or for the discriminator, are made once.

    Attributes:
      states: of the real sentences, and then of the generated ones if the encoder reads them.
      generated: the mixes that were put into words, if any were.
    """

    def __init__(
        self, generator: Generator, reader: Reader, settings: TaggerSettings, run: Run | None = None
    ) -> None:
        self._generator, self._settings = generator, settings
        self.generated: Generated | None = None
        text = list(generator.real)
        if settings.mix_space == "words" or settings.discriminator:
            self.generated = generator.generate(np.random.default_rng(settings.seed))
            text += self.generated.sentences if settings.mix_space == "words" else []
        self.states = reader(text, run)

    def batches(self, first_step: int = 0) -> Iterator[Batch]:
        """Each pass shuffles the sentences, windows the long ones and packs them into rows."""
        passes = itertools.chain.from_iterable(map(self._rows, itertools.count()))
        count = self._settings.batch_size // ROW_LENGTH
        rows = itertools.islice(passes, first_step * count, None)
        while True:
            yield Batch(*map(np.stack, zip(*itertools.islice(rows, count))))

    def _rows(self, epoch: int) -> Iterator[tuple[np.ndarray, ...]]:
        rng, generator = np.random.default_rng([self._settings.seed, epoch]), self._generator
        mixed = self.generated.mixed if self.generated else generator.draw(rng, generator.count)
        inputs = targets = Mixed.join([Mixed.unmixed(generator.lengths), mixed])
        if self._settings.mix_space == "words":
            inputs = Mixed.unmixed(self.states.lengths)
        places = lay_out(inputs, targets, generator.tags, self.states)

        windows = batching.windows(places.per_sentence, ROW_LENGTH)
        order = rng.permutation(len(windows.lengths))
        rows = batching.fill_rows(order, windows.lengths[order], ROW_LENGTH)
        index = rows.indices(windows.starts)
        counted = places.counted[index] & windows.owns(*rows)
        sources, tags, weight = (column[index] for column in places[:3])
        return zip(sources, tags, weight, rows.segments, counted)
