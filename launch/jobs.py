"""The flags that tasks have in common, and the workdir of a `train` command."""

import contextlib
import dataclasses
import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from slotmix import corpora, storage
from slotmix.errors import InputError
from slotmix.run import CHECKPOINT_SECONDS, FILES, Run
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import flagfiles


@dataclasses.dataclass(frozen=True, kw_only=True)
class Job(Settings):
    workdir: str = setting(
        REQUIRED, "The folder for the run. The same command resumes it.", may_change=True
    )
    max_minutes: float | None = setting(
        None, "Stop after this long, leaving a usable model.", above=0, may_change=True
    )
    checkpoint_seconds: float = setting(
        CHECKPOINT_SECONDS, "The least time between checkpoints.", at_least=0, may_change=True
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Prediction(Settings):
    model: str = setting(REQUIRED, "The workdir of a `train` command.", reads=True)
    input: str = setting(REQUIRED, "The text to tag or translate.", reads=True)
    output: str = setting(REQUIRED, "Gets one record for each input record.", writes=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evaluation(Settings):
    gold: str = setting(REQUIRED, "The right answers.", reads=True)
    predicted: str = setting(REQUIRED, "A system's output for the same text.", reads=True)
    against: str | None = setting(None, "A second system's output, to compare.", reads=True)


@contextlib.contextmanager
def open_run(task: str, job: Job, *groups: Settings) -> Iterator[Run]:
    """Holds the workdir for a run of these settings and files, and writes its flagfile there."""
    workdir = Path(job.workdir).expanduser()
    written = {(workdir / name).resolve() for name in (".", *FILES)}
    identity: dict[str, Any] = {"task": task}
    for field, value in (item for group in groups for item in group.items()):
        if field.about.reads and value:
            paths = [corpora.locate(name) for name in (value if field.repeated else [value])]
            if written & {path.resolve() for path in paths}:
                raise InputError(
                    f"--{field.name} is the workdir, or a file that a run writes there; choose "
                    "another --workdir"
                )
            value = f"(contents {_digest(paths)})"
        if not field.about.may_change:
            identity[field.name] = value
    timing = {"max_minutes": job.max_minutes, "checkpoint_seconds": job.checkpoint_seconds}
    with Run.open(workdir, identity, progress=True, **timing) as run:
        storage.write_text(workdir / "run.flags", flagfiles.dump(task, groups))
        yield run


def summary(job: Job, result: Mapping[str, Any]) -> dict[str, Any]:
    """What `train` prints: the scalars of its result, and where its report is."""
    scalars = {name: value for name, value in result.items() if not isinstance(value, list | dict)}
    return {**scalars, "report": str(Path(job.workdir, "report.html"))}


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.is_file():
                with file.open("rb") as contents:
                    digest.update(hashlib.file_digest(contents, "sha256").digest())
            elif file == path:  # A pipe cannot be read twice, so it never counts as the same text.
                digest.update(os.urandom(16))
    return digest.hexdigest()[:16]
