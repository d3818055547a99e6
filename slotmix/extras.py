"""Optional packages. One is imported only when a setting asks for it, never because it is there."""

import importlib
from types import ModuleType

from slotmix.errors import InputError


def load(module: str, *, extra: str, needed_by: str) -> ModuleType:
    """Imports a module that an extra of setup.cfg installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{needed_by} needs the package {module} ({error}); install slotmix with its `{extra}` "
            f"extra, as by pip install '.[{extra}]' in a clone"
        ) from error
