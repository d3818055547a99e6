"""JSON: the records of a file, each with the place where it stands, and values as text."""

import itertools
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from slotmix.errors import InputError
from slotmix.formats import columns, limits
from slotmix.formats.sources import Source

Values = Callable[[Source], Iterator[tuple[str, Any]]]  # As `read` is.

_FILLED = re.compile(r"[^\s\ufeff]")
_HALF_ESCAPE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)
_WRAPPERS = ("data", "examples", "records", "items", "rows", "utterances", "sentences", "pairs")
TURNS = ("messages", "turns", "conversation", "conversations", "dialog", "dialogue", "utterances")
SPEAKER = ("speaker", "role", "from", "author", "sender")
_DECODER = json.JSONDecoder(strict=False)
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_LINE_ENDS = re.compile("[\x85\u2028\u2029]")


def read(source: Source) -> Iterator[tuple[str, Any]]:
    """Yields (origin, record). Either extension may hold either kind of file."""
    first, *more = [line for line in source.head if line.strip()] or [""]
    if more and _is_whole(first):
        for number, line in enumerate(source.lines(), 1):
            if _FILLED.search(line):
                yield (origin := f"{source.name}:{number}"), _line(line, origin)
        return
    text, end, line_number = "".join(source.blocks()), 0, 1
    while filled := _FILLED.search(text, end):
        line_number += text.count("\n", end, start := filled.start())
        origin = f"{source.name}:{line_number}"
        value, end = _decode(text, start, origin, source.name)
        line_number += text.count("\n", start, end)
        if isinstance(listed := _unwrapped(value), list):
            for number, record in enumerate(listed, 1):
                yield f"{origin} (record {number})", record
        else:
            yield origin, value


def dumps(value: Any, escaped: re.Pattern[str] = _LINE_ENDS) -> str:
    """One line of JSON, even to a reader that splits at Unicode's other line ends."""
    return escaped.sub(lambda match: f"\\u{ord(match[0]):04x}", _ENCODER.encode(value))


def as_text(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else dumps(value)


def _line(line: str, origin: str) -> Any:
    value, end = _decode(line := line.strip().lstrip("\ufeff \t").removesuffix(","), 0, origin)
    if line[end:].strip():
        raise InputError(f"{origin}: not valid JSON: more follows the record, at column {end + 1}")
    return value


def _is_whole(line: str) -> bool:
    try:
        _line(line, "")
    except InputError:
        return False
    return True


def _decode(text: str, start: int, origin: str, file: str | None = None) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        where = f"{file}:{error.lineno}" if file else origin
        problem = error.msg.removesuffix(" at")
        raise InputError(f"{where}: not valid JSON: {problem} at column {error.colno}") from None
    except ValueError:
        raise InputError(f"{origin}: a number has too many digits") from None
    except RecursionError:
        limits.check_nesting(math.inf, origin, "JSON")
    if text.count("[", start, end) + text.count("{", start, end) > limits.NESTING:
        limits.check_nesting(_depth(value), origin, "JSON")
    if _HALF_ESCAPE.search(text, start, end):
        # Half an emoji, as in a tweet that was cut short, is no character and cannot be written.
        whole = re.sub("[\ud800-\udfff]", "\ufffd", dumps(value))
        value = json.loads(whole)
    return value, end


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        depth += 1
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    return depth


def is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def is_chat(name: str, value: Any) -> bool:
    """Whether a field holds the turns of one conversation."""
    if not is_records(value):
        return False
    spoken = name in TURNS and columns.pick(value[0], SPEAKER) is not None
    return spoken or {"role", "content"} <= value[0].keys()


def _unwrapped(value: Any) -> Any:
    """Finds the list of records in such as `{"count": 2, "tickets": [...]}`."""
    if not isinstance(value, dict) or any(itertools.starmap(is_chat, value.items())):
        return value
    lists = {name: item for name, item in value.items() if isinstance(item, list)}
    name = columns.pick(value, (*columns.TEXT, *columns.TOKENS))
    if name is not None and name not in _WRAPPERS:
        texts = lists.get(name, [])  # The tokens of one record, or a column of utterances.
        if is_records(texts) and columns.key(name) not in columns.TOKENS:
            return texts
        if 2 * sum(" " in str(text) for text in texts) <= len(texts):
            return value
        table = {key: column for key, column in lists.items() if len(column) == len(texts)}
        return [dict(zip(table, row)) for row in zip(*table.values())]
    found = [item for key, item in lists.items() if key in _WRAPPERS]
    if not found and not isinstance(value.get("data"), dict | str):
        found = list(filter(is_records, lists.values()))
    return found[0] if len(found) == 1 else value
