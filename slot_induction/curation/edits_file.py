"""Reads the user's YAML file of edits, with a line for each mistake."""

import difflib
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import yaml

from slot_induction.curation.edits import Edits, Model, Move, Search, Spelling, fingerprint
from slot_induction.model import SlotModel
from slot_induction.schema.known import tag_name
from slot_induction.schema.matching import Matcher, key_of
from slot_induction.text import Phrase
from slotmix import formats, storage, value_types
from slotmix.errors import InputError

GivenEdits = storage.PathLike | Mapping[str, Any]

FILE_NAME = "edits.yml"
MAX_CHARACTERS = 1_000_000
DROP, _OTHERS = "drop", "others"
_SECTIONS = "induction slots move lists patterns synonyms closed types descriptions"
_SAVED = "# A copy of the edits that this folder was written under.\n"


def for_saving(source: str) -> str:
    """Edits to keep beside their model. Their comments, which may quote the text, are left out."""
    root = yaml.compose(source, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        return _SAVED
    root.value = [(name, body) for name, body in root.value if name.value != "induction"]
    return _SAVED + yaml.serialize(root, allow_unicode=True)


def read(given: GivenEdits, model: Model) -> Edits:
    """Checks a file of edits, or a mapping of the same shape, against a model."""
    if not isinstance(given, Mapping):
        return parse("\n".join(formats.read_lines(given)), model, str(given))
    try:
        return parse(yaml.safe_dump(dict(given), allow_unicode=True, sort_keys=False), model)
    except yaml.representer.RepresenterError as error:
        raise InputError(f"edits: {error.args[-1]!r:.60} is not text, a list or a dict") from None


def parse(source: str, model: Model, path: str | None = None) -> Edits:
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
            "single quotes around a pattern, and around text that has punctuation"
        ) from None
    except yaml.reader.ReaderError as error:
        line = source.count("\n", 0, error.position) + 1
        raise InputError(f"{path}:{line}: has a control character; remove it") from None
    except RecursionError:
        raise InputError(f"{path}: nested far deeper than edits are") from None
    return _Reader(path, model).edits(root, source)


class _Reader:
    """Reads the sections in the order in which they apply, so that each knows the slots so far."""

    def __init__(self, path: str | None, model: Model) -> None:
        self.path, self.model = path, model
        self.names: dict[str, str | None] = {name: name for name in model.labels}
        self.moves: dict[tuple[str, Phrase], Move] = {}
        self.spellings: dict[str, dict[Phrase, Spelling]] = {}
        self.limited: set[str] = set()
        self.made: set[str] = set()  # By lists and patterns.

    def edits(self, root: yaml.Node | None, source: str) -> Edits:
        pairs = self.pairs(root, "slots: ...")
        sections = {self.choice(name, _SECTIONS.split(), "section"): body for name, body in pairs}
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
        lists = list(self.by_slot(sections.get("lists"), "[values]", may_be_new=True))
        patterns = list(self.by_slot(sections.get("patterns"), "'pattern'", may_be_new=True))
        for name, groups in self.by_slot(sections.get("synonyms"), "{value: [spellings]}"):
            for value, others in self.pairs(groups, "value: [spellings]"):
                for spelling in (value, *self.items(others)):
                    self.add_spelling(name, spelling, self.text(value))
        closed = {k: self.is_closed(k, v) for k, v in self.by_slot(sections.get("closed"), "yes")}
        types = {
            name: self.choice(node, value_types.TYPES, "type")
            for name, node in self.by_slot(sections.get("types"), "date")
        }
        described = {k: self.text(v) for k, v in self.by_slot(sections.get("descriptions"), "text")}
        for slot in getattr(self.model, "schema", ()):
            if (new := self.names.get(slot.name)) and slot.description:
                described.setdefault(new, slot.description)
            if new and slot.values and new not in {*closed, *types}:
                closed[new] = True
                own = self.spellings.setdefault(new, {})
                own |= {key_of(v): own.get(key_of(v), Spelling(v, v)) for v in slot.values}
            if new and new not in closed and (kind := value_types.named(slot.type)):
                types.setdefault(new, kind)
        searches = [self.listed(*entry) for entry in lists] + [self.pattern(*e) for e in patterns]
        said = self.spellings, frozenset(self.limited), closed, types, described
        return Edits(self.names, self.moves, searches, *said, source)

    def check_induction(self, node: yaml.Node) -> None:
        if not isinstance(self.model, SlotModel):
            raise self.mistake(node, "these edits are for induced slots, not for a tagger")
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
                        problem = f"{move.value!r:.60} already goes to {first.to or DROP}"
                        raise self.mistake(node, f"{problem}; keep one")

    def listed(self, slot: str, node: yaml.Node) -> Search:
        """A listed value is found under all its spellings, and joins its slot's closed list."""
        if not (values := [self.text(item) for item in self.items(node)]):
            raise self.mistake(node, "expected a list, as in `[one, two]`")
        own = self.spellings.get(slot, {})
        if slot in self.limited:
            own |= {
                key_of(value): own.get(key_of(value), Spelling(value, value)) for value in values
            }
        meant = {own[key].value for key in map(key_of, values) if key in own}
        spellings = [text for text, value in own.values() if value in meant]
        return Search(slot, values, "", Matcher([*values, *spellings]), self.origin(node))

    def pattern(self, slot: str, node: yaml.Node) -> Search:
        if slot in self.limited:
            raise self.mistake(node, f"{slot} takes only its `closed` list; give it no pattern")
        if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
            raise self.mistake(node, "expected a pattern; put single quotes around it")
        if "\b" in (pattern := node.value.strip()):
            raise self.mistake(node, "in double quotes \\b is a backspace; use single quotes")
        try:
            matcher = Matcher(pattern=pattern)
            # A slow pattern should stop `curate`, and not some message months later.
            for run in sorted({*filter(str.isalnum, pattern), *"aA1", "a ", "1 "}):
                matcher.fits(run * 60 + "\0")
        except InputError as error:
            raise self.mistake(node, str(error)) from None
        return Search(slot, (), pattern, matcher, self.origin(node))

    def add_spelling(self, slot: str, node: yaml.Node, value: str) -> None:
        text, own = self.text(node), self.spellings.setdefault(slot, {})
        first = own.setdefault(key_of(text), Spelling(text, value))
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

    def by_slot(
        self, node: yaml.Node | None, shape: str, may_be_new: bool = False
    ) -> Iterator[tuple[str, yaml.Node]]:
        """A section's entries, by the new names of their slots."""
        moved = (move.to for move in self.moves.values())
        kept, seen = set(filter(None, [*self.names.values(), *moved, *self.made])), set()
        for slot, body in self.pairs(node, f"slot: {shape}"):
            if may_be_new and (made := self.target(slot)) and made not in self.names:
                self.made.add(made)
                kept.add(made)
            name = self.choice(slot, {*kept, *self.names}, "slot")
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
            raise self.mistake(node, f"give a name, or `{DROP}`")
        name = self.name(node)
        if any(unicodedata.category(character) == "Cc" for character in name):
            raise self.mistake(node, f"the name {name!r:.60} has a control character; remove it")
        return None if name.lower() == DROP else name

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
        return tag_name(self.text(node))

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
