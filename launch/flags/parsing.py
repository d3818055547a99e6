"""From groups of settings to absl flags, and back."""

import csv
import difflib
import os
import typing
from collections.abc import Sequence
from typing import Any

from absl import flags

from slotmix.errors import InputError
from slotmix.settings import REQUIRED, Field, Settings

_PARSERS: dict[type, Any] = {
    bool: flags.BooleanParser(),
    int: flags.IntegerParser(),
    float: flags.FloatParser(),
    str: flags.ArgumentParser(),
}
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number"}


def groups_of(handler: Any) -> list[type[Settings]]:
    """The groups of settings that a function takes, which are its flags."""
    return [kind for name, kind in typing.get_type_hints(handler).items() if name != "return"]


def peek(argv: Sequence[str], name: str) -> str | None:
    """The value of one flag, before it is known which others there are."""
    values = flags.FlagValues()
    flags.DEFINE_string(name, None, name, flag_values=values)
    try:
        values(["", *argv], known_only=True)
    except flags.Error as error:
        raise InputError(str(error)) from None
    return values[name].value


def parse(
    argv: Sequence[str], groups: Sequence[type[Settings]], usage: str, known_only: bool = False
) -> list[Settings]:
    """Builds each group from the flags. `usage` names the command in messages.

    With `known_only`, a flag of no group is passed over.
    """
    fields = {field.name: field for group in groups for field in group.fields()}
    values = flags.FlagValues()
    values.set_gnu_getopt()
    flags.DEFINE_string("task", None, "task", flag_values=values)
    for field in fields.values():
        define: Any = flags.DEFINE_boolean if field.kind is bool else flags.DEFINE_string
        define(field.name, None, field.about.help, flag_values=values)
    try:
        _, *stray = values(["", *argv], known_only)
    except flags.UnrecognizedFlagError as error:
        close = difflib.get_close_matches(error.flagname, fields, 1, cutoff=0.7)
        hint = f"did you mean --{close[0]}?" if close else f"see `slotmix {usage} --help`"
        raise InputError(f"--{error.flagname} is not a flag of `{usage}`; {hint}") from None
    except flags.Error as error:
        raise InputError(" ".join(str(error).split())) from None
    if stray and not known_only:  # Such as `--b false`, which absl reads as true.
        raise InputError(f"unexpected argument {stray[0]!r}: write each flag as --name=value")
    given = {name: _value(field, values[name].value) for name, field in fields.items()}
    return [group(**{f.name: given[f.name] for f in group.fields()}) for group in groups]


def _value(field: Field, text: str | bool | None) -> Any:
    """Converts a flag. An empty value clears what a flagfile set; commas separate several."""
    if field.default is REQUIRED and text in (None, ""):
        raise InputError(f"--{field.name} is required. {field.about.help}")
    if text is None or (text == "" and field.default is None):
        return field.default
    try:
        if field.repeated:
            return tuple(map(_PARSERS[field.kind].parse, _items(field, str(text))))
        return _PARSERS[field.kind].parse(text)
    except ValueError:
        raise InputError(f"--{field.name}={text}: must be {_EXPECTED[field.kind]}") from None


def _items(field: Field, text: str) -> list[str]:
    """A list is a row of CSV, as in absl. The name of a file is whole, whatever commas it has."""
    if field.about.reads and os.path.exists(os.path.expanduser(text)):
        return [text]
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
