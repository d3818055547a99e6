"""The store of labels: what was asked, and all that a person has answered."""

import collections
import dataclasses
import hashlib
import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from slotmix import hosts, span_scores, storage
from slotmix.errors import note
from slotmix.formats import offsets
from slotmix.formats.records import SKIPPED
from slotmix.run import Run
from slotmix.sentence import Sentence
from slotmix.spans import Span

FILE = "checkpoints/labels.json"
# The sources that list every label, so that to delete one from them is to withdraw it.
LABELLED_FILES = ("labelled.conll", "labelled.jsonl")


def spelling(sentence: Sentence) -> str:
    """What labels belong to: the text, however it is spaced or cut into tokens."""
    return "".join(unicodedata.normalize("NFC", "".join(sentence.tokens)).split())


def key(sentence: Sentence) -> str:
    """The same for duplicates, whatever their case, width and spacing. Keys sort at random."""
    return _hash(unicodedata.normalize("NFKC", spelling(sentence)).casefold())


def labelling(sentence: Sentence) -> str:
    """The same for copies of a text that have the same spans, under any tokens."""
    return _hash(json.dumps([spelling(sentence), sorted(span_scores.marks(sentence))]))


class Source(NamedTuple):
    """Records that came back together, usually as one file."""

    name: str  # The same from round to round.
    records: Sequence[Sentence]
    reviewed: bool  # Whether a person vouches for them all, even for unchanged suggestions.
    path: str = "labelled"  # For messages.


@dataclasses.dataclass
class Answer:
    """The labels of one text.

    Attributes:
      versions: every way in which it has been labelled.
      current: the newest of them: one, or none if it was withdrawn, or several that conflict.
      said: by source, and by kind of file, those that it gave when it last had this text.
      disputed: whether they conflict, and so are left out of training.
    """

    versions: list[Sentence] = dataclasses.field(default_factory=list)
    current: list[int] = dataclasses.field(default_factory=list)
    said: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    disputed: bool = False

    def labelled(self) -> list[Sentence]:
        return [] if self.disputed else [self.versions[number] for number in self.current]

    def update(self, copies: Mapping[str, Sequence[Sentence]], keep_conflicts: bool) -> list[str]:
        """Takes each source's copies of the text, and returns the sources that are out of date.

        What a source has said before is not news. With no copy, it takes back what it said.
        """
        known, current = len(self.versions), set(self.current)
        news, withdrawn, outdated = set[int](), False, []
        for source, sentences in copies.items():
            numbers = {self._number(sentence) for sentence in sentences}
            # A tool names each export anew, and each repeats what was corrected elsewhere since.
            kind = source if source in LABELLED_FILES else "*" + PurePath(source).suffix
            before = set(self.said.get(source, set(self.said.get(kind, ())) - current))
            own = numbers - (before - current if self.disputed else before)
            withdrawn |= not numbers and bool(before & current)
            outdated += [source] if numbers - own - current and source not in self.said else []
            self.said |= dict.fromkeys([source, kind] if own else [source], sorted(numbers))
            news |= own
        if news or withdrawn:  # Of several, labels that were never given before are the newest.
            self.current = sorted({n for n in news if n >= known} or news & current or news)
            self.disputed = len(self.current) > 1 and not keep_conflicts
        return outdated

    def _number(self, sentence: Sentence) -> int:
        for number, version in enumerate(self.versions):
            if labelling(version) == labelling(sentence):
                meta = {**version.meta, **sentence.meta}
                newer = dataclasses.replace(version, meta=meta, origin=sentence.origin)
                self.versions[number] = newer
                return number
        self.versions.append(sentence)
        return len(self.versions) - 1


