"""The slots that the user already knows, from YAML, a JSON Schema or a mapping of either shape."""

import difflib
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from slot_induction.schema.matching import Matcher
from slot_induction.text import Phrase
from slotmix import formats, storage, value_types
from slotmix.errors import InputError

Given = storage.PathLike | Mapping[str, Any]

_FIELDS = ("description", "examples", "values", "pattern", "type")
# What APIs put around a JSON Schema, in a tool or a format of response. The outermost come first.
_WRAPPERS = ("function", "json_schema", "parameters", "input_schema", "inputSchema", "schema")
_DEEPEST = 8  # References within references.


class KnownSlot(NamedTuple):
    """A slot of the user's schema. Only its name is needed.

    Attributes:
      values, pattern: a closed list and a regular expression. The slot takes nothing else.
      type: a word such as date or integer; in a JSON Schema, the `format` or else the `type`.
      nearest, prefixes, suffixes: not given but found, by `described` and `rules`.
    """

    name: str
    description: str = ""
    examples: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    pattern: str = ""
    type: str = ""
    nearest: str = ""
    prefixes: tuple[Phrase, ...] = ()
    suffixes: tuple[Phrase, ...] = ()

    @classmethod
    def restored(cls, stored: Any) -> "KnownSlot":
        """From JSON, which has lists for tuples."""

        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        return cls(*frozen(stored))


def read(given: Given, seeds: bool = False) -> tuple[KnownSlot, ...]:
    """Reads a schema. That of `seeds` has only examples, so there a lone text is one."""
    where = "seeds" if seeds else "schema"
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        where, given = str(given), _load(str(given))
    match given:
        case [Mapping() as tool] if {*tool} & {*_WRAPPERS}:  # Tools come in a list.
            given = tool
    if not given or not isinstance(given, Mapping):
        line = "city: [paris, new york]" if seeds else "city: Where the guest wants to go"
        raise InputError(f"{where}: expected a line for each slot, such as `{line}`")
    entries = [(k, {"examples": v}) for k, v in given.items()] if seeds else _entries(given)
    slots: dict[str, KnownSlot] = {}
    for name, fields in entries:
        try:
            slot = _slot(name, fields)
            if slots.setdefault(slot.name, slot) is not slot:
                raise InputError("is given twice; keep one")
            if seeds and fields["examples"] is None:
                raise InputError("needs a list of values")
        except InputError as error:
            raise InputError(f"{where}: the slot {name!r:.60}: {error}") from None
    if not slots:
        raise InputError(f"{where}: has no slots; list them under `properties`")
    return tuple(slots.values())


def tag_name(name: str) -> str:
    """A name fit for a BIO tag."""
    return unicodedata.normalize("NFC", "_".join(name.split()))


class _Loader(yaml.BaseLoader):
    """Leaves `no`, `7:30` and `007` as text, and loses no repeated key. Only a field is null."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for number, (key, _) in enumerate(node.value):
            if key.value in keys[:number]:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} comes twice", key.start_mark)
        nulls = [k.value for k, v in node.value if v.value in ("null", "~") and not v.style]
        return super().construct_mapping(node, deep) | dict.fromkeys(nulls)


def _load(path: str) -> Any:
    try:
        return yaml.load("\n".join(formats.read_lines(path)).expandtabs(2), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = " ".join(str(getattr(error, "problem", error)).split())
        raise InputError(
            f"{path}{f':{mark.line + 1}' if mark else ''}: not YAML or JSON ({problem}); put "
            "single quotes around a pattern, and around text that has punctuation"
        ) from None


def _entries(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each slot's name and fields."""
    for wrapper in _WRAPPERS:
        inner = given.get(wrapper)
        if isinstance(inner, Mapping) and {"properties", *_WRAPPERS} & set(inner):
            given = inner
    properties = _flattened(given, given).get("properties")
    properties = properties if isinstance(properties, Mapping) else {}
    if given.get("type") == "object" or any(isinstance(v, Mapping) for v in properties.values()):
        for name, body in properties.items():
            yield name, _of_json_schema(_flattened(body, given))
        return
    if isinstance(inner := given.get("slots"), Mapping) and not {*inner} & {*_FIELDS, "enum"}:
        given = inner if len(given) == 1 else given
    for name, body in given.items():
        short = "description" if body is None or isinstance(body, str) else "examples"
        yield name, body if isinstance(body, Mapping) else {short: body}


