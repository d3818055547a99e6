"""A module for each `--task`, with a function for each command that the task has.

Its `OUTPUTS` names the files that it writes in a workdir, besides those of every run.
These modules import only settings at the top; the packages load JAX when first used.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def handlers(command: str) -> dict[str, Callable[..., Any]]:
    """The function for `command`, by task."""
    found = {task: getattr(_module(task), command, None) for task in names()}
    return {task: handler for task, handler in found.items() if handler}


def outputs(task: str) -> tuple[str, ...]:
    return getattr(_module(task), "OUTPUTS", ())


def _module(task: str) -> Any:
    return importlib.import_module(f"{__name__}.{task}")
