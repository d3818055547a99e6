"""The frozen part of a tagger: the encoder's lower layers, run once a sentence and then cached."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tqdm

from mixseq.tagging.settings import TaggerSettings
from slotmix import pretrained, units
from slotmix.conversations import PREVIOUS_TURN, QUESTION
from slotmix.errors import InputError
from slotmix.pretrained import encoder as encoder_lib
from slotmix.run import Run
from slotmix.runtime import batching, caches
from slotmix.runtime.disk_cache import Cache
from slotmix.sentence import Sentence

Words = Sequence[str]

SENTENCES_AT_ONCE = 512  # An interrupted run loses at most this much encoding.
_BLOCK = 1 << 16  # States are padded to whole blocks, so that new labels seldom change a shape.


class States(NamedTuple):
    """What the trained layers read, for sentences end to end.

    A *place* is a word if only the head trains. If layers of the encoder train it is a word piece
    or a special token, and a word is tagged at its first piece.
    """

    padded: np.ndarray  # [places and padding, frozen layers * width], float16
    per_word: np.ndarray  # [words]: places in each
    word_starts: np.ndarray  # [words], into `values`
    per_sentence: np.ndarray  # [sentences]: places in each
    lengths: np.ndarray  # [sentences]: words in each

    @property
    def values(self) -> np.ndarray:
        return self.padded[: self.per_sentence.sum()]


class Layers(NamedTuple):
    """The encoder's layers that are cached, that train above them, and that the head reads."""

    frozen: tuple[int, ...]
    trained: tuple[int, ...]
    read: tuple[int, ...]


def choose_layers(encoder: pretrained.Encoder, settings: TaggerSettings) -> Layers:
    depth = encoder.config.depth
    count = depth if settings.train_layers < 0 else settings.train_layers
    if count > depth:
        raise InputError(f"--train_layers={count}: {encoder.name} has only {depth} layers")
    given = settings.layers or [round(depth * twelfths / 12) for twelfths in (1, 5, 8)]
    read = {encoder.layer_number(layer) for layer in given}
    top = max(*read, count)
    frozen = {layer for layer in read if layer < top - count} | {top - count}
    trained = range(top - count + 1, top + 1)
    return Layers(tuple(sorted(frozen)), tuple(trained), tuple(sorted(read | {top})))


class Reader:
    """Turns sentences into `States`. Given a run, it shows progress and heeds the time limit."""

    def __init__(self, settings: TaggerSettings, context: bool = False) -> None:
        self.encoder = pretrained.load_encoder(settings.encoder)
        self.layers = choose_layers(self.encoder, settings)
        self.width = len(self.layers.frozen) * self.encoder.config.width
        self._recase, self._context = settings.recase, context
        self._cache = Cache(caches.folder("states") / "v1.sqlite", int(settings.cache_gb * 1e9))

    def turn(self, sentence: Sentence) -> tuple[Words, Words]:
        """The words that are read: with `context` those of the previous turn, and its own."""
        words = recase(sentence.words, self.encoder.pieces) if self._recase else sentence.words
        return _previous_turn(sentence) if self._context else (), words

    def __call__(self, text: Sequence[Sentence], run: Run | None = None) -> States:
        """A previous turn's own states are dropped."""
        turns = list(map(self.turn, text))
        sentences = [words for _, words in turns]
        lengths = np.array([len(words) for words in sentences], np.int64)
        if self.layers.trained:
            layout = self.encoder.pieces.of_sentences(sentences)[1:]
        else:
            layout = np.ones(lengths.sum(), np.int64), np.arange(lengths.sum()), lengths
        states = States(_padded(int(layout[2].sum()), self.width), *layout, lengths)

        targets = batching.split(states.values, states.per_sentence)
        firsts = range(0, len(sentences), SENTENCES_AT_ONCE)
        bar = tqdm.tqdm(firsts, "encoding", disable=None if run and run.progress else True, delay=2)
        for first in run.each(bar) if run else bar:
            part = slice(first, first + SENTENCES_AT_ONCE)
            for target, value in zip(targets[part], self._cached(turns[part])):
                target[:] = np.frombuffer(value, np.float16).reshape(target.shape)
        return states

    def _cached(self, turns: Sequence[tuple[Words, Words]]) -> list[bytes]:
        model = self.encoder.checkpoint.cache_key, self.layers.frozen, bool(self.layers.trained)
        return self._cache.through(self._compute, turns, model)

    def _compute(self, turns: Sequence[tuple[Words, Words]]) -> list[bytes]:
        pieces = self.encoder.pieces.of_sentences([[*before, *own] for before, own in turns])
        layers = self.encoder.piece_states(pieces, self.layers.frozen)
        sizes = np.array([list(map(len, turn)) for turn in turns])
        is_own = np.repeat(np.tile([False, True], len(turns)), sizes.ravel())
        if self.layers.trained:
            kept, lengths = np.ones(len(pieces.ids), bool), pieces.per_sentence
            kept[batching.ranges(pieces.word_starts[~is_own], pieces.per_word[~is_own])] = False
        else:
            layers = [encoder_lib.pool(states, pieces) for states in layers]
            kept, lengths = is_own, sizes.sum(1)
        values = np.concatenate(layers, axis=1, dtype=np.float16)
        parts = zip(batching.split(values, lengths), batching.split(kept, lengths))
        return [part[own].tobytes() for part, own in parts]


def _previous_turn(sentence: Sentence) -> Words:
    text = sentence.meta.get(PREVIOUS_TURN)
    return units.of(Sentence.from_text(str(text))).last(QUESTION).words if text else ()


def _padded(rows: int, width: int) -> np.ndarray:
    """Zeros, aligned to 64 bytes. JAX on a CPU then makes no copy, so padding takes no memory."""
    size = -(-rows // _BLOCK) * _BLOCK * width
    memory = np.zeros(size + 32, np.float16)
    return memory[-memory.ctypes.data % 64 // 2 :][:size].reshape(-1, width)


def recase(words: Words, pieces: pretrained.WordPieces) -> list[str]:
    """Gives a sentence that is mostly capitals the case in which the encoder knows each word best.

    That is the spelling of fewest pieces. Among single pieces it is the one of lowest id, since a
    vocabulary is ordered by frequency; among longer ones it is Title case, as for a rare name.
    """
    text = "".join(words)
    if sum(map(str.isupper, text)) <= sum(map(str.islower, text)):
        return list(words)

    def usual(word: str) -> str:
        spellings = word.title(), word.lower(), word
        ranks = [(len(ids), ids[0] if len(ids) == 1 else 0) for ids in pieces.of_words(spellings)]
        return spellings[ranks.index(min(ranks))]

    return [usual(word) if word.isupper() and len(word) > 1 else word for word in words]