def _flattened(body: Any, root: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """A property's keywords, with those of what it refers to, of its items and of its choices."""
    if not isinstance(body, Mapping) or depth > _DEEPEST or body.get("type") == "null":
        return {}
    target: Any = root if "$ref" in body else None
    for step in str(body.get("$ref")).split("/")[1:]:
        target = target.get(step) if isinstance(target, Mapping) else None
    choices = [c for key in ("anyOf", "oneOf", "allOf") for c in _listed(body.get(key))]
    parts = [_flattened(part, root, depth + 1) for part in (target, body.get("items"), *choices)]
    own = {k: v for k, v in body.items() if v is not None and (k, v) != ("type", "array")}
    listed = [
        v for part in (*parts, own) for key in ("enum", "const") for v in _listed(part.get(key))
    ]
    merged = {k: v for part in (*parts, own) for k, v in part.items()}
    # Beside a choice that takes any value, a list only gives examples.
    if listed and "allOf" not in body and any(p.get("type") and not p["enum"] for p in parts[2:]):
        merged["examples"], listed = [*_listed(merged.get("examples")), *listed], []
    return merged | {"enum": listed, "const": None}


def _of_json_schema(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Beside a `format`, a pattern is taken to describe the normal form and not the text."""
    types = [kind for kind in _listed(keywords.get("type")) if kind != "null"]
    if inner := keywords.get("properties"):  # `curate` writes an amount as an object.
        types = ["amount" if set(inner) == {"amount", "currency"} else "object"]
    return {
        "description": keywords.get("description") or keywords.get("title"),
        "examples": [v for own in _listed(keywords.get("examples")) for v in _listed(own)],
        "values": [value for value in keywords.get("enum", ()) if value not in (None, "null")],
        "pattern": None if "format" in keywords else keywords.get("pattern"),
        "type": keywords.get("format") or next(iter(types), None),
    }


def _slot(name: Any, given: Mapping[str, Any]) -> KnownSlot:
    fields: dict[str, Any] = {}
    for key, value in given.items():
        key = "values" if key == "enum" else key
        if key not in _FIELDS:
            close = difflib.get_close_matches(str(key), _FIELDS, 1) or _FIELDS
            raise InputError(f"has no field {key!r:.40}; write {' or '.join(close)}")
        if key in ("examples", "values"):
            texts = (_text(item, f"each of its {key}") for item in _listed(value))
            fields[key] = tuple(dict.fromkeys(filter(None, texts)))
        elif value is not None:
            fields[key] = _text(value, f"its {key}")
    slot = KnownSlot(tag_name(_text(name, "its name")), **fields)
    if not slot.name or not slot.name.isprintable():
        raise InputError("needs a name, with no control character")
    if slot.type == "object":
        raise InputError("is an object; give its properties as slots of their own")
    close = difflib.get_close_matches(slot.type.lower(), value_types.TYPES, 1, cutoff=0.75)
    if close and not value_types.named(slot.type):
        raise InputError(f"has no type {slot.type!r:.40}; write {close[0]}")
    Matcher(pattern=slot.pattern)
    return slot


def _listed(value: Any) -> list[Any]:
    several = isinstance(value, list | tuple | set | frozenset)
    return list(value) if several else [] if value is None else [value]


def _text(value: Any, what: str) -> str:
    if type(value) not in (str, int, float):
        raise InputError(f"{what} must be text; put single quotes around it")
    # YAML reads JSON's escapes of an emoji as two halves.
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
