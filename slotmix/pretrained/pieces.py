"""A pretrained model's tokeniser, applied word by word."""

import itertools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from slotmix.errors import InputError
from slotmix.pretrained.hub import Checkpoint
from slotmix.runtime import batching


class Pieces(NamedTuple):
    """The word pieces of sentences, end to end. Each sentence is between two special tokens."""

    ids: np.ndarray  # [pieces]
    per_word: np.ndarray  # [words], each at least 1
    word_starts: np.ndarray  # [words], into `ids`
    per_sentence: np.ndarray  # [sentences], the special tokens included


class WordPieces:
    """Cuts words into pieces. A user's `[SEP]` is text, and a word of no width is unknown.

    Attributes:
      first, last, unknown: the ids of the special tokens, such as [CLS], [SEP] and [UNK].
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        spec = checkpoint.read_json("tokenizer.json")
        bare = {"added_tokens": (), "padding": None, "post_processor": None, "truncation": None}
        try:
            tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(spec | bare))
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"{checkpoint.name}: tokenizer.json: {error}") from error
        # tokenizers 1.0 encodes only once compiled; earlier versions have no such step.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        added = {token["content"]: token["id"] for token in spec.get("added_tokens") or ()}

        def special(*names: str) -> int:
            for name in names:
                if (found := added.get(name, self._tokenizer.token_to_id(name))) is not None:
                    return found
            raise InputError(f"{checkpoint.name}: tokenizer.json has none of {', '.join(names)}")

        self.first = special("[CLS]", "<s>", "<|endoftext|>")
        self.last = special("[SEP]", "</s>", "<|endoftext|>")
        self.unknown = special("[UNK]", "<unk>", "<|endoftext|>")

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
