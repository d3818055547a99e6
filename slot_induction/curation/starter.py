"""Starts a file of edits: a list of the slots, and what earlier edits hand on."""

import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from slot_induction import result
from slot_induction.curation import sharing
from slot_induction.curation.edits import Edits, Model, fingerprint
from slot_induction.curation.edits_file import DROP
from slotmix import storage
from slotmix.runtime import overwriting
from slotmix.sentence import Sentence

_SHOWN_VALUES, _SHOWN_WIDTH = 20, 96

_HEAD = "# Your edits to the slots. slotmix reads this file and never writes to it again.\n"
_INDUCTION = "# The induction that these edits are for.\ninduction: {}\n"
_SLOTS = """\
# To rename a slot, change the name on the right. To merge slots, give them one name.
# To drop a slot, write `drop`. `others: drop` drops every slot that is not listed.
slots:
"""
# The other sections: what each is for, and an example.
_SECTIONS = {
    "move": (
        "From a slot, to a slot (which may be new) or to `drop`, these values.",
        "date:\n  time: [noon, 7 pm]\n  drop: [instead]",
    ),
    "lists": (
        "Values to tag wherever the model misses them, in a slot that may be new.",
        "city: [Oslo, San Jose]",
    ),
    "patterns": (
        "The same for a regular expression, in single quotes.",
        r"order_id: 'ORD-\d{5}'",
    ),
    "synonyms": (
        "In a slot, under a canonical value, its other spellings.",
        "area:\n  centre: [center, city centre]",
    ),
    "closed": (
        "A closed slot is exported as an enum. Unless you say, its counts decide.",
        "day: yes\ncity: no\n"
        "price: [cheap, moderate, expensive]  # These and their synonyms; any other is dropped.",
    ),
    "types": (
        "Where a slot's type is wrong: date, time, number, amount, email, phone, list or text.",
        "time: time",
    ),
    "descriptions": (
        "For the JSON Schema, where a language model will read them.",
        "origin: The city that the trip starts from.",
    ),
}


def start_edits(
    source: result.Induction | Model,
    path: storage.PathLike,
    labelled: Sequence[Sentence] = (),
    earlier: Edits | None = None,
) -> bool:
    """Writes a file that lists the slots. Returns False, and writes nothing, if `path` is taken.

    Args:
      source: an induction, or a tagger.
      path: of the new file.
      labelled: sentences that show the values of a tagger's slots.
      earlier: the edits of the slots that a tagger started from.
    """
    if (path := Path(path).expanduser()).exists():
        return False
    if isinstance(source, result.Induction):
        head = [_HEAD, _INDUCTION.format(fingerprint(source.model))]
        slots = _listed([slot.name for slot in source.slots], source.model, source.tagged)
        handed_on = yaml.safe_load(source.edits) or {}
    else:
        head, slots = [_HEAD], _listed(source.labels, source, labelled)
        handed_on = _sections(earlier, source.labels) if earlier else {}
    parts = [*head, _SLOTS + "".join(slots)]
    for name, (purpose, example) in _SECTIONS.items():
        body = f"{name}:\n{textwrap.indent(example, '#  ')}\n"
        parts.append(f"# {purpose}\n{_dump({name: own}) if (own := handed_on.get(name)) else body}")
    storage.write_text(path, "\n".join(parts))
    overwriting.reserve(path)
    return True


def carried_over(edits: Edits) -> str:
    """The edits as YAML for a model whose slots already have their new names."""
    moves: dict[str, dict[str, list[str]]] = {}
    named = ((edits.names[old], move) for (old, _), move in edits.moves.items())
    for slot, (value, to, _) in dict.fromkeys(named):
        if slot:
            moves.setdefault(slot, {}).setdefault(to or DROP, []).append(value)
    slots = [*filter(None, edits.names.values()), *(to for own in moves.values() for to in own)]
    return _dump({k: v for k, v in ({"move": moves} | _sections(edits, slots)).items() if v})


def _sections(edits: Edits, slots: Collection[str]) -> dict[str, dict[str, Any]]:
    """The sections after `move`, for these slots and those that lists and patterns make."""
    synonyms: dict[str, dict[str, list[str]]] = {}
    for slot, spellings in edits.spellings.items():
        for text, value in spellings.values():
            synonyms.setdefault(slot, {}).setdefault(value, []).extend([text] * (text != value))
    lists = {slot: list(synonyms[slot]) for slot in edits.limited}
    for slot in edits.limited:
        synonyms[slot] = {value: others for value, others in synonyms[slot].items() if others}
    sections: dict[str, Mapping[str, Any]] = {
        "lists": {search.slot: search.values for search in edits.searches if search.values},
        "patterns": {search.slot: search.pattern for search in edits.searches if search.pattern},
        "synonyms": {slot: groups for slot, groups in synonyms.items() if groups},
        "closed": {**edits.closed, **lists},
        "types": edits.types,
        "descriptions": edits.descriptions,
    }
    known = {*slots, *(search.slot for search in edits.searches)}
    return {name: {k: v for k, v in own.items() if k in known} for name, own in sections.items()}


def _listed(names: Iterable[str], model: Model, tagged: Sequence[Sentence]) -> Iterator[str]:
    """Each slot's line, under a comment with its type and its commonest values."""
    screen, counted = sharing.Screen(tagged), result.count_values(tagged)
    for name in names:
        values, kind = counted.get(name, []), getattr(model, "types", {}).get(name, "text")
        texts = [text for text, _ in values[:_SHOWN_VALUES] if screen.passes(name, text)]
        shown = f"{kind}, {sum(count for _, count in values):,} times: " + (
            ", ".join(texts) or "private values" * bool(values)
        )
        shown = "".join(character if character.isprintable() else " " for character in shown)
        yield f"  # {textwrap.shorten(shown, _SHOWN_WIDTH, placeholder=' ...')}\n"
        yield from (f"  {line}\n" for line in _dump({name: name}).splitlines())


def _dump(sections: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(sections), allow_unicode=True, sort_keys=False, width=1 << 30)
