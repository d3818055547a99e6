"""Runs a command: finds its task, builds its settings from flags, and reports mistakes."""

import importlib
import json
import signal
import sys
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from slotmix import corpora, storage
from slotmix.errors import InputError
from slotmix.run import FILES
from slotmix.settings import Settings
from slotmix_launch import compilation, flagfiles, parsing, tasks

COMMANDS = ("train", "predict", "evaluate", "augment", "curate", "convert")

# A handler's parameters are groups of settings, and those are its flags. It returns what to print.
Handler = Callable[..., Mapping[str, Any] | None]


def main() -> None:
    """The `slotmix` console script."""
    name, *argv = sys.argv[1:] or ["--help"]
    if name in COMMANDS:
        run(_command(name).main, argv)
    elif name in ("--help", "-h", "help"):
        print("usage: slotmix COMMAND --flag=value ...\n")
        for name in COMMANDS:
            print(f"  {name:<10}{_command(name).__doc__.splitlines()[0]}")
    else:
        sys.exit(f"error: no command {name!r}; choose from {', '.join(COMMANDS)}")


def run(command: Callable[[list[str]], None], argv: Sequence[str] | None = None) -> None:
    """Runs a command's `main`, turning a mistake into one line and a non-zero exit."""
    compilation.use_cache()
    # Without a handler, the first process of a container would not even see SIGTERM.
    usual = signal.signal(signal.SIGTERM, _interrupt)
    try:
        command(list(flagfiles.expand(sys.argv[1:] if argv is None else argv)))
    except (InputError, OSError) as error:
        sys.exit("error: " + " ".join(str(error).splitlines()))
    except KeyboardInterrupt as interrupt:
        print("stopped; run the same command to go on", file=sys.stderr)
        sys.exit(128 + (interrupt.args[0] if interrupt.args else signal.SIGINT))
    finally:
        signal.signal(signal.SIGTERM, usual)


def dispatch(
    command: str, argv: Sequence[str], task_of: Callable[[Sequence[str]], str] | None = None
) -> None:
    """Calls the function named `command` in the module of the task: `--task`, or `task_of`."""
    handlers = tasks.handlers(command)
    task = parsing.peek(argv, "task")
    if _wants_help(argv):
        print(_command(command).__doc__)
        for name, handler in handlers.items():
            if task == name or task not in handlers:
                print(
                    f"With --task={name}: {handler.__doc__}\n{parsing.describe(_groups(handler))}\n"
                )
        return
    task = task_of(argv) if task_of else task
    if task not in handlers:
        problem = (
            f"--task={task} has no `{command}`" if task else "--task or --flagfile is required"
        )
        raise InputError(f"{problem}; the tasks are {', '.join(handlers)}")
    call(handlers[task], argv, usage=f"{command} --task={task}")


def call(handler: Handler, argv: Sequence[str], usage: str) -> None:
    """Calls a handler with its settings, once its files are known to be in order."""
    if _wants_help(argv):
        print(f"{_command(usage).__doc__}\n{parsing.describe(_groups(handler))}")
        return
    groups = parsing.parse(argv, _groups(handler), usage)
    _check_files(groups)
    if (result := handler(*groups)) is not None:
        print(json.dumps(result, ensure_ascii=False))


def _interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt(number)


def _command(name: str) -> Any:
    return importlib.import_module(f"slotmix_launch.{name}")


def _wants_help(argv: Sequence[str]) -> bool:
    return bool({"--help", "-h", "--helpfull", "--helpshort"} & set(argv))


def _groups(handler: Handler) -> list[type[Settings]]:
    return [kind for name, kind in typing.get_type_hints(handler).items() if name != "return"]


def _check_files(groups: Sequence[Settings]) -> None:
    paths = [
        (field, path)
        for group in groups
        for field, value in group.items()
        if value and (field.about.reads or field.about.writes)
        for path in (value if field.repeated else [value])
    ]
    taken = {
        _place(part): field.name
        for field, path in paths
        if field.about.reads
        for part in _parts(corpora.locate(path))
    }
    for field, path in paths:
        if field.about.writes:
            output = Path(path).expanduser()
            if output.name in FILES and (output.parent / storage.MODEL_FILE).exists():
                raise InputError(
                    f"--{field.name}={path} belongs to the model there; choose another file"
                )
            other = taken.setdefault(_place(output), field.name)
            if other != field.name:
                raise InputError(f"--{field.name}={path} is also --{other}; choose another file")


def _parts(path: Path) -> list[Path]:
    """An input, with the files that are read along with it."""
    if not path.is_dir() and path.name != "seq.in":
        return [path]
    folder = path if path.is_dir() else path.parent
    return [path, *(folder / name for name in ("seq.in", "seq.out", "label"))]


def _place(path: Path) -> object:
    """The same for all names of one file, even on a disk that ignores letter case."""
    stat = path.stat() if path.exists() else None
    return (stat.st_dev, stat.st_ino) if stat and stat.st_ino else path.resolve()
