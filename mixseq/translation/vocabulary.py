"""One SentencePiece vocabulary for both languages, which can spell any text."""

import io
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import sentencepiece

from mixseq.translation.ragged import BLANK, END, PAD

_MOST_SENTENCES = 1_000_000  # To learn from; more would change little.
_LONGEST_SENTENCE = 4000  # In characters. SentencePiece's BPE aborts on a word of 65,536.
_CHARACTERS_PER_PIECE = 50
_RESERVED = 4 + 256  # Control symbols and bytes.


class Vocabulary:
    """Byte-pair pieces of NFC text. A typed `<sep>` is spelled out; only `join` makes the token."""

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=serialized)

    @classmethod
    def learn(cls, texts: Sequence[str], size: int) -> Self:
        """Learns `size` pieces, or what suits the text. The same texts give the same pieces."""
        stride = -(-len(texts) // _MOST_SENTENCES) | 1  # Odd, in case the languages alternate.
        sample = [_normal(text[:_LONGEST_SENTENCE]) for text in texts[::stride]]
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
        return cls(model.getvalue())

    def __len__(self) -> int:
        return self._pieces.get_piece_size()

    def encode(self, texts: Iterable[str]) -> Iterator[list[int]]:
        return (self._pieces.encode(_normal(text)) for text in texts)

    def decode(self, tokens: Sequence[int]) -> str:
        """Plain text on one line, without control symbols."""
        return _normal(self._pieces.decode(list(tokens)))

    def spell(self, tokens: Sequence[int]) -> list[str]:
        """The piece of each token. One that starts a word starts with ▁."""
        return self._pieces.id_to_piece(list(tokens))


def _normal(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
