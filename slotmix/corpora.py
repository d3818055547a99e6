"""Inputs that go by a name instead of a path."""

from pathlib import Path

from slotmix.errors import InputError
from slotmix.storage import PathLike

_SAMPLES = Path(__file__).parent / "samples"


def locate(name: PathLike) -> Path:
    """The file or folder meant by a path, or by `sample:NAME` for a bundled sample."""
    sample = str(name).removeprefix("sample:")
    path = _SAMPLES / sample if sample != str(name) else Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{name}: no such file")
    return path
