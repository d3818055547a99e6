"""Flagfiles as people type them, and as a run writes them."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import regex

from slotmix.errors import InputError
from slotmix.settings import Settings

BUNDLED = Path(__file__).parent / "configs"

_LINE = regex.compile(
    r"""--?(?P<name>\w[\w-]*)
        (?: (?:\s*=\s*|\s+(?!\#))
            (?: "(?P<value>[^"]*)" | '(?P<value>[^']*)' | (?P<value>(?!\#\s).*?) ) )?
        (?:\s+\\)? (?:\s*(?<=\s)\#.*)?""",
    regex.VERBOSE,
)


def expand(argv: Iterable[str], within: Sequence[Path] = ()) -> Iterator[str]:
    """Replaces each `--flagfile` by its flags, which later flags override.

    absl's own reader loses the first flag after a BOM, keeps quotes and trailing comments in a
    value, and looks for a nested flagfile in the working directory.
    """
    arguments = iter(argv)
    for argument in arguments:
        flag, equals, name = argument.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            yield argument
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
            if field.name in ("workdir", "max_minutes") or value is None:
                continue
            values = list(value) if field.repeated else [value]
            if field.about.reads:
                values = [Path(v).resolve() if Path(v).exists() else v for v in values]
            text = ",".join(str(v).lower() if field.kind is bool else str(v) for v in values)
            lines.append(f"--{field.name}={shlex.quote(text) if text else ''}")
    return "\n".join(lines) + "\n"


def _find(name: str, within: Sequence[Path]) -> Path:
    folders = [*(path.parent for path in within[-1:]), Path()]
    candidates = [folder / Path(name).expanduser() for folder in folders]
    for path in [*candidates, BUNDLED / name, BUNDLED / f"{name}.flags"]:
        if path.is_file():
            return path.resolve()
    bundled = ", ".join(sorted(path.stem for path in BUNDLED.glob("*.flags")))
    raise InputError(f"--flagfile={name}: no such file; the bundled ones are {bundled}")


def _read(path: Path) -> Iterator[str]:
    text = path.read_text(encoding="utf-8-sig")
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith(("#", "//")):
            continue
        if not (flag := _LINE.fullmatch(line)):
            raise InputError(f"{path}:{number}: expected --name=value, not {line!r:.60}")
        yield f"--{flag['name']}" + ("" if flag["value"] is None else f"={flag['value']}")
