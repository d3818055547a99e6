"""One vocabulary for both languages: our own, which can spell any text, or a pretrained one."""

import io
import itertools
import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import sentencepiece

from mixseq.translation.pretrained.subwords import Subwords
from mixseq.translation.ragged import BLANK, END, PAD, SEP
from slotmix import patterns, storage

Leads = tuple[list[int], list[int]]

_FILES = "tokenizer:"
_MOST_SENTENCES = 1_000_000  # To learn from; more would change little.
_LONGEST_SENTENCE = 4000  # In characters. SentencePiece's BPE aborts on a word of 65,536.
_CHARACTERS_PER_PIECE = 50
_BLOCK = 64
_RESERVED = 4 + 256  # Control symbols and bytes.


class Vocabulary:
    """Pieces of NFC text. A typed `<sep>` is spelled out; only `join` makes the token.

    Tokens are the tokeniser's pieces in another order: PAD, BLANK, END and SEP, then those that
    occur in targets, so that a softmax can leave out the rest.

    Attributes:
      tokenizer: our own SentencePiece model, or a pretrained model's `Subwords`.
      written: whether training targets hold each piece, by the tokeniser's own numbers.
      trained: how many those are.
      outputs: how many tokens a translation may hold. A pretrained model may write any.
      order: the piece of each token.
      leads: the tokens that each source and each target start with: a prompt, or language codes.
    """

    def __init__(self, tokenizer: Any, written: np.ndarray, leads: Leads = ([], [])) -> None:
        self.tokenizer, self.written, self._lead_pieces = tokenizer, written, leads
        self.pretrained = isinstance(tokenizer, Subwords)
        self.trained = int(written.sum())
        self.outputs = len(written) if self.pretrained else self.trained
        ranks = np.where(written, SEP + 1, SEP + 2)
        ranks[_controls(tokenizer)] = PAD, BLANK, END, SEP
        self.order = np.argsort(ranks, kind="stable")
        self._piece_of, self._token_of = self.order.tolist(), np.argsort(self.order).tolist()
        self.leads = tuple([self._token_of[piece] for piece in lead] for lead in leads)

    @classmethod
    def learn(
        cls, sources: Sequence[str], targets: Sequence[str], size: int, contacts: bool = False
    ) -> Self:
        """Learns `size` pieces, or what suits the text. The same texts give the same pieces.

        Without `contacts`, no piece is learned from an email, a phone number or a card number.
        """
        texts = [*sources, *targets]
        sample = texts[:: math.ceil(len(texts) / _MOST_SENTENCES)]
        sample = [normal(text[:_LONGEST_SENTENCE]) for text in sample]
        serialized = _learn_pieces(sample if contacts else list(map(_spelled_out, sample)), size)
        tokenizer = sentencepiece.SentencePieceProcessor(model_proto=serialized)
        return cls(tokenizer, np.zeros(len(tokenizer), bool)).writing(targets)

    def writing(self, targets: Iterable[str]) -> Self:
        """Renumbered to train on these targets. Our own model keeps what it could write before."""
        used = {token for tokens in self.encode(targets, target=True) for token in tokens}
        written = self.written & (not self.pretrained)
        written[self.order[[PAD, BLANK, END, SEP, *self.leads[1], *used]]] = True
        # Whole blocks suit matrix products, and are wider than any beam.
        written[np.flatnonzero(~written)[: -written.sum() % _BLOCK]] = True
        return type(self)(self.tokenizer, written, self._lead_pieces)

    @classmethod
    def restored(cls, arrays: storage.Arrays) -> Self:
        if "vocabulary" in arrays:
            own = sentencepiece.SentencePieceProcessor(model_proto=arrays["vocabulary"].tobytes())
            return cls(own, arrays["written"])
        files = {n[len(_FILES) :]: a.tobytes() for n, a in arrays.items() if n.startswith(_FILES)}
        leads = arrays["source_lead"].tolist(), arrays["target_lead"].tolist()
        return cls(Subwords(files), arrays["written"], leads)

    def stored(self) -> storage.Arrays:
        if not self.pretrained:
            return {"vocabulary": np.frombuffer(self.serialized, np.uint8), "written": self.written}
        files = {_FILES + n: np.frombuffer(f, np.uint8) for n, f in self.tokenizer.files.items()}
        source, target = (np.array(lead, np.int32) for lead in self._lead_pieces)
        return files | {"written": self.written, "source_lead": source, "target_lead": target}

    @property
    def serialized(self) -> bytes:
        """Our own SentencePiece model, as a file."""
        return self.tokenizer.serialized_model_proto()

    def __len__(self) -> int:
        return len(self.written)

    def encode(self, texts: Iterable[str], target: bool = False) -> Iterator[list[int]]:
        side = {"target": target} if self.pretrained else {}  # Marian cuts each in its own way.
        for text in texts:
            yield [self._token_of[piece] for piece in self.tokenizer.encode(normal(text), **side)]

    def decode(self, tokens: Sequence[int]) -> str:
        """Plain text on one line, without control symbols."""
        return normal(self.tokenizer.decode([self._piece_of[token] for token in tokens]))

    def spell(self, tokens: Sequence[int]) -> list[str]:
        """The piece of each token. One that starts a word starts with ▁."""
        return self.tokenizer.id_to_piece([self._piece_of[token] for token in tokens])


def renumbered(params: Mapping[str, Any], rows: np.ndarray) -> dict[str, Any]:
    """A Transformer's weights, with each table of tokens in the order of `rows`."""
    tables = "embedding", "output", "output_bias"
    return {name: part[rows] if name in tables else part for name, part in params.items()}


def normal(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _controls(tokenizer: Any) -> list[int]:
    """A pretrained model has no SEP, so its last piece, a spare or its rarest, is never written."""
    if not isinstance(tokenizer, Subwords):
        return [PAD, BLANK, END, SEP]
    controls = [tokenizer.ids[name] for name in ("<pad>", "<unk>", "</s>")]
    return [*controls, max(set(range(len(tokenizer))[-4:]).difference(controls))]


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
