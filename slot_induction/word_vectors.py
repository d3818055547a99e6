"""GloVe as a job of its own: from lines of text to vectors in Stanford's formats."""

import array
import collections
import dataclasses
import functools
import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from slot_induction import glove
from slot_induction.features import cooccurrence, spectral
from slot_induction.settings import GloveSettings
from slotmix import chinese, formats, patterns, storage
from slotmix.errors import InputError
from slotmix.reports import report
from slotmix.run import Row, Run
from slotmix.sentence import Utterance, as_sentences

MAX_WORDS = 1_000_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class WordVectors(report.Reported):
    """GloVe vectors.

    Attributes:
      words, counts: the vocabulary, by falling count.
      parameters: `[2 V, width + 1]`, the words and then the contexts, each ending with its bias.
      summary: the contents of result.json.
    """

    words: list[str]
    counts: np.ndarray
    parameters: np.ndarray
    settings: GloveSettings
    summary: dict[str, Any]
    history: list[Row]

    @property
    def vectors(self) -> np.ndarray:
        """`[V, width]`: each word's vector plus its context vector, as Stanford's program gives."""
        return np.add(*np.split(self.parameters[:, :-1], 2))

    def nearest(self, word: str, count: int = 8) -> list[str]:
        """The other words of highest cosine."""
        if word not in self.words:
            raise InputError(f"{word!r} is not in the vocabulary")
        index = self.words.index(word)
        order = np.argsort(self._directions @ -self._directions[index])
        return [self.words[i] for i in order[order != index][:count]]

    @functools.cached_property
    def _directions(self) -> np.ndarray:
        return spectral.unit(self.vectors)

    def save(self, folder: storage.PathLike) -> None:
        folder = Path(folder)
        arrays = {"counts": self.counts, "parameters": self.parameters}
        about = {"words": self.words, "summary": self.summary, "history": self.history}
        storage.save_model(folder, "glove", arrays, settings=self.settings.as_dict(), **about)
        formats.write_vectors(folder / "vectors.txt", self.words, self.vectors)
        formats.write_lines(folder / "vocab.txt", map("{} {}".format, self.words, self.counts))
        with storage.replacing(folder / "vectors.bin") as scratch:
            scratch.write_bytes(self.parameters.astype("<f8").tobytes())
        self.write_report(folder, self.summary)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        arrays, about = storage.load_model(folder, "glove")
        rest = GloveSettings(**about["settings"]), about["summary"], about["history"]
        return cls(about["words"], arrays["counts"], arrays["parameters"], *rest)

    def html(self) -> str:
        ranks = np.unique(np.geomspace(1, len(self.words), 24).astype(int)) - 1
        return report.render(
            "slot_induction",
            "glove.html",
            result=self,
            nearest={self.words[rank]: self.nearest(self.words[rank]) for rank in ranks},
            curve=report.curves({"": self.history}, "step", "loss", "Mean cost of a cell"),
        )

    def __repr__(self) -> str:
        return f"WordVectors({len(self.words)} words, width={self.settings.width})"


def train_glove(
    lines: Iterable[Utterance], settings: GloveSettings = GloveSettings(), *, run: Run | None = None
) -> WordVectors:
    """Trains GloVe. Like Stanford's program, it splits a string at white space and nowhere else."""
    run = run or Run()
    if isinstance(lines, str):
        raise InputError("expected a list of lines, not one string: put it in a list")
    words, counts, ids, line_numbers = _number((_words(line, settings) for line in lines), settings)
    together = cooccurrence.count(ids, line_numbers, len(words), settings.window)
    if len(words) < 2 or not together.nnz:
        raise InputError(
            f"too little text: a line must hold two words that each occur {settings.min_count} "
            "times; give more text, with spaces between its words or --chinese_words, or lower "
            "--min_count"
        )
    parameters, cost = glove.train(together, settings, run)
    summary = {
        "tokens": len(ids),
        "words": len(words),
        "cells": together.nnz,
        "cost": round(cost, 6),
    }
    summary = {"task": "glove", "finished": not run.cut_short, **summary}
    return WordVectors(words, counts, parameters, settings, summary, run.history["glove"])


def _words(line: Utterance, settings: GloveSettings) -> Sequence[str]:
    if not isinstance(line, str):
        sentence = as_sentences([line])[0]  # Its tokens in Chinese are single characters.
        line = sentence.text if settings.chinese_words else " ".join(sentence.tokens)
    line = unicodedata.normalize("NFC", line.lower() if settings.lowercase else line)
    return chinese.words(line) if settings.chinese_words else line.split()


def _number(
    lines: Iterable[Sequence[str]], settings: GloveSettings
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The vocabulary with its counts, and the ids and lines of the tokens that are in it."""
    met = collections.defaultdict[str, int](itertools.count().__next__)
    tokens, lengths = array.array("i"), []  # As strings, they would take fifteen times the room.
    for line in lines:
        tokens.extend(map(met.__getitem__, line))
        lengths.append(len(line))
    counts = np.bincount(np.frombuffer(tokens, np.int32))
    kept = np.flatnonzero(counts >= settings.min_count).tolist()
    if len(kept) > MAX_WORDS:
        raise InputError(f"{len(kept):,} words, past the limit of {MAX_WORDS:,}; raise --min_count")
    names, often = list(met), counts.tolist()
    kept = [i for i in kept if not patterns.private(names[i])]  # Vectors are made to be passed on.
    kept.sort(key=lambda i: (-often[i], names[i]))
    numbers = np.full(len(names), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    ids = numbers[np.frombuffer(tokens, np.int32)]
    line_numbers = np.repeat(np.arange(len(lengths)), lengths)
    return [names[i] for i in kept], counts[kept], ids[ids >= 0], line_numbers[ids >= 0]
