"""Files at a URL such as `gs://bucket/name`, through fsspec, which is imported only for one.

A bucket has no append and no lock, so all work is done on local copies.
"""

import contextlib
import functools
import os
import posixpath
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from slotmix.errors import InputError

_URL = re.compile(r"([a-z][a-z0-9]+):/+(.+)")
_LEASE = ".lock"


def url_of(name: str | os.PathLike[str]) -> str | None:
    """The URL that a name is, if it is one, even after `Path` has made one slash of its two."""
    if not (match := _URL.fullmatch(os.fspath(name))):
        return None
    scheme, rest = match.groups()
    return f"{scheme}://{'/' * (scheme == 'file')}{rest.rstrip('/')}"


def require_local(**paths: str | None) -> None:
    """Refuses a URL for these flags, whose files people edit, so that no edit is written over."""
    for flag, path in paths.items():
        if path and url_of(path):
            raise InputError(f"--{flag} must be a local path, not in {path}")


def exists(path: str | os.PathLike[str]) -> bool:
    """Whether there is anything at a URL, or at a local path."""
    if not (url := url_of(path)):
        return os.path.exists(os.path.expanduser(path))
    with _reaching(url, "read") as (system, inner):
        return bool(system.exists(inner))


def fetch(url: str) -> Path:
    """A copy, until the process ends, of a file or of the files directly in a folder."""
    with _reaching(url, "read") as (system, path):
        found = system.info(path)
        is_folder = found["type"] == "directory"
        files = system.find(path, maxdepth=1, detail=True) if is_folder else {path: found}
        # What a file system tells of a file changes with it, so no copy is ever stale.
        folder = Path(_scratch().name, uuid.uuid5(uuid.NAMESPACE_URL, f"{url} {files}").hex)
        if not folder.exists():
            partial = Path(tempfile.mkdtemp(dir=folder.parent))
            for file in files:
                if name := posixpath.basename(file):  # A bucket's console stores `folder/` too.
                    system.get_file(file, str(partial / name))
            partial.rename(folder)
    return folder if is_folder else folder / posixpath.basename(path)


def put(file: Path, url: str) -> None:
    """Uploads a file, which takes the place of the one there only once it is whole."""
    with _reaching(url, "write") as (system, path):
        folder = posixpath.dirname(path)
        system.makedirs(folder, exist_ok=True)
        system.put_file(str(file), partial := f"{folder}/.partial.{uuid.uuid4().hex}")
        if "file" in system.protocol:
            system.mv(partial, path)
        else:  # Elsewhere `mv` does the same, but takes a name with `[1]` for a pattern.
            system.cp_file(partial, path)
            system.rm_file(partial)


class Mirror:
    """Keeps a folder at a URL the same as a local one, which starts empty.

    In place of a lock, the last process to `take` it has it, and an earlier one stops before its
    next write. So a job that was pre-empted leaves nothing that would hold up the next.
    """

    def __init__(self, url: str, folder: Path) -> None:
        self._url, self._folder = url, folder
        self._lease = uuid.uuid4().hex.encode()
        self._sent: dict[str, tuple[int, ...]] = {}

    def names(self) -> list[str]:
        """The files there, and in its folders."""
        with _reaching(self._url, "read") as (system, path):
            if system.isfile(path) and system.size(path):
                raise NotADirectoryError("it is a file, not a folder")
            return [file[len(path) + 1 :] for file in system.find(path, maxdepth=2)]

    def take(self) -> None:
        (self._folder / _LEASE).write_bytes(self._lease)
        put(self._folder / _LEASE, f"{self._url}/{_LEASE}")
        (self._folder / _LEASE).unlink()

    def pull(self, names: Iterable[str]) -> None:
        for name in names:
            with _reaching(f"{self._url}/{name}", "read") as (system, path):
                (self._folder / name).parent.mkdir(exist_ok=True)
                system.get_file(path, str(self._folder / name))
            self._sent[name] = _stamp(self._folder / name)

    def push(self, first: str, last: str) -> None:
        """Uploads what has changed, starting and ending with those names, and then deletes."""
        with _reaching(f"{self._url}/{_LEASE}", "read") as (system, path):
            lease = system.cat_file(path)
        if lease != self._lease:
            raise InputError(f"{self._url}: another process has taken over this workdir")
        files = (file for file in self._folder.rglob("[!.]*") if file.is_file())
        stamps = {file.relative_to(self._folder).as_posix(): _stamp(file) for file in files}
        for name in sorted(stamps, key=lambda name: (name != first, name == last, name)):
            if stamps[name] != self._sent.get(name):
                put(self._folder / name, f"{self._url}/{name}")
        for name in self._sent.keys() - stamps.keys():
            with _reaching(f"{self._url}/{name}", "delete") as (system, path):
                system.rm_file(path)
        self._sent = stamps


def _stamp(file: Path) -> tuple[int, ...]:
    stat = file.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


_scratch = functools.cache(lambda: tempfile.TemporaryDirectory(prefix="slotmix-"))


@contextlib.contextmanager
def _reaching(url: str, verb: str) -> Iterator[tuple[Any, str]]:
    import fsspec.core

    try:
        system, path = fsspec.core.url_to_fs(url)
        system.invalidate_cache()
        yield system, path
    except ImportError as error:
        remedy = "install slotmix with its `gcs` extra" if url.startswith("gs") else error
        raise InputError(f"{url}: needs another package: {remedy}") from error
    except Exception as error:  # Each file system has its own, for credentials and the network.
        reason = "no such file" if isinstance(error, FileNotFoundError) else error
        raise InputError(f"{url}: cannot {verb}: {reason}") from error
