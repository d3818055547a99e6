"""The run folder: whose it is, its checkpoints, its metrics and its time limit."""

import contextlib
import json
import math
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from slotmix import storage
from slotmix.errors import InputError

Row = dict[str, Any]

CHECKPOINT_SECONDS = 30.0
# Every name that a job writes in its folder. A file of any other name is the user's, and stays.
_RECORDS = ("run.json", "run.flags", "metrics.jsonl")
_RESULTS = (
    *(storage.MODEL_FILE, "result.json", "report.html"),
    *("slots.json", "tagged.conll", "induction.safetensors"),
    *("vectors.txt", "vectors.bin", "vocab.txt"),
    *("dev.translated.txt", "test.translated.txt", "labelled.conll"),
)
FILES = frozenset(_RECORDS + _RESULTS)


class Run:
    """Where a job keeps its progress. `Run()` keeps it in memory; `Run.open` in a folder.

    A job has stages, each trained by one call of `slotmix.loop.fit` and saved under its name.
    """

    def __init__(
        self,
        folder: storage.PathLike | None = None,
        max_minutes: float | None = None,
        progress: bool = False,
        checkpoint_seconds: float = CHECKPOINT_SECONDS,
    ) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self.checkpoint_seconds = checkpoint_seconds
        self.progress = progress
        self.history: dict[str, list[Row]] = {}
        self.cut_short = False  # Whether the time limit stopped a stage before its end.
        self._deadline = time.monotonic() + (math.inf if max_minutes is None else 60 * max_minutes)

    @classmethod
    @contextlib.contextmanager
    def open(
        cls, folder: storage.PathLike, identity: Mapping[str, Any], **options: Any
    ) -> Iterator["Run"]:
        """Holds a folder for one job, which `identity` describes by its settings and inputs.

        Refuses a folder that another process holds, or that holds the work of another job.
        """
        folder = Path(folder).expanduser()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{folder}: another process is running in this workdir") from None
        except OSError as error:
            raise InputError(f"{folder}: cannot be a workdir: {error.strerror}") from error
        with lock:
            _claim(folder, json.loads(json.dumps(identity)))
            yield cls(folder, **options)

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline

    def log(self, stage: str, row: Row) -> None:
        self.history.setdefault(stage, []).append(row)
        if stage != next(reversed(self.history)):  # Rows stay grouped by stage, as on resuming.
            self._write_metrics()
        elif self.folder:
            path = self.folder / "metrics.jsonl"
            try:
                with path.open("a", encoding="utf-8", newline="\n") as file:
                    file.write(_line(stage, row))
            except OSError as error:
                raise InputError(f"{path}: cannot write: {error.strerror}") from error

    def save(self, stage: str, arrays: Mapping[str, Any], **about: Any) -> None:
        """Checkpoints a stage: its arrays, JSON values, and the metrics logged so far."""
        if self.folder:
            about = {**about, "history": self.history.get(stage, [])}
            storage.write_arrays(_checkpoint(self.folder, stage), arrays, about)

    def restore(self, stage: str) -> tuple[storage.Arrays, dict[str, Any]] | None:
        """Returns what `save` last wrote, if anything, and rewinds the metrics to that moment."""
        saved = None
        if self.folder and _checkpoint(self.folder, stage).exists():
            saved = storage.read_arrays(_checkpoint(self.folder, stage))
        self.history[stage] = saved[1]["history"] if saved else []
        self._write_metrics()
        return saved

    def discard(self, stage: str) -> None:
        """Deletes a checkpoint that a later one has made needless."""
        if self.folder:
            _checkpoint(self.folder, stage).unlink(missing_ok=True)

    def _write_metrics(self) -> None:
        if self.folder:
            lines = (_line(name, row) for name, rows in self.history.items() for row in rows)
            storage.write_text(self.folder / "metrics.jsonl", "".join(lines))


def _checkpoint(folder: Path, stage: str) -> Path:
    return folder / "checkpoints" / f"{stage}.safetensors"


def _line(stage: str, row: Row) -> str:
    return json.dumps({"stage": stage, **row}) + "\n"


def _claim(folder: Path, identity: dict[str, Any]) -> None:
    work = [name for name in _RESULTS if (folder / name).exists()]
    work += [f"checkpoints/{path.name}" for path in folder.glob("checkpoints/[!.]*")]
    held = _identity(folder)
    if held is None and (found := work + [name for name in _RECORDS if (folder / name).exists()]):
        raise InputError(
            f"{folder}: already holds {found[0]}, which a run could overwrite; choose another "
            "--workdir"
        )
    if held is None or not work:  # A run that failed before it saved anything is not protected.
        storage.write_json(
            folder / "run.json", {"format_version": storage.FORMAT_VERSION, "identity": identity}
        )
        return
    for name, value in identity.items():
        if name in held and held[name] != value:
            raise InputError(
                f"{folder}: holds another run, with --{name}={_as_flag(held[name])} where this has "
                f"--{name}={_as_flag(value)}; choose another --workdir"
            )


def _identity(folder: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads((folder / "run.json").read_bytes())["identity"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _as_flag(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_flag, value))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
