"""The text of `--help`, from a command's docstring and the settings of its handlers."""

import shutil
import textwrap
from collections.abc import Container, Iterable, Mapping
from typing import Any

from slotmix.formats.options import Reading, Writing
from slotmix.settings import REQUIRED, Field
from slotmix_launch.flags import flagfiles, parsing

_SELDOM_NEEDED = (Reading, Writing)  # These come last, under headings of their own.
_MARGIN, _WIDEST = 31, 100


def of_program(docs: Mapping[str, str]) -> str:
    """The help of `slotmix` itself, from the docstring of each command."""
    commands = _table(((name, doc.splitlines()[0]) for name, doc in docs.items()), margin=12)
    return _paragraphs(
        "Language tasks with few labels or none.",
        "Usage: slotmix COMMAND --flag=value ...",
        f"Commands:\n{commands}",
        "Try:\n  slotmix train --flagfile=slots_demo --workdir=runs/demo\n"
        "  slotmix train --flagfile=slots_demo --help\n  slotmix --version",
    )


def of_command(doc: str, handlers: Mapping[str, Any], unused: Container[str] = ()) -> str:
    """The help of a command for these tasks. If it has no `--task`, its one handler is under ""."""
    only = min(handlers) if len(handlers) == 1 else None
    rows = ((name, " ".join(each.__doc__.split())) for name, each in handlers.items() if name)
    hint = "" if only else "s (name one, as in --task=NAME --help, to see only its flags)"
    listed = "" if only == "" else f"Task{hint}:\n{_table(rows, margin=14)}"
    return _paragraphs(*_opening(doc, only), listed, *_flags(handlers, unused))


def _opening(doc: str, task: str | None) -> list[str]:
    """A docstring's prose, and those of its examples that are not of another task.

    An example is a line that starts with `slotmix`, with the indented lines after it.
    """
    prose, _, rest = doc.partition("\nslotmix ")
    examples = [f"slotmix {text}".strip() for text in rest.split("\nslotmix ") if text]
    kept = [text for text in examples if not task or _task_of(text) in (task, None)]
    paragraphs = [
        textwrap.fill(" ".join(part.split()), _width()) for part in prose.strip().split("\n\n")
    ]
    heading = "Example:\n" if len(kept) == 1 else "Examples:\n"
    return [*paragraphs, heading + textwrap.indent("\n".join(kept), "  ") if kept else ""]


def _task_of(example: str) -> str | None:
    return parsing.peek(list(flagfiles.expand(example.split()[2:])), "task")


def _flags(tasks: Mapping[str, Any], unused: Container[str]) -> list[str]:
    """A section for each set of tasks that have flags in common, so that no flag is repeated."""
    owners: dict[tuple[str, Field], list[str]] = {}
    for task, handler in tasks.items():
        for group in parsing.groups_of(handler):
            topic = str(group.__doc__).rstrip(".") if group in _SELDOM_NEEDED else ""
            for field in group.fields():
                if field.name not in unused:
                    owners.setdefault((topic, field), []).append(task)
    sections: dict[tuple[str, tuple[str, ...]], list[Field]] = {}
    for (topic, field), names in owners.items():
        some = tuple(names) if len(names) < len(tasks) else ()
        sections.setdefault((topic, some), []).append(field)

    def heading(topic: str, names: tuple[str, ...]) -> str:
        everyone = " of every task" if len(tasks) > 1 and not topic else ""
        whose = " with " + " or ".join(f"--task={name}" for name in names) if names else everyone
        return f"{topic or 'Flags'}{whose}:"

    return [
        f"{heading(*key)}\n{_table(map(_row, sections[key]), _MARGIN)}"
        for key in sorted(sections, key=lambda key: (key[0], key[1][:1], -len(key[1])))
    ]


def _row(field: Field) -> tuple[str, str]:
    text = field.about.help + (" Required." if field.default is REQUIRED else "")
    if field.about.choices:
        text += f"\n{'Any' if field.repeated else 'One'} of: {', '.join(field.about.choices)}."
    if field.default in (REQUIRED, None, (), ""):
        return f"--{field.name}", text
    return f"--{field.name}={flagfiles.spell(field, field.default)}", text


def _table(rows: Iterable[tuple[str, str]], margin: int) -> str:
    """Two columns. A name that is too long for the first has a line to itself."""
    lines, wrapper = [], textwrap.TextWrapper(_width() - margin, break_on_hyphens=False)
    for name, text in rows:
        first, *rest = (line for part in text.split("\n") for line in wrapper.wrap(part))
        fits = len(name) + 4 <= margin
        lines.append(f"  {name}".ljust(margin) + first if fits else f"  {name}")
        lines += [margin * " " + line for line in (rest if fits else [first, *rest])]
    return "\n".join(lines)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _width() -> int:
    return min(max(shutil.get_terminal_size((_WIDEST, 0)).columns, 60), _WIDEST)
