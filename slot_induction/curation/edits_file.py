"""The user's YAML file of edits: starting it, and reading it with a line for each mistake."""

import difflib
import textwrap
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from slot_induction.curation import sharing
from slot_induction.curation.edits import Edits, Move, Spelling, fingerprint, key_of
from slot_induction.model import SlotModel
from slot_induction.text import Phrase
from slotmix import formats, storage
from slotmix.errors import InputError
from slotmix.runtime import overwriting

if TYPE_CHECKING:  # It brings in matplotlib, which `predict` does without.
    from slot_induction.result import Induction

GivenEdits = storage.PathLike | Mapping[str, Any]

FILE_NAME = "edits.yml"
MAX_CHARACTERS = 1_000_000
_SECTIONS = ("induction", "slots", "move", "synonyms", "closed", "descriptions")
_DROP, _OTHERS = "drop", "others"
_SHOWN_VALUES, _SHOWN_WIDTH = 20, 96

_SAVED = "# A copy of the edits that this folder was written under.\n"
_STARTER = """\
# Your edits to the induced slots. slotmix reads this file and never writes to it again.

# The induction that these edits are for.
induction: {fingerprint}

# To rename a slot, change the name on the right. To merge slots, give them one name.
# To drop a slot, write `drop`. `others: drop` drops every slot that is not listed.
slots:
{slots}
# From a slot, to a slot (which may be new) or to `drop`, these values.
move:
#  date:
#    time: [noon, 7 pm]
#    drop: [instead]

# In a slot, under a canonical value, its other spellings.
synonyms:
#  area:
#    centre: [center, city centre]

# A closed slot is exported as an enum. Unless you say, its counts decide.
closed:
#  day: yes
#  city: no
#  price: [cheap, moderate, expensive]  # These and their synonyms; any other value is dropped.

# For the JSON Schema, where a language model will read them.
descriptions:
#  origin: The city that the trip starts from.
"""


def start_edits(induction: "Induction", path: storage.PathLike) -> bool:
    """Writes a file that lists the slots and changes nothing yet. False if `path` is taken."""
    path, entries = Path(path).expanduser(), []
    if path.exists():
        return False
    screen = sharing.Screen(induction.tagged)
    for slot in induction.slots:
        values = [text for text, _ in slot.values[:_SHOWN_VALUES] if screen.passes(slot.name, text)]
        shown = f"{slot.frequency:,} times: " + (", ".join(values) or "private values")
        shown = "".join(character if character.isprintable() else " " for character in shown)
        comment = textwrap.shorten(shown, _SHOWN_WIDTH, placeholder=" ...")
        entry = yaml.safe_dump({slot.name: slot.name}, allow_unicode=True, width=1 << 30)
        entries += [f"  {line}\n" for line in (f"# {comment}", *entry.splitlines())]
    text = _STARTER.format(fingerprint=fingerprint(induction.model), slots="".join(entries))
    storage.write_text(path, text)
    overwriting.reserve(path)
    return True


