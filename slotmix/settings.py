"""Frozen dataclasses that check themselves, and from which the flags and their help derive.

Neither this module nor any module of settings imports JAX, so that a flag error answers at once.
"""

import dataclasses
import functools
import math
import numbers
import os
import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from slotmix.errors import InputError

REQUIRED: Any = dataclasses.MISSING
Variant = typing.TypeVar("Variant")
# A field's own `type` is only a string under `from __future__ import annotations`.
_type_hints: Any = functools.cache(typing.get_type_hints)


class About(NamedTuple):
    """What a setting means and which values it takes; see `setting`."""

    help: str
    choices: tuple[str, ...] | None = None
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    reads: bool = False
    writes: bool = False
    may_change: bool = False


def setting(default: Any, help: str, **about: Any) -> Any:
    """Declares a field of type bool, int, float, str, `tuple[X, ...]` or `X | None`.

    Args:
      default: the value, or `REQUIRED`.
      help: a sentence for `--help`.
      **about: `choices`, or the bounds `at_least`, `above` and `at_most`; `reads` or `writes` for
        the path of an input or an output; `may_change` if a run may resume under another value.
    """
    return dataclasses.field(default=default, metadata={"about": About(help, **about)})


class Field(NamedTuple):
    """A setting as the command line needs it."""

    name: str
    kind: type
    repeated: bool
    default: Any
    about: About


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of every group of settings. A field with `choices` also takes a user's function."""

    def __post_init__(self) -> None:
        for field, value in self.items():
            if value is None and field.default is None:
                continue
            if field.repeated:
                several = isinstance(value, Iterable) and not isinstance(value, str)
                value = tuple(_checked(field, item) for item in (value if several else [value]))
            else:
                value = _checked(field, value)
            object.__setattr__(self, field.name, value)

    @classmethod
    def fields(cls) -> Iterator[Field]:
        for field in dataclasses.fields(cls):
            kind = _type_hints(cls)[field.name]
            repeated = typing.get_origin(kind) is tuple
            while typing.get_args(kind):  # From `X | None` and `tuple[X, ...]` to X.
                kind = typing.get_args(kind)[0]
            yield Field(field.name, kind, repeated, field.default, field.metadata["about"])

    def items(self) -> Iterator[tuple[Field, Any]]:
        return ((field, getattr(self, field.name)) for field in self.fields())

    def as_dict(self) -> dict[str, Any]:
        """The values, fit for JSON. A user's function is given by its name."""

        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(plain, value))
            return getattr(value, "__name__", "custom") if callable(value) else value

        return {field.name: plain(value) for field, value in self.items()}

    def replace(self, **changes: Any) -> typing.Self:
        return dataclasses.replace(self, **changes)


def _checked(field: Field, value: Any) -> Any:
    """The value as a built-in, since JSON takes no NumPy number and no Path."""
    if problem := _problem(field, value):
        raise InputError(f"--{field.name}={value}: must be {problem}")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return field.kind(value) if field.kind in (bool, int, float) else value


def _problem(field: Field, value: Any) -> str | None:
    about = field.about
    if about.choices is not None:
        known = callable(value) or value in about.choices
        return None if known else f"one of {', '.join(about.choices)}"
    if field.kind is bool and value not in (True, False):
        return "True or False"
    if field.kind is int and not isinstance(value, numbers.Integral):
        return "a whole number"
    if field.kind is float and not (isinstance(value, numbers.Real) and math.isfinite(value)):
        return "a finite number"
    if about.at_least is not None and value < about.at_least:
        return f"at least {about.at_least}"
    if about.above is not None and value <= about.above:
        return f"above {about.above}"
    if about.at_most is not None and value > about.at_most:
        return f"at most {about.at_most}"
    return None


def seed_setting() -> Any:
    return setting(0, "The same seed gives the same result.", at_least=0, at_most=2**31 - 1)


def pick(table: Mapping[str, Variant], choice: str | Variant) -> Variant:
    """The variant that a setting names, or the user's own function."""
    return table[choice] if isinstance(choice, str) else choice