class Store:
    """Kept in a run's folder, as `FILE`.

    Attributes:
      answers: by `spelling`, in the order of their arrival.
      asked: by `key`, each sentence that was handed out.
      suggested: the `labelling` of each suggestion that was ever made.
      skipped: the keys of those that a person declined.
      batches: by name, the keys of the last batch of that name.
      types: those that the person has named, whether or not any span has them yet.
      written: by digest, the files that were written for the person, to tell if one is edited.
    """

    def __init__(self, run: Run, saved: Mapping[str, Any] | None = None) -> None:
        self._run, saved = run, saved or hosts.once(lambda: _read(run.folder))
        answers = (Answer(from_json(own), *rest) for own, *rest in saved.get("answers", ()))
        self.answers = {spelling(answer.versions[0]): answer for answer in answers}
        self.asked = {key(sentence): sentence for sentence in from_json(saved.get("asked", ()))}
        self.suggested: set[str] = set(saved.get("suggested", ()))
        self.skipped: set[str] = set(saved.get("skipped", ()))
        self.batches: dict[str, list[str]] = saved.get("batches", {})
        self.types: list[str] = saved.get("types", [])
        self.written: dict[str, str] = saved.get("written", {})

    def save(self) -> None:
        answers = self.answers.values()
        values = {
            "answers": [[to_json(a.versions), a.current, a.said, a.disputed] for a in answers],
            "asked": to_json(self.asked.values()),
            "suggested": sorted(self.suggested),
            "skipped": sorted(self.skipped),
            "batches": self.batches,
            "types": self.types,
            "written": self.written,
        }
        if self._run.folder:
            storage.write_record(self._run.folder / FILE, values)
            self._run.upload()

    def labelled(self) -> list[Sentence]:
        """The labels to train on."""
        return [sentence for answer in self.answers.values() for sentence in answer.labelled()]

    def closed(self) -> set[str]:
        """The keys of the texts that were labelled or skipped."""
        return self.skipped | {key(a.versions[0]) for a in self.answers.values() if a.current}

    def used(self) -> set[str]:
        """The keys of those that are not to be chosen again."""
        return self.closed() | self.asked.keys()

    def waiting(self) -> list[Sentence]:
        """The sentences that were handed out and have not come back."""
        closed = self.closed()
        return [sentence for name, sentence in self.asked.items() if name not in closed]

    def unanswered(self, batch: str) -> list[Sentence]:
        """The sentences of a batch, if none of it has come back."""
        keys = self.batches.get(batch, [])
        return [self.asked[name] for name in keys] if self.closed().isdisjoint(keys) else []

    def hand_out(self, batch: str, sentences: Sequence[Sentence]) -> None:
        self.batches[batch] = [key(sentence) for sentence in sentences]
        self.asked.update(zip(self.batches[batch], sentences))
        self.suggested.update(labelling(s) for s in sentences if s.spans is not None)
        for answer in filter(None, (self.answers.get(spelling(s)) for s in sentences)):
            # Its label was withdrawn, and a new file that gives the same again is now an answer.
            answer.said = {name: said for name, said in answer.said.items() if name[:1] != "*"}

    def expect(self, name: str, digest: str) -> None:
        """Saves that a file is about to have these contents."""
        self.written[digest] = name
        self.save()

    def confirm(self, source: str, digest: str) -> None:
        """One of `LABELLED_FILES` is in place. A return to earlier contents is now an edit."""
        for earlier in [known for known, name in self.written.items() if name == source]:
            del self.written[earlier]
        self.written[digest] = source
        self.list_in(source)

    def list_in(self, source: str) -> None:
        """Notes that one of `LABELLED_FILES` has just been written with every label."""
        for answer in self.answers.values():
            answer.said[source] = answer.current if answer.labelled() else []

    def take(
        self, sources: Sequence[Source], pool: Mapping[str, Sentence], keep_conflicts: bool = False
    ) -> dict[str, int]:
        """Reads what came back, and counts the texts that are new, corrected and withdrawn."""
        copies = collections.defaultdict[str, dict[str, list[Sentence]]](dict)
        for source in sources:
            for text, sentences in self._labels_in(source).items():
                originals = (self.asked.get(name) or pool.get(name) for name in map(key, sentences))
                copies[text][source.name] = list(map(_restored, sentences, originals))
        counts, outdated = {"new": 0, "corrected": 0, "withdrawn": 0}, collections.Counter[str]()
        for text, by_source in copies.items():
            answer = self.answers.setdefault(text, Answer())
            before = answer.current
            outdated.update(answer.update(by_source, keep_conflicts))
            if answer.current != before and not answer.disputed:
                counts["withdrawn" if not answer.current else "corrected" if before else "new"] += 1
        for path, count in ((s.path, outdated[s.name]) for s in sources if s.name in outdated):
            note(f"{path}: passed over {count:,} labels that have since been changed or withdrawn")
        for answer in self.answers.values():
            if answer.disputed:
                first, second = (answer.versions[number] for number in answer.current[:2])
                note(
                    f"{first.origin or 'one record'} and {second.origin or 'another'} label "
                    f"{first.text!r:.60} differently, so it is left out; correct or delete one"
                )
        return counts

    def _labels_in(self, source: Source) -> dict[str, list[Sentence]]:
        """By text, the records that a person labelled; or none, if the source takes some back."""
        gave = {text: a for text, a in self.answers.items() if a.said.get(source.name)}
        listed = gave if source.name in LABELLED_FILES else ()
        found: dict[str, list[Sentence]] = {text: [] for text in listed}
        records, unread = list(filter(len, source.records)), 0
        for record in records:
            text, is_label = spelling(record), record.spans is not None
            answer = self.answers.get(text, Answer())
            if not source.reviewed and (not is_label or labelling(record) in self.suggested):
                # As it was handed out. If that was approved in an earlier round, it still is.
                said = [answer.versions[n] for n in answer.said.get(source.name, ())]
                if any(labelling(version) in self.suggested for version in said):
                    found[text] = said
                    continue
                is_label = False
            if is_label or text in gave:
                found.setdefault(text, []).extend([record] if is_label else [])
            if not is_label and record.meta.get(SKIPPED):
                self.skipped.add(key(record))
            elif not is_label and not answer.current:
                unread += 1
        if unread:
            reason = "unlabelled or as suggested; if you have checked them, give --approved_only"
            note(
                f"{source.path}: left out {unread:,} of {len(records):,} records, which are "
                + ("not labelled" if source.reviewed else reason)
            )
        gone = [text for text in gave if text not in found and gave[text].current]
        if source.name and gone and gave.keys() & found.keys():
            note(
                f"{source.path}: {len(gone):,} labels that it gave are gone from it, and are kept; "
                "to withdraw them, delete them from the workdir's labelled.conll"
            )
        return found


def _read(folder: Path | None) -> dict[str, Any]:
    return storage.read_record(folder / FILE) if folder and (folder / FILE).exists() else {}


def to_json(sentences: Iterable[Sentence]) -> list[Any]:
    return [[s.text, s.offsets, s.spans, dict(s.meta), s.origin] for s in sentences]


def from_json(records: Iterable[Sequence[Any]]) -> list[Sentence]:
    return [
        Sentence(text, tuple(map(tuple, places)), None, meta, origin).with_spans(
            spans and map(Span._make, spans)
        )
        for text, places, spans, meta, origin in records
    ]


def _restored(answer: Sentence, original: Sentence | None) -> Sentence:
    """Gives back the exact text, id and intent, which a format such as CoNLL does not carry."""
    places = original and offsets.align(original.text, answer.tokens)
    if not original or not places:
        return answer
    meta = {**original.meta, **answer.meta}
    return Sentence(original.text, places, answer.spans, meta, answer.origin)


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
