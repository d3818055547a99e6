"""The files that flags name: that no output replaces an input, and what the inputs hold."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from slotmix import corpora, storage
from slotmix.errors import InputError
from slotmix.run import FILES
from slotmix.runtime import overwriting, remote
from slotmix.settings import Field, Settings
from slotmix_launch import tasks


def of(field: Field, value: Any) -> Sequence[str]:
    """The paths that one flag gives."""
    return value if field.repeated else [value] if value else []


def outputs(groups: Iterable[Settings]) -> list[str]:
    """The paths that a command writes. None may be an input, another output, or a model's file."""
    items = [item for group in groups for item in group.items()]
    taken = {
        _place(part): field.name
        for field, value in items
        if field.about.reads
        for path in of(field, value)
        for part in [Path(path), *_read_with(corpora.locate(path))]
    }
    written = [(f.name, path) for f, value in items if f.about.writes for path in of(f, value)]
    for flag, path in written:
        if (other := taken.setdefault(_place(Path(path).expanduser()), flag)) != flag:
            raise InputError(f"--{flag}={path} is also --{other}; choose another file")
        if _belongs_to_model(Path(path).expanduser()):
            raise InputError(f"--{flag}={path} belongs to the model there; choose another file")
    return [path for _, path in written]


def check_workdir(workdir: str, task: str, field: Field, value: Any) -> None:
    """Refuses an input that a run in this workdir would write over."""
    written = {_absolute(Path(workdir, name)) for name in (".", *FILES, *tasks.outputs(task))}
    if written & set(map(_absolute, of(field, value))):
        raise InputError(
            f"--{field.name} is the workdir, or a file that a run writes there; choose another "
            "--workdir"
        )


def digest(names: Iterable[str]) -> str:
    """Of the contents of some inputs, wherever they are."""
    total = hashlib.sha256()
    for path in map(corpora.locate, names):
        for file in sorted(path.iterdir() if path.is_dir() else _read_with(path)):
            if file.is_file():
                total.update(bytes.fromhex(overwriting.digest_of(file)))
            elif file == path:  # A pipe cannot be read twice, so it never counts as the same text.
                total.update(os.urandom(16))
    return f"(contents {total.hexdigest()[:16]})"


def _belongs_to_model(path: Path) -> bool:
    """Beside a model, an output may be only a new file or an earlier output."""
    if not remote.exists(path.parent / storage.MODEL_FILE):
        return False
    overwriting.check(path)
    ours = FILES.union([overwriting.LOG], *map(tasks.outputs, tasks.names()))
    return path.name in ours or overwriting.is_foreign(path)


def _read_with(path: Path) -> set[Path]:
    """An input, and if it is a seq.in or its folder, the tags and intents that go with that."""
    return {path, *(corpora.parts(path) or ())}


def _place(path: Path) -> object:
    """The same for all names of one file, even on a disk that ignores letter case."""
    stat = path.stat() if path.exists() else None
    return (stat.st_dev, stat.st_ino) if stat and stat.st_ino else path.resolve()


def _absolute(name: storage.PathLike) -> str:
    return remote.url_of(name) or str(Path(name).expanduser().resolve())