def for_saving(source: str) -> str:
    """Edits to keep beside their model. Their comments, which may quote the text, are left out."""
    root = yaml.compose(source, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        return _SAVED
    root.value = [(name, body) for name, body in root.value if name.value != "induction"]
    return _SAVED + yaml.serialize(root, allow_unicode=True)


def read(given: GivenEdits, model: SlotModel) -> Edits:
    """Checks a file of edits, or a mapping of the same shape, against a model."""
    if not isinstance(given, Mapping):
        return parse("\n".join(formats.read_lines(given)), model, str(given))
    try:
        return parse(yaml.safe_dump(dict(given), allow_unicode=True, sort_keys=False), model)
    except yaml.representer.RepresenterError as error:
        raise InputError(f"edits: {error.args[-1]!r:.60} is not text, a list or a dict") from None


def parse(source: str, model: SlotModel, path: str | None = None) -> Edits:
    """Reads YAML as nodes, which know their lines and leave `no`, `7:30` and `007` as text."""
    if len(source) > MAX_CHARACTERS:
        raise InputError(f"{path or 'edits'}: over {MAX_CHARACTERS:,} characters, the limit")
    try:
        root = yaml.compose(source, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        # An open quote or bracket is noticed only lines later.
        unclosed = "flow" in (error.context or "") or "scanning" in (error.context or "")
        mark: Any = unclosed and error.context_mark or error.problem_mark
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(
            f"{path}:{mark.line + 1}: not valid YAML ({problem}); indent with spaces, and put "
            "quotes around text that has punctuation"
        ) from None
    except yaml.reader.ReaderError as error:
        line = source.count("\n", 0, error.position) + 1
        raise InputError(f"{path}:{line}: has a control character; remove it") from None
    except RecursionError:
        raise InputError(f"{path}: nested far deeper than edits are") from None
    return _Reader(path, model).edits(root, source)


class _Reader:
    """Reads the sections in the order in which they apply, so that each knows the slots so far."""

    def __init__(self, path: str | None, model: SlotModel) -> None:
        self.path, self.model = path, model
        self.names: dict[str, str | None] = {name: name for name in model.names.values()}
        self.moves: dict[tuple[str, Phrase], Move] = {}
        self.spellings: dict[str, dict[Phrase, Spelling]] = {}
        self.limited: set[str] = set()

    def edits(self, root: yaml.Node | None, source: str) -> Edits:
        pairs = self.pairs(root, "slots: ...")
        sections = {self.choice(name, _SECTIONS, "section"): body for name, body in pairs}
        if "induction" in sections:
            self.check_induction(sections["induction"])
        listed = self.pairs(sections.get("slots"), "induced_name: new_name")
        given = {self.choice(k, {*self.names, _OTHERS}, "induced slot"): v for k, v in listed}
        others = None if _OTHERS in self.names else given.get(_OTHERS)
        for name in self.names:
            if new := given.get(name, others):
                self.names[name] = name if new.value == name else self.target(new)
        for slot, targets in self.pairs(sections.get("move"), "from_slot: {to_slot: [values]}"):
            self.add_moves(slot, targets)
        for name, groups in self.by_slot(sections.get("synonyms"), "{value: [spellings]}"):
            for value, others in self.pairs(groups, "value: [spellings]"):
                for spelling in (value, *self.items(others)):
                    self.add_spelling(name, spelling, self.text(value))
        closed = {k: self.is_closed(k, v) for k, v in self.by_slot(sections.get("closed"), "yes")}
        described = {k: self.text(v) for k, v in self.by_slot(sections.get("descriptions"), "text")}
        limited = frozenset(self.limited)
        return Edits(self.names, self.moves, self.spellings, limited, closed, described, source)

    def check_induction(self, node: yaml.Node) -> None:
        if self.text(node) != (current := fingerprint(self.model)):
            raise self.mistake(
                node,
                "these edits were made for another induction, where a name may mean other values; "
                "move the file away to start afresh, or check it against report.html and write "
                f"`induction: {current}`",
            )

    def add_moves(self, slot: yaml.Node, targets: yaml.Node) -> None:
        name = self.choice(slot, {*self.names, *filter(None, self.names.values())}, "slot")
        sources = [old for old, new in self.names.items() if new == name] or [name]
        for target, values in self.pairs(targets, "to_slot: [values]"):
            to = self.target(target)
            if not (listed := self.items(values)):
                raise self.mistake(target, "expected a slot and the values to move into it")
            for node in listed:
                move = Move(self.text(node), self.new_name(to), self.origin(node))
                for source in sources:
                    first = self.moves.setdefault((source, key_of(move.value)), move)
                    if first.to != move.to:
                        problem = f"{move.value!r:.60} already goes to {first.to or _DROP}"
                        raise self.mistake(node, f"{problem}; keep one")

    def add_spelling(self, slot: str, node: yaml.Node, value: str) -> None:
        text, known = self.text(node), self.spellings.setdefault(slot, {})
        first = known.setdefault(key_of(text), Spelling(text, value))
        if first.value != value:
            raise self.mistake(node, f"{text!r:.60} is already under {first.value!r:.60}; keep one")

    def is_closed(self, slot: str, node: yaml.Node) -> bool:
        if node.tag.endswith(":bool"):
            return node.value.lower() in ("yes", "true", "on")
        if not isinstance(node, yaml.SequenceNode) or not node.value:
            raise self.mistake(node, "expected `yes`, `no` or a list of the slot's values")
        for item in node.value:
            if key_of(text := self.text(item)) not in self.spellings.get(slot, ()):
                self.add_spelling(slot, item, text)
        self.limited.add(slot)
        return True

    def by_slot(self, node: yaml.Node | None, shape: str) -> Iterator[tuple[str, yaml.Node]]:
        """A section's entries, by the new names of their slots."""
        kept = set(filter(None, [*self.names.values(), *(m.to for m in self.moves.values())]))
        known, seen = {*kept, *self.names}, set()
        for slot, body in self.pairs(node, f"slot: {shape}"):
            name = self.choice(slot, known, "slot")
            if not (new := name if name in kept else self.names[name]):
                raise self.mistake(slot, f"{name} is dropped; keep it, or remove this entry")
            if new in seen:
                raise self.mistake(slot, f"{new} already has an entry here; join the two")
            seen.add(new)
            yield new, body

    def new_name(self, name: str | None) -> str | None:
        """A slot's new name, given either of its names."""
        return name if not name or name in self.names.values() else self.names.get(name) or name

    def target(self, node: yaml.Node) -> str | None:
        if node.tag.endswith(":null") or node.value in ("false", "False"):
            raise self.mistake(node, f"give a name, or `{_DROP}`")
        name = self.name(node)
        if any(unicodedata.category(character) == "Cc" for character in name):
            raise self.mistake(node, f"the name {name!r:.60} has a control character; remove it")
        return None if name.lower() == _DROP else name

    def choice(self, node: yaml.Node, known: Collection[str], kind: str) -> str:
        name = self.name(node)
        if node.value in known or name in known:
            return node.value if node.value in known else name
        close = difflib.get_close_matches(name[:100], known, 1)
        hint = (
            f"did you mean {close[0]}?" if close else f"there are {', '.join(sorted(known)):.200}"
        )
        raise self.mistake(node, f"no {kind} {name!r:.60}; {hint}")

    def name(self, node: yaml.Node) -> str:
        """A name fit for a BIO tag."""
        return unicodedata.normalize("NFC", self.text(node).replace(" ", "_"))

    def text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
            raise self.mistake(node, "expected text; put quotes around any that has punctuation")
        if any("\ud800" <= character <= "\udfff" for character in node.value):
            raise self.mistake(node, "type this character itself, and not its \\u escapes")
        return " ".join(node.value.split())

    def items(self, node: yaml.Node) -> list[yaml.Node]:
        if isinstance(node, yaml.SequenceNode):
            return node.value
        if not isinstance(node, yaml.ScalarNode) or ("," in node.value and not node.style):
            raise self.mistake(node, "expected a list, as in `[one, two]`")
        return [node] if node.value else []

    def pairs(self, node: yaml.Node | None, shape: str) -> list[tuple[yaml.Node, yaml.Node]]:
        if node is None or node.tag.endswith(":null"):
            return []
        if not isinstance(node, yaml.MappingNode):
            raise self.mistake(node, f"expected entries such as `{shape}`")
        seen = set()
        for key, _ in node.value:  # A YAML loader would keep the last and say nothing.
            if (name := self.name(key)) in seen:
                raise self.mistake(key, f"{key.value!r:.60} is given twice; keep one")
            seen.add(name)
        return node.value

    def origin(self, node: yaml.Node) -> str:
        return f"{self.path}:{node.start_mark.line + 1}" if self.path else "edits"

    def mistake(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self.origin(node)}: {problem}")
