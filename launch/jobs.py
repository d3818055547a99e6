"""The flags that tasks have in common, and the workdir of a `train` command."""

import contextlib
import dataclasses
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from slotmix import hosts, storage, tensorboard
from slotmix.errors import InputError
from slotmix.run import CHECKPOINT_SECONDS, Run
from slotmix.runtime import overwriting, remote
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import tasks
from slotmix_launch.flags import flagfiles, paths


@dataclasses.dataclass(frozen=True, kw_only=True)
class Job(Settings):
    workdir: str = setting(
        REQUIRED,
        "The folder or gs:// URL for the run. The same command resumes it.",
        may_change=True,
    )
    repeats: int = setting(
        1,
        "Train with this many seeds from --seed on, each in a folder of the workdir, and give the "
        "mean and the spread.",
        at_least=1,
        may_change=True,
    )
    max_minutes: float | None = setting(
        None, "Stop after this long, leaving a usable model.", above=0, may_change=True
    )
    checkpoint_seconds: float = setting(
        CHECKPOINT_SECONDS, "The least time between checkpoints.", at_least=0, may_change=True
    )
    tensorboard: bool = setting(
        False, "Write the metrics for TensorBoard too. Needs that extra.", may_change=True
    )
    coordinator: str | None = setting(
        None,
        "To train on several hosts: address:port of host 0, or what started them all, which is "
        f"one of {', '.join(hosts.SCHEDULERS)}.",
        may_change=True,
    )
    hosts: int | None = setting(
        None, "How many processes join at --coordinator's address.", at_least=1, may_change=True
    )
    host: int | None = setting(None, "Which of them this is, from 0.", at_least=0, may_change=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.coordinator is None and (self.hosts, self.host) != (None, None):
            raise InputError("--hosts and --host need --coordinator, the address:port of host 0")
        if self.coordinator not in (None, *hosts.SCHEDULERS):
            if not re.fullmatch(r".+:\d+", str(self.coordinator)):
                raise InputError(
                    f"--coordinator={self.coordinator}: must be address:port, or one of "
                    + ", ".join(hosts.SCHEDULERS)
                )
            if self.hosts is None or self.host not in range(self.hosts):
                raise InputError("--coordinator needs --hosts=N, and a --host from 0 to N - 1")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Prediction(Settings):
    model: str = setting(REQUIRED, "The workdir of a `train` command.", reads=True)
    input: str = setting(REQUIRED, "The text to tag or translate.", reads=True)
    output: str = setting(REQUIRED, "Gets one record for each input record.", writes=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Editing(Settings):
    edits: str | None = setting(
        None, "Your edits to the slots. By default edits.yml in the workdir, if any.", reads=True
    )


@contextlib.contextmanager
def joined(groups: Iterable[Settings]) -> Iterator[None]:
    """Runs a command with the other hosts, if its flags name any."""
    for job in groups:
        if isinstance(job, Job) and job.coordinator:
            hosts.join(job.coordinator, job.hosts, job.host)
    if hosts.index():
        logging.getLogger("slotmix").setLevel(logging.ERROR)
    with hosts.together():
        yield


@contextlib.contextmanager
def open_run(task: str, job: Job, *groups: Settings) -> Iterator[Run]:
    """Holds the workdir for a run of these settings and files, and writes its flagfile there."""
    flags, identity = identify(task, job, groups)
    hosts.require_same(flags, "give every host the same flags and files")
    flagfile = flagfiles.dump(task, groups) + f"--repeats={job.repeats}\n" * (job.repeats > 1)
    with hold(job, identity, flagfile, tasks.outputs(task)) as run:
        yield run


def identify(task: str, job: Job, groups: Iterable[Settings]) -> tuple[dict[str, Any], ...]:
    """Every flag, with a file given by its contents; and those that a run cannot resume without."""
    identity: dict[str, Any] = {"task": task + " --repeats" * (job.repeats > 1)}
    flags: dict[str, Any] = {"--task": task}
    for field, value in (item for group in groups for item in group.items()):
        if field.about.reads and value:
            paths.check_workdir(job.workdir, task, field, value)
            value = paths.digest(paths.of(field, value))
        flags[f"--{field.name}"] = value
        if not field.about.may_change:
            identity[field.name] = value
        if field.name in ("encoder", "pretrained") and value and Path(value).is_dir():
            identity[f"{field.name}'s files"] = paths.digest([value])  # They may be replaced.
    return flags, identity


@contextlib.contextmanager
def hold(
    job: Job, identity: Mapping[str, Any], flagfile: str, outputs: Iterable[str] = ()
) -> Iterator[Run]:
    """Holds the workdir for the run of that identity, as the job's own flags ask."""
    timing = {"max_minutes": job.max_minutes, "checkpoint_seconds": job.checkpoint_seconds}
    with Run.open(job.workdir, identity, outputs, progress=True, **timing) as run:
        if run.folder:
            with overwriting.protecting(run.folder):
                storage.write_text(run.folder / "run.flags", flagfile)
        with tensorboard.watching(run) if job.tensorboard else contextlib.nullcontext():
            yield run


def summary(job: Job, result: Mapping[str, Any]) -> dict[str, Any]:
    """What `train` prints: the scalars of its result, and where its report is."""
    scalars = {name: value for name, value in result.items() if not isinstance(value, list | dict)}
    report = Path(job.workdir, "report.html")
    return {**scalars, "report": remote.url_of(report) or str(report)}
