"""Tells the loop's own files from those that a person has edited, as they may at any time."""

import os
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from mixseq.tagging.active.store import LABELLED_FILES
from slotmix import corpora, storage
from slotmix.runtime import overwriting, remote


class Workdir(NamedTuple):
    folder: Path | None
    written: Container[str]  # The digests of the loop's own files, which the store keeps current.

    @property
    def labelled_files(self) -> list[Path]:
        return [self.folder / name for name in LABELLED_FILES] if self.folder else []

    def name(self, path: storage.PathLike) -> str:
        """A file's path from the workdir, which survives a move of the whole project."""
        folder, file = (Path(p).expanduser().resolve() for p in (self.folder or ".", path))
        return remote.url_of(path) or os.path.relpath(file, folder)

    def is_edited(self, path: storage.PathLike) -> bool:
        exists = remote.exists(path) and corpora.locate(path).is_file()
        return exists and digest(path) not in self.written


def digest(path: storage.PathLike) -> str:
    return overwriting.digest_of(corpora.locate(path))[:16]
