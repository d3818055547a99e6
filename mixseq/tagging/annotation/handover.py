"""The files that pass between a round and a person, who may edit any of them at any time."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path

from mixseq.tagging.annotation.ledger import Ledger, labelling, spelling
from slotmix import corpora, formats, storage
from slotmix.errors import InputError, note
from slotmix.formats import Reading, Writing, label_studio
from slotmix.formats.records import SKIPPED
from slotmix.run import FILES
from slotmix.runtime import remote
from slotmix.sentence import Sentence

LABELLED_FILES = ("labelled.conll", "labelled.jsonl")


class Desk:
    """Reads and writes for one workdir, and tells its own files from those that were edited."""

    def __init__(self, folder: Path | None, ledger: Ledger, save: Callable[[], None]) -> None:
        self._folder, self._ledger, self._save = folder, ledger, save
        self._own = [folder / name for name in LABELLED_FILES] if folder else []

    def name(self, path: storage.PathLike) -> str:
        """A name for a file that survives a move of the workdir, with or without a batch."""
        if name := remote.url_of(path) or self._ledger.paths.get(str(_resolved(path))):
            return name
        return os.path.relpath(_resolved(path), _resolved(self._folder or "."))

    def check_output(self, path: storage.PathLike) -> None:
        if self._folder and self.name(path) in FILES.union(LABELLED_FILES):
            raise InputError(f"--output={path} belongs to the workdir; choose another file")
        if _resolved(path).is_dir():
            raise InputError(f"--output={path} is a folder; name a file, such as batch.json")
        if self._holds_work(path):
            raise InputError(
                f"{path}: has been edited, or is not a batch of this workdir, so it is left alone; "
                "choose another --output, and give this as --labelled if it holds your labels"
            )

    def read(
        self, paths: Iterable[storage.PathLike], reading: Reading
    ) -> dict[str, list[Sentence]]:
        """The records of each file, by name. The workdir's own count if someone has edited them."""
        own = set(map(self.name, self._own))
        sources = {
            self.name(p): self._reviewed(p, reading) for p in paths if self.name(p) not in own
        }
        for path in filter(self._holds_work, self._own):
            sources[_edit_of(path)] = formats.read_sentences(path, keep_blank=True)
        return sources

    def write_batch(
        self,
        path: storage.PathLike,
        batch: Sequence[Sentence],
        types: Sequence[str],
        writing: Writing,
    ) -> str | None:
        """Returns the path of the labelling config, if the batch is for Label Studio."""
        with tempfile.TemporaryDirectory() as drafts:
            draft = Path(drafts, Path(path).name)
            formats.write_sentences(draft, batch, writing.replace(suggestions=True))
            self.check_output(path)  # Training took time, in which someone may have begun.
            self._ledger.paths[str(_resolved(path))] = self.name(path)
            self._place(draft, path)
            if not (draft := draft.with_suffix(".config.xml")).exists():
                return None
            config = os.fspath(path).removesuffix(Path(path).name) + draft.name
            if self._holds_work(config):
                note(f"{config}: has been edited, so it is left alone")
            else:  # The batch's own spans may lack some of the types.
                storage.write_text(draft, label_studio.config(types))
                self._place(draft, config)
            return config

    def write_labelled(self, sentences: Sequence[Sentence], sources: Container[str]) -> None:
        """Writes every label so far, but not over an edit that is none of the `sources` taken."""
        for path in self._own:
            edit = _edit_of(path) if self._holds_work(path) else None
            if edit and edit not in sources:
                continue
            with tempfile.TemporaryDirectory() as drafts:
                formats.write_sentences(draft := Path(drafts, path.name), sentences)
                self._place(draft, path)
                # From now on, a return to earlier contents is an edit like any other.
                ledger, name = self._ledger, self.name(path)
                others = {digest: n for digest, n in ledger.written.items() if n != name}
                ledger.written = others | {_digest(draft): name}
            if edit:
                ledger.forget(edit)

    def _reviewed(self, path: storage.PathLike, reading: Reading) -> list[Sentence]:
        """In a batch's own file, or an exact copy, a suggestion that is unchanged is no label."""
        ledger, name = self._ledger, self.name(path)
        records = [s for s in formats.read_sentences(path, reading, keep_blank=True) if len(s)]
        is_batch = name in ledger.batches or ledger.written.get(_digest(path)) in ledger.batches
        marks_review = formats.format_of(path, reading) == "label_studio"
        if is_batch and not reading.approved_only and not marks_review:
            records = [s.with_spans(None) if self._is_as_suggested(s, name) else s for s in records]
        if count := sum(s.spans is None and not s.meta.get(SKIPPED) for s in records):
            remedy = "; if you have checked them, give --approved_only"
            problem = "not submitted" if marks_review else f"unlabelled or as suggested{remedy}"
            note(f"{path}: left out {count:,} of {len(records):,} records, which are {problem}")
        return records

    def _is_as_suggested(self, sentence: Sentence, source: str) -> bool:
        """A sentence that was changed, and then changed back, has been reviewed."""
        answer = self._ledger.answers.get(spelling(sentence))
        was_changed = answer is not None and source in answer.said
        return labelling(sentence) in self._ledger.suggested and not was_changed

    def _holds_work(self, path: storage.PathLike) -> bool:
        return remote.exists(path) and _digest(path) not in ("", *self._ledger.written)

    def _place(self, draft: Path, target: storage.PathLike) -> None:
        """The ledger learns of a file first, so that no kill leaves one that it does not know."""
        if digest := _digest(draft):
            self._ledger.written[digest] = self.name(target)
        self._save()
        with storage.replacing(target) as scratch:
            scratch.write_bytes(draft.read_bytes())


def _edit_of(path: Path) -> str:
    """A new source for each edit of a workdir's own file, since a round wrote all else in it."""
    return f"{path.name} {_digest(path)}"


def _resolved(path: storage.PathLike) -> Path:
    return Path(path).expanduser().resolve()


def _digest(path: storage.PathLike) -> str:
    """Empty for an empty file, a pipe or a folder."""
    if not (file := corpora.locate(path)).is_file() or not file.stat().st_size:
        return ""
    with file.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()[:16]
