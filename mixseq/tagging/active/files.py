"""The files that pass between the loop and a person, who may edit any of them at any time."""

import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mixseq.tagging.active.store import LABELLED_FILES, Source, Store, from_json, to_json
from slotmix import corpora, formats, hosts, storage
from slotmix.errors import InputError, note
from slotmix.formats import Reading, Writing, label_studio
from slotmix.run import FILES
from slotmix.runtime import remote
from slotmix.sentence import Sentence


class LabelFile(NamedTuple):
    path: storage.PathLike
    reading: Reading = Reading()


class Files:
    """Reads and writes for one workdir, and tells its own files from those that were edited."""

    def __init__(self, folder: Path | None, store: Store) -> None:
        self._folder, self._store = folder, store
        self._own = [folder / name for name in LABELLED_FILES] if folder else []
        self._read: dict[
            Path, str
        ] = {}  # The digest of each edit of those, once it was read whole.

    def name(self, path: storage.PathLike) -> str:
        """A file's path from the workdir, which survives a move of the whole project."""
        folder, file = (Path(p).expanduser().resolve() for p in (self._folder or ".", path))
        return remote.url_of(path) or os.path.relpath(file, folder)

    def read(self, given: Sequence[LabelFile]) -> list[Source]:
        """The records of each file, and of the workdir's own if someone has edited them."""
        sources = []
        for path, reading in given:
            if (name := self.name(path)) not in map(self.name, self._own):
                records = formats.read_sentences(path, reading, keep_blank=True)
                marked = formats.marks_review(path, reading)
                sources.append(Source(name, records, marked or reading.approved_only, str(path)))
        for name, records in json.loads(hosts.once(self._edits)).items():
            sources.append(Source(name, from_json(records), reviewed=True, path=name))
        return sources

    def write_labelled(self) -> None:
        """Writes every label so far. A version that a person edited is kept beside the new one."""
        labelled = self._store.labelled()
        for path in self._own if self._store.answers else ():
            with tempfile.TemporaryDirectory() as drafts:
                formats.write_sentences(draft := Path(drafts, path.name), labelled)
                if self._is_edited(path) and (edit := _digest(path)) != _digest(draft):
                    if edit != self._read.get(path):  # It is newer, or has a mistake to mend.
                        continue
                    _copy(path, path.with_stem(f"labelled.edited-{edit[:6]}"))
                self._place(draft, path)
                # From now on, a return to earlier contents is an edit like any other.
                others = {d: name for d, name in self._store.written.items() if name != path.name}
                self._store.written = others | {_digest(draft): path.name}
                self._store.list_in(path.name)

    def check_output(self, path: storage.PathLike) -> None:
        if self._folder and self.name(path) in FILES.union(LABELLED_FILES):
            raise InputError(f"--output={path} belongs to the workdir; choose another file")
        if Path(path).expanduser().is_dir():
            raise InputError(f"--output={path} is a folder; name a file, such as batch.json")
        if self._is_edited(path) and corpora.locate(path).stat().st_size:
            raise InputError(
                f"{path}: has been edited, or is not a batch of this workdir, so it is left alone; "
                "choose another --output, and give this as --labelled if it holds your labels"
            )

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
            self._place(draft, path)
            if not (draft := draft.with_suffix(".config.xml")).exists():
                return None
            config = os.fspath(path).removesuffix(Path(path).name) + draft.name
            if self._is_edited(config):
                note(f"{config}: has been edited, so it is left alone")
            else:  # The batch's own spans may lack some of the types.
                draft.write_text(label_studio.config(types), "utf-8")
                self._place(draft, config)
            if not types:
                note(f"{config}: has no types to label with; name them, as in --types=city,date")
            return config

    def _edits(self) -> str:
        """As JSON, since of several hosts only the first has the folder."""
        edits = {}
        for path in filter(self._is_edited, self._own):
            digest, records = _digest(path), formats.read_sentences(path, keep_blank=True)
            edits[path.name] = to_json(records)
            if all(record.spans is not None for record in filter(len, records)):
                self._read[path] = digest
        return json.dumps(edits)

    def _is_edited(self, path: storage.PathLike) -> bool:
        exists = remote.exists(path) and corpora.locate(path).is_file()
        return exists and _digest(path) not in self._store.written

    def _place(self, draft: Path, target: storage.PathLike) -> None:
        """The store learns of a file first, so that no kill leaves one that it does not know."""
        self._store.written[_digest(draft)] = self.name(target)
        self._store.save()
        _copy(draft, target)


def _copy(source: Path, target: storage.PathLike) -> None:
    with storage.replacing(target) as scratch:
        scratch.write_bytes(source.read_bytes())


def _digest(path: storage.PathLike) -> str:
    with corpora.locate(path).open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()[:16]
