"""A pretrained model's tokeniser, applied word by word."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from slotmix import batching


class Pieces(NamedTuple):
    """The word pieces of sentences, end to end. Each sentence is between two special tokens."""

    ids: np.ndarray  # [pieces]
    per_word: np.ndarray  # [words], each at least 1
    word_starts: np.ndarray  # [words], into `ids`
    per_sentence: np.ndarray  # [sentences], the special tokens included


class WordPieces:
    """Cuts words into pieces. A user's `[SEP]` is text, and a word of no width is unknown.

    Attributes:
      vocabulary: the id of each piece.
      first, last, unknown: the ids of the special tokens, such as [CLS], [SEP] and [UNK].
    """

    def __init__(self, spec: Mapping[str, Any]) -> None:
        """Takes the contents of a tokenizer.json."""
        vocabulary = spec["model"]["vocab"]
        if isinstance(vocabulary, list):  # A unigram model lists (piece, score).
            vocabulary = {piece: index for index, (piece, _) in enumerate(vocabulary)}
        self.vocabulary: dict[str, int] = vocabulary
        self.first = self._special("[CLS]", "<s>", "<|endoftext|>")
        self.last = self._special("[SEP]", "</s>", "<|endoftext|>")
        self.unknown = self._special("[UNK]", "<unk>", "<|endoftext|>")
        bare = {"added_tokens": (), "padding": None, "post_processor": None, "truncation": None}
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps({**spec, **bare}))
        # tokenizers 1.0 encodes only once compiled; earlier versions have no such step.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def of_texts(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text, just as it stands."""
        encodings = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def of_words(self, words: Sequence[str]) -> list[list[int]]:
        """The ids of each word, as it would be cut after a space: one id or more."""
        distinct = list(dict.fromkeys(words))
        ids = dict(zip(distinct, self.of_texts([f" {word}" for word in distinct])))
        return [ids[word] or [self.unknown] for word in words]

    def of_sentences(self, sentences: Sequence[Sequence[str]]) -> Pieces:
        ids = self.of_words(list(itertools.chain.from_iterable(sentences)))
        per_word = np.array([len(word) for word in ids], np.int64)
        sentence = np.repeat(np.arange(len(sentences)), [len(words) for words in sentences])
        per_sentence = 2 + np.bincount(sentence, per_word, len(sentences)).astype(np.int64)
        word_starts = batching.starts_of(per_word) + 2 * sentence + 1
        flat = np.full(per_sentence.sum(), self.last, np.int32)
        flat[batching.starts_of(per_sentence)] = self.first
        flat[batching.ranges(word_starts, per_word)] = list(itertools.chain.from_iterable(ids))
        return Pieces(flat, per_word, word_starts, per_sentence)

    def _special(self, *names: str) -> int:
        return next(self.vocabulary[name] for name in names if name in self.vocabulary)
