"""A pretrained model's tokeniser, applied word by word."""

import bisect
import itertools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slotmix.errors import InputError
from slotmix.pretrained import tokenizer_files
from slotmix.pretrained.hub import Checkpoint
from slotmix.runtime import batching

_Places = list[tuple[int, int]]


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
        self._tokenizer = tokenizer_files.load(checkpoint)

        def special(*names: str) -> int:
            for name in names:
                if (found := self._tokenizer.id_of(name)) is not None:
                    return found
            raise InputError(f"{checkpoint.name}: its vocabulary has none of {', '.join(names)}")

        self.first = special("[CLS]", "<s>", "<|endoftext|>")
        self.last = special("[SEP]", "</s>", "<|endoftext|>")
        self.unknown = special("[UNK]", "<unk>", "<|endoftext|>")

    def of_texts(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text, just as it stands."""
        return self._tokenizer.encode(list(texts))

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

    def of_running_text(
        self, sentences: Sequence[Sequence[str]], glued: Sequence[Sequence[bool]]
    ) -> Pieces:
        """As `of_sentences`, but words that are `glued` to the one before are cut together.

        That is how the model saw text without spaces. Two words may then share a piece.
        """
        chunks = [_chunks(words, flags) for words, flags in zip(sentences, glued)]
        distinct = list(dict.fromkeys(itertools.chain.from_iterable(chunks)))
        together = self.of_words(["".join(words) for words in distinct])
        cut = dict(zip(distinct, map(self._aligned, distinct, together)))
        ids, starts, per_word, per_sentence = (list[int]() for _ in range(4))
        for sentence in chunks:
            before = len(ids)
            ids.append(self.first)
            for pieces, places in map(cut.__getitem__, sentence):
                starts += [len(ids) + start for start, _ in places]
                per_word += [end - start for start, end in places]
                ids += pieces
            ids.append(self.last)
            per_sentence.append(len(ids) - before)
        return Pieces(*(np.array(part, int) for part in (ids, per_word, starts, per_sentence)))

    def _aligned(self, words: Sequence[str], ids: list[int]) -> tuple[list[int], _Places]:
        """The pieces that are more than a space, and the range of them that each word touches."""
        sizes = [len(self._tokenizer.piece_of(piece).strip("▁")) for piece in ids]
        ids = list(itertools.compress(ids, sizes)) or [self.unknown]
        if len(words) == 1:
            return ids, [(0, len(ids))]
        ends = list(itertools.accumulate(filter(None, sizes)))
        lengths = [len("".join(unicodedata.normalize("NFKC", word).split())) for word in words]
        if ends and ends[-1] == sum(lengths) and all(lengths):
            edges = itertools.pairwise(itertools.accumulate(lengths, initial=0))
            return ids, [(bisect.bisect(ends, a), bisect.bisect(ends, b - 1) + 1) for a, b in edges]
        # An unknown piece hides its length, so each word is cut alone.
        apart = [self._aligned([word], own)[0] for word, own in zip(words, self.of_words(words))]
        edges = itertools.pairwise(itertools.accumulate(map(len, apart), initial=0))
        return list(itertools.chain.from_iterable(apart)), list(edges)


def _chunks(words: Sequence[str], glued: Sequence[bool]) -> list[tuple[str, ...]]:
    starts = [i for i, flag in enumerate(glued) if not (i and flag)]
    return [tuple(words[a:b]) for a, b in itertools.pairwise([*starts, len(words)])]
