"""Runs a command: finds its task, builds its settings from flags, and reports mistakes."""

import atexit
import contextlib
import functools
import gc
import importlib.metadata
import json
import signal
import sys
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from slotmix import hosts
from slotmix.errors import InputError
from slotmix.runtime import overwriting
from slotmix_launch import compilation, jobs, memory, repeats, tasks
from slotmix_launch.flags import flagfiles, parsing, paths, usage

COMMANDS = ("train", "predict", "evaluate", "augment", "curate", "query", "convert", "export")

# A handler's parameters are groups of settings, and those are its flags. It returns what to print.
Handler = Callable[..., Mapping[str, Any] | None]

_HELP = {"--help", "-h", "--helpfull", "--helpshort"}
# Of a result that has a report, what a person wants to know first.
_HEADLINES = {
    "runs": "the mean of {} runs",
    "slots": "{:g} slots",
    "utterances": "{:,} utterances",
    "pairs": "{:,} pairs",
    "sentences": "{:,} labelled sentences",
    "words": "{:,.0f} words",
    "cost": "cost {:.4f}",
    "f1": "F1 {:.1f}",
    "dev_bleu": "dev BLEU {:.1f}",
    "test_bleu": "test BLEU {:.1f}",
    "asked": "{:,} more to label",
}
_IF_ANY = ("runs", "words", "asked")


def main() -> None:
    """The `slotmix` console script."""
    name, *argv = sys.argv[1:] or ["--help"]
    if name == "help":
        name, *argv = [*argv, "--help"]
    if name == "train":
        memory.use_huge_pages("slotmix")
    if name in COMMANDS:
        run(_command(name).main, argv)
    elif name in _HELP:
        print(usage.of_program({name: _command(name).__doc__ for name in COMMANDS}))
    elif name == "--version":
        ours, jax = map(importlib.metadata.version, ("slotmix", "jax"))
        print(f"slotmix {ours} (JAX {jax}, Python {sys.version.split()[0]})")
    else:
        sys.exit(f"error: no command {name!r}; choose from {', '.join(COMMANDS)}")


def run(command: Callable[[list[str]], None], argv: Sequence[str] | None = None) -> None:
    """Runs a command's `main`, turning a mistake into one line and a non-zero exit."""
    compilation.skip_passes()
    compilation.use_cache()
    # Searching JAX's modules for cycles, as they load and again at exit, takes half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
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
    command: str, argv: Sequence[str], task_of: Callable[[Any], str] | None = None
) -> None:
    """Calls the function named `command` in the module of the task: `--task`, or `task_of`."""
    handlers, task = tasks.handlers(command), parsing.peek(argv, "task")
    if _HELP & set(argv):
        with contextlib.suppress(InputError):
            task = task_of(argv) if task_of else task
        shown = {task: handlers[task]} if task in handlers else handlers
        print(usage.of_command(_command(command).__doc__, shown))
        return
    task = task_of(argv) if task_of else task
    if task not in handlers:
        fault = f"--task={task} has no `{command}`" if task else "--task or --flagfile is required"
        raise InputError(f"{fault}; the tasks are {', '.join(handlers)}")
    handler = handlers[task]
    if command == "train":
        handler = functools.wraps(handler)(functools.partial(repeats.train, task, handler))
    call(handler, argv, f"{command} --task={task}")


def call(handler: Handler, argv: Sequence[str], name: str, unused: Container[str] = ()) -> None:
    """Calls a handler with its settings, once its files are known to be in order.

    The `unused` flags only come with their group, so a flagfile may have them, but not the line.
    """
    if _HELP & set(argv):
        print(usage.of_command(_command(name).__doc__, {"": handler}, unused))
        return
    for typed in (argument for argument in argv if not isinstance(argument, flagfiles.Inherited)):
        if typed[:1] == "-" and (flag := typed.lstrip("-").partition("=")[0]) in unused:
            raise InputError(f"--{flag} is not a flag of `{name}`; see `slotmix {name} --help`")
    groups = parsing.parse(argv, parsing.groups_of(handler), name)
    with jobs.joined(groups), overwriting.protecting(*paths.outputs(groups)):
        result = handler(*groups)
    if result is not None and hosts.index() == 0:
        print(json.dumps(result, ensure_ascii=False), flush=True)
        if "report" in result:
            print(_closing(result), file=sys.stderr)


def _closing(result: Mapping[str, Any]) -> str:
    """The last words of a run, for a person. A program reads the JSON."""
    counted = {name: len(v) if isinstance(v, list) else v for name, v in result.items()}
    spread = {name: f" ± {std:.2g}" for name, std in result.get("std", {}).items()}
    figures = [
        form.format(counted[name]) + (spread.get(name, "") if form.endswith("}") else "")
        for name, form in _HEADLINES.items()
        if isinstance(counted.get(name), int | float) and (counted[name] or name not in _IF_ANY)
    ]
    state = "done" if result.get("finished", True) else "out of time (the same command goes on)"
    return f"{state}: {', '.join(figures)}\nreport: {result['report']}"


def _interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt(number)


def _command(name: str) -> Any:
    return importlib.import_module(f"slotmix_launch.{name}")
