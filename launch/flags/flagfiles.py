"""Flagfiles as people type them, and as a run writes them."""

import csv
import io
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import regex

from slotmix import corpora, formats
from slotmix.errors import InputError
from slotmix.runtime import remote
from slotmix.settings import Field, Settings

BUNDLED = Path(__file__).parents[1] / "configs"

_APOSTROPHE = "'\"'\"'"  # As the shell spells one within single quotes.
# Unlike the shell's, a value needs no quotes around its spaces, and a backslash escapes nothing.
_FLAG = regex.compile(
    rf"""(?:--?|[–—]) (?P<name>\w[\w-]*)
         (?: (?: \s*=(?:\s++(?!(?&end)))? | \s++(?!(?&end)) )
             (?: "(?P<value>[^"]*)" | “(?P<value>[^”]*)” | '(?P<value>(?:{_APOSTROPHE}|[^'])*)'
               | (?P<value>.*?) ) )?
         (?: $ | \s+(?=(?P<end> --\w | \# | \\$ )) (?:\#.*|\\$)? )""",
    regex.VERBOSE,
)


class Inherited(str):
    """A flag from a flagfile, which may serve several commands, and not one that was typed."""


def expand(argv: Iterable[str], within: Sequence[Path] = ()) -> Iterator[str]:
    """Replaces each `--flagfile` by its flags, which later flags override.

    absl's own reader loses the first flag after a BOM, keeps quotes and trailing comments in a
    value, and looks for a nested flagfile in the working directory.
    """
    arguments = iter(argv)
    for argument in arguments:
        flag, equals, name = argument.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            yield Inherited(argument) if within else argument
            continue
        path = _find(name if equals else next(arguments, ""), within)
        if path in within:
            raise InputError(f"{path}: this flagfile includes itself")
        yield from expand(_read(path), [*within, path])


def dump(task: str, groups: Iterable[Settings]) -> str:
    """A flagfile that repeats a run from any directory, given a `--workdir`."""
    lines = [f"--task={task}"]
    for group in groups:
        for field, value in group.items():
            if field.name not in ("workdir", "max_minutes") and value is not None:
                text = spell(field, value)
                lines.append(f"--{field.name}={shlex.quote(text) if text else ''}")
    return "\n".join(lines) + "\n"


def spell(field: Field, value: Any) -> str:
    """A value as a flag gives it."""
    if field.repeated:
        row = io.StringIO()
        csv.writer(row).writerow(spell(field._replace(repeated=False), item) for item in value)
        return row.getvalue().removesuffix("\r\n")
    if field.about.reads and os.path.exists(value):
        return str(Path(value).absolute())  # A link stays, since its name gives the format.
    return str(value).lower() if field.kind is bool else str(value)


def _find(name: str, within: Sequence[Path]) -> Path:
    if remote.url_of(name):
        return corpora.locate(name)
    folders = [*(path.parent for path in within[-1:]), Path()]
    candidates = [folder / Path(name).expanduser() for folder in folders]
    for path in [*candidates, BUNDLED / name, BUNDLED / f"{name}.flags"]:
        if path.is_file():
            return path.resolve()
    bundled = ", ".join(sorted(path.stem for path in BUNDLED.glob("*.flags")))
    raise InputError(f"--flagfile={name}: no such file; the bundled ones are {bundled}")


def _read(path: Path) -> Iterator[str]:
    for number, line in enumerate(map(str.strip, formats.read_lines(path)), 1):
        at = len(line) if line.startswith(("#", "//")) else 0
        while at < len(line):
            if not (flag := _FLAG.match(line, at)):
                raise InputError(f"{path}:{number}: expected --name=value, not {line[at:]!r:.60}")
            name, value, at = flag["name"].replace("-", "_"), flag["value"], flag.end()
            yield (
                f"--{name}" if value is None else f"--{name}={value.replace(_APOSTROPHE, chr(39))}"
            )
