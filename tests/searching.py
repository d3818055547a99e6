"""Searches files for what should not be in them."""

from pathlib import Path


def holders(folder, secrets):
    """The names of the files under a folder that hold any of these ASCII texts, in any case."""
    return {
        path.relative_to(folder).as_posix()
        for path in Path(folder).rglob("*")
        if path.is_file() and any(s.lower().encode() in path.read_bytes().lower() for s in secrets)
    }
