"""What a person has been asked, and all that they have answered."""

import dataclasses
import hashlib
import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple, Self

from mixseq.tagging.tags import labels_of
from slotmix import span_scores
from slotmix.errors import InputError, note
from slotmix.formats import offsets
from slotmix.formats.records import SKIPPED
from slotmix.sentence import Sentence
from slotmix.spans import Span


def spelling(sentence: Sentence) -> str:
    """What labels belong to: the text, however it is spaced or cut into tokens."""
    return "".join(unicodedata.normalize("NFC", "".join(sentence.tokens)).split())


def key(sentence: Sentence) -> str:
    """The same for duplicates, whatever their case, width and spacing. Keys sort at random."""
    return _hash(unicodedata.normalize("NFKC", spelling(sentence)).casefold())


def labelling(sentence: Sentence) -> str:
    """The same for copies of a text that have the same spans, under any tokens."""
    return _hash(json.dumps([spelling(sentence), sorted(span_scores.marks(sentence))]))


@dataclasses.dataclass
class Answer:
    """The labels of one text.

    Attributes:
      versions: every way in which it has been labelled.
      current: those that count: one, unless a file gave several at once.
      said: by source, and by kind of file, those that it gave when it last had this text.
    """

    versions: list[Sentence] = dataclasses.field(default_factory=list)
    current: list[int] = dataclasses.field(default_factory=list)
    said: dict[str, list[int]] = dataclasses.field(default_factory=dict)

    def hear(self, copies: Mapping[str, Sequence[Sentence]], keep_conflicts: bool) -> None:
        """Takes each source's copies of the text. What a source has said before is not news."""
        known, news = len(self.versions), []
        for source, sentences in copies.items():
            numbers = sorted({self._number(sentence) for sentence in sentences})
            # A tool names each export anew, and each repeats what was corrected elsewhere since.
            kind = _kind(source)
            stale = [n for n in self.said.get(kind, ()) if n not in self.current]
            news.append([n for n in numbers if n not in self.said.get(source, stale)])
            self.said |= {source: numbers, **({kind: numbers} if news[-1] else {})}
        # Of several, labels that were never given before are the newest.
        told = {n for numbers in news for n in numbers}
        newest = sorted({n for n in told if n >= known} or told & {*self.current} or told)
        if len(newest) > 1 and newest != self.current and not keep_conflicts:
            first, second = (self.versions[n] for n in newest[:2])
            clash = f"{_where(first)} and {_where(second)} label {first.text!r:.60} differently"
            if not any(set(newest) <= set(numbers) for numbers in news):
                raise InputError(
                    f"{clash}, and neither is known to be newer; correct one, give the older file "
                    "alone first, or give --keep_conflicts"
                )
            note(f"{clash}; kept both")  # As public corpora do.
        self.current = newest or self.current

    def _number(self, sentence: Sentence) -> int:
        for number, version in enumerate(self.versions):
            if labelling(version) == labelling(sentence):
                meta = {**version.meta, **sentence.meta}
                self.versions[number] = dataclasses.replace(
                    version, meta=meta, origin=sentence.origin
                )
                return number
        self.versions.append(sentence)
        return len(self.versions) - 1


class Taken(NamedTuple):
    """How many texts were labelled for the first time, how many differently, and what is new."""

    new: int
    corrected: int
    new_types: list[str]


