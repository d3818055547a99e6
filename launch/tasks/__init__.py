"""A module for each `--task`, with a function for each command that the task has.

These modules import only settings at the top; the packages load JAX when first used.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any


def handlers(command: str) -> dict[str, Callable[..., Any]]:
    """The function for `command`, by task."""
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    return {name: getattr(m, command) for name, m in modules.items() if hasattr(m, command)}
