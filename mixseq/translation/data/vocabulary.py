"""One SentencePiece vocabulary for both languages, which can spell any text."""

import io
import itertools
import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np
import sentencepiece

from mixseq.translation.ragged import BLANK, END, PAD, SEP
from slotmix import patterns, storage

_MOST_SENTENCES = 1_000_000  # To learn from; more would change little.
_LONGEST_SENTENCE = 4000  # In characters. SentencePiece's BPE aborts on a word of 65,536.
_CHARACTERS_PER_PIECE = 50
_BLOCK = 64
_RESERVED = 4 + 256  # Control symbols and bytes.


class Vocabulary:
    """Byte-pair pieces of NFC text. A typed `<sep>` is spelled out; only `join` makes the token.

    The pieces that occur in targets are numbered first, so that a softmax can leave out the rest.

    Attributes:
      serialized: the SentencePiece model.
      written: whether a translation may hold each piece, by SentencePiece's own numbers.
      outputs: how many those are.
    """

    def __init__(self, serialized: bytes, written: np.ndarray) -> None:
        self.serialized, self.written, self.outputs = serialized, written, int(written.sum())
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=serialized)
        order = np.argsort(~written, kind="stable")
        self._piece_of, self._token_of = order.tolist(), np.argsort(order).tolist()

    @classmethod
    def learn(
        cls, sources: Sequence[str], targets: Sequence[str], size: int, contacts: bool = False
    ) -> Self:
        """Learns `size` pieces, or what suits the text. The same texts give the same pieces.

        Without `contacts`, no piece is learned from an email, a phone number or a card number.
        """
        texts = [*sources, *targets]
        sample = texts[:: math.ceil(len(texts) / _MOST_SENTENCES)]
        sample = [_normal(text[:_LONGEST_SENTENCE]) for text in sample]
        serialized = _learn_pieces(sample if contacts else list(map(_spelled_out, sample)), size)
        pieces = sentencepiece.SentencePieceProcessor(model_proto=serialized)
        used = {piece for text in targets for piece in pieces.encode(_normal(text))}
        written = np.isin(np.arange(len(pieces)), [PAD, BLANK, END, SEP, *used])
        # Whole blocks suit matrix products, and are wider than any beam.
        written[np.flatnonzero(~written)[: -written.sum() % _BLOCK]] = True
        return cls(serialized, written)

    @classmethod
    def restored(cls, arrays: storage.Arrays) -> Self:
        return cls(arrays["vocabulary"].tobytes(), arrays["written"])

    def stored(self) -> storage.Arrays:
        return {"vocabulary": np.frombuffer(self.serialized, np.uint8), "written": self.written}

    def __len__(self) -> int:
        return self._pieces.get_piece_size()

    def encode(self, texts: Iterable[str]) -> Iterator[list[int]]:
        for text in texts:
            yield [self._token_of[piece] for piece in self._pieces.encode(_normal(text))]

    def decode(self, tokens: Sequence[int]) -> str:
        """Plain text on one line, without control symbols."""
        return _normal(self._pieces.decode([self._piece_of[token] for token in tokens]))

    def spell(self, tokens: Sequence[int]) -> list[str]:
        """The piece of each token. One that starts a word starts with ▁."""
        return self._pieces.id_to_piece([self._piece_of[token] for token in tokens])


def _spelled_out(text: str) -> str:
    """With a space after each character of a contact, since BPE merges nothing across spaces."""
    for start, end, _ in reversed(patterns.private(text)):
        text = text[:start] + " ".join(text[start:end]) + text[end:]
    return text


def _learn_pieces(sample: Sequence[str], size: int) -> bytes:
    alphabet = set(itertools.chain.from_iterable(sample))
    # Given room, BPE would go on to make a piece of each word, or sentence, that it saw once.
    supported = _RESERVED + len(alphabet) + sum(map(len, sample)) // _CHARACTERS_PER_PIECE
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample),
        model_writer=model,
        model_type="bpe",
        vocab_size=max(min(size, supported), _RESERVED + 2 * len(alphabet)),
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",
        max_sentence_length=16 * _LONGEST_SENTENCE,
        pad_id=PAD,
        unk_id=BLANK,
        eos_id=END,
        bos_id=-1,
        control_symbols=["<sep>"],
        minloglevel=2,
    )
    return model.getvalue()


def _normal(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
