"""Keeps a file that a person has edited from being written over.

Within `protecting`, each file that `storage.replacing` writes is entered in a log with its digest.
The file that it would replace is then one of three kinds:

    in the log, with that digest      slotmix's own, so it is replaced
    in the log, with another digest   edited, so the write is refused
    not in the log                    of unknown origin, so it is kept as NAME.~1~

A workdir or a folder of exports has its own log, which moves with it. Other logs are in the cache.
"""

import contextlib
import contextvars
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from slotmix.errors import InputError, note
from slotmix.runtime import caches, remote

PathLike = str | os.PathLike[str]

LOG = "slotmix.sha256"
_DEPTH = 3  # How far below its log a file may be, as rasa/data/nlu.yml is.
_NO_DIGEST = "0" * 64
_protected = contextvars.ContextVar[tuple[Path, ...]]("protected", default=())


@contextlib.contextmanager
def protecting(*places: PathLike) -> Iterator[None]:
    """Protects these files, and all in these folders. An edited file is refused before any work.

    A file's companions are protected too, such as batch.config.xml beside batch.json.
    """
    for place in places:
        check(place)
    token = _protected.set((*_protected.get(), *map(_resolved, places)))
    try:
        yield
    finally:
        _protected.reset(token)


def check(path: PathLike, original: str | None = None) -> None:
    """Refuses a file that has changed since slotmix wrote it. It may be a copy of `original`."""
    if (digests := _logged(path)) and is_foreign(path):
        reason = "is yours to edit" if _NO_DIGEST in digests else "has been edited"
        raise InputError(
            f"{original or path}: {reason}, so it is left alone; move it away, or write elsewhere"
        )


def is_foreign(path: PathLike) -> bool:
    """Whether a file holds anything but what slotmix wrote there."""
    file = _local(path)
    return file is not None and digest_of(file) not in _logged(path)


def start_log(folder: Path) -> None:
    """Gives a folder a log of its own."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / LOG).open("ab").close()
    except OSError as error:
        raise InputError(f"{folder}: cannot write: {error.strerror}") from error


def reserve(path: PathLike) -> None:
    """Marks a file as a person's own, such as one that was started for them to fill in."""
    _enter(path, _NO_DIGEST)


def approve(path: PathLike, new: Path) -> None:
    """Called just before `new` takes the place of `path`.

    The log learns of a file first, so that no kill leaves one that looks edited.
    """
    place = _resolved(path)
    covered = (
        place.is_relative_to(other) or place.with_suffix("").with_suffix(other.suffix) == other
        for other in _protected.get()
    )
    if place.suffix == ".safetensors" or not any(covered):  # No editor opens those.
        return
    check(path)
    digest = digest_of(new)
    if not _logged(path) and (old := _local(path)) and digest_of(old) != digest:
        names = (f"{remote.url_of(path) or place}.~{number}~" for number in itertools.count(1))
        kept = next(itertools.filterfalse(remote.exists, names))
        (remote.put if remote.url_of(path) else shutil.copy2)(old, kept)
        note(f"{path}: may hold your own work, so what it held is kept as {kept}")
    _enter(path, digest)


def entries(log: Path) -> list[tuple[str, str]]:
    """The (digest, name) of each file written, oldest first."""
    lines = log.read_bytes().split(b"\n") if log.is_file() else []
    return [(os.fsdecode(line[:64]), os.fsdecode(line[66:])) for line in lines if line]


def _logged(path: PathLike) -> set[str]:
    log, name = _log_of(path)
    return {digest for digest, other in entries(log) if other == name}


def _enter(path: PathLike, digest: str) -> None:
    log, name = _log_of(path)
    if digest not in _logged(path):
        with contextlib.suppress(OSError):  # With no cache to write in, the file stays unknown.
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as lines:
                lines.write(os.fsencode(f"{digest}  {name}\n"))


def _log_of(path: PathLike) -> tuple[Path, str]:
    """The log that knows a file, and the file's name there."""
    place = _resolved(path)
    for folder in place.parents[:_DEPTH]:
        if (folder / LOG).is_file():
            return folder / LOG, place.relative_to(folder).as_posix()
    return caches.folder("written") / hashlib.sha256(bytes(place.parent)).hexdigest(), place.name


def _local(path: PathLike) -> Path | None:
    """The file, or a copy of it from a URL. None if there is nothing to lose."""
    url = remote.url_of(path)
    if url and not remote.exists(url):
        return None
    file = remote.fetch(url) if url else _resolved(path)
    return file if file.is_file() and file.stat().st_size else None


def _resolved(path: PathLike) -> Path:
    return Path(path) if remote.url_of(path) else Path(path).expanduser().resolve()


def digest_of(file: Path) -> str:
    with file.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()