@dataclasses.dataclass
class Ledger:
    """No label, and no sentence that was asked, is ever taken out of it.

    Attributes:
      answers: by `spelling`, in the order of their arrival.
      asked: by `key`, each sentence that was handed out.
      suggested: the `labelling` of each suggestion that was ever made.
      skipped: the keys of those that a person declined.
      batches: by name, the keys of the last batch of that name.
      paths: by its absolute path, the name of each batch's file.
      types: those that the person has named, whether or not any span has them yet.
      written: the digests of the files that were written for the person, to tell if one is edited.
    """

    answers: dict[str, Answer] = dataclasses.field(default_factory=dict)
    asked: dict[str, Sentence] = dataclasses.field(default_factory=dict)
    suggested: set[str] = dataclasses.field(default_factory=set)
    skipped: set[str] = dataclasses.field(default_factory=set)
    batches: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    paths: dict[str, str] = dataclasses.field(default_factory=dict)
    types: list[str] = dataclasses.field(default_factory=list)
    written: dict[str, str] = dataclasses.field(default_factory=dict)

    def labelled(self, first: int = 0) -> list[Sentence]:
        """The labels that count, from the `first` text on."""
        answers = list(self.answers.values())[first:]
        return [answer.versions[number] for answer in answers for number in answer.current]

    def closed(self) -> set[str]:
        """The keys of the texts that were labelled or skipped."""
        return self.skipped | {key(answer.versions[0]) for answer in self.answers.values()}

    def used(self) -> set[str]:
        """The keys of those that are not to be chosen again."""
        return self.closed() | self.asked.keys()

    def waiting(self) -> list[str]:
        """The keys of those that were handed out and have not come back."""
        closed = self.closed()
        return [name for name in self.asked if name not in closed]

    def unanswered(self, batch: str) -> list[str]:
        """The keys of a batch, if none of it has come back."""
        keys = self.batches.get(batch, [])
        return keys if self.closed().isdisjoint(keys) else []

    def hand_out(self, batch: str, sentences: Sequence[Sentence]) -> None:
        self.batches[batch] = [key(sentence) for sentence in sentences]
        self.asked.update(zip(self.batches[batch], sentences))
        self.suggested.update(map(labelling, sentences))

    def take(
        self,
        sources: Mapping[str, Iterable[Sentence]],
        pool: Mapping[str, Sentence],
        keep_conflicts: bool = False,
    ) -> Taken:
        """Reads what came back. A source may repeat, add to or correct what it held before."""
        copies: dict[str, dict[str, list[Sentence]]] = {}
        for source, sentences in sources.items():
            for sentence in filter(len, sentences):
                name = key(sentence)
                if sentence.spans is not None:
                    restored = _restored(sentence, self.asked.get(name) or pool.get(name))
                    copies.setdefault(spelling(sentence), {}).setdefault(source, []).append(
                        restored
                    )
                elif sentence.meta.get(SKIPPED):
                    self.skipped.add(name)
        known, corrected, types = len(self.answers), 0, set(labels_of(self.labelled()))
        for text, by_source in copies.items():
            answer = self.answers.setdefault(text, Answer())
            before = answer.current
            answer.hear(by_source, keep_conflicts)
            corrected += bool(before) and answer.current != before
        new_types = sorted(set(labels_of(self.labelled())) - types)
        return Taken(len(self.answers) - known, corrected, new_types)

    def forget(self, source: str) -> None:
        """What a source says will be news again. The labels that it gave stay."""
        for answer in self.answers.values():
            answer.said.pop(source, None)
            answer.said.pop(_kind(source), None)

    def as_json(self) -> dict[str, Any]:
        answers = self.answers.values()
        return {
            "answers": [[list(map(_record, a.versions)), a.current, a.said] for a in answers],
            "asked": list(map(_record, self.asked.values())),
            "suggested": sorted(self.suggested),
            "skipped": sorted(self.skipped),
            "batches": self.batches,
            "paths": self.paths,
            "types": self.types,
            "written": self.written,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        answers = [Answer(list(map(_sentence, own)), *rest) for own, *rest in saved["answers"]]
        return cls(
            {spelling(answer.versions[0]): answer for answer in answers},
            {key(sentence): sentence for sentence in map(_sentence, saved["asked"])},
            set(saved["suggested"]),
            set(saved["skipped"]),
            saved["batches"],
            saved["paths"],
            saved["types"],
            saved["written"],
        )


def _restored(answer: Sentence, original: Sentence | None) -> Sentence:
    """Gives back the exact text, id and intent, which a format such as CoNLL does not carry."""
    places = original and offsets.align(original.text, answer.tokens)
    if not original or not places:
        return answer
    meta = {**original.meta, **answer.meta}
    return Sentence(original.text, places, answer.spans, meta, answer.origin)


def _kind(source: str) -> str:
    return "*" + PurePath(source).suffix


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _where(sentence: Sentence) -> str:
    return sentence.origin or "a record"


def _record(sentence: Sentence) -> list[Any]:
    return [sentence.text, sentence.offsets, sentence.spans, dict(sentence.meta), sentence.origin]


def _sentence(record: Sequence[Any]) -> Sentence:
    text, places, spans, meta, origin = record
    return Sentence(text, tuple(map(tuple, places)), tuple(map(Span._make, spans)), meta, origin)
