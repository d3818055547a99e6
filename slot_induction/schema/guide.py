"""All that the user brings to an induction: a schema, seeds, and an earlier model."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from slot_induction import text
from slot_induction.corpus import CONTACTS, Corpus
from slot_induction.features.outside import Reader
from slot_induction.schema import described, known, marks, naming, rules
from slot_induction.schema import earlier as earlier_lib
from slot_induction.schema import seeds as seeds_lib
from slot_induction.schema.earlier import Earlier
from slot_induction.schema.known import KnownSlot
from slot_induction.schema.marks import Marks
from slot_induction.schema.matching import Matcher
from slot_induction.schema.seeds import Seeds
from slot_induction.settings import ENCODER, SlotSettings
from slot_induction.text import Phrase, Runs
from slotmix import storage
from slotmix.conversations import Turn
from slotmix.errors import InputError, note
from slotmix.prior.descriptions import spelled
from slotmix.sentence import Sentence

SEED = 3.0  # Nats for a seed, a match, or a value of the slot's own type.
LEANING = (
    0.3  # With no prior, nats for a value in the cluster of some seeds, and against any other.
)


class Mentions(NamedTuple):
    """The values of a sample of turns; and of each, its turn with its start and end there."""

    corpus: Corpus
    values: Runs
    places: list[tuple[Turn, int, int]]
    said: list[Phrase]

    @classmethod
    def of(cls, corpus: Corpus, values: Runs, sample: Sequence[Turn]) -> Self:
        places = [(sample[n], start, end) for n, start, end in text.located(corpus.ids, values)]
        return cls(corpus, values, places, [text.phrase(t.units.words[a:b]) for t, a, b in places])


@dataclasses.dataclass(frozen=True)
class Guide:
    """What is known beforehand, and what follows from it at each stage.

    Attributes:
      slots: of the schema, of the seeds and of marked spans.
      only: whether no other slot is to be tagged, as with a schema.
    """

    slots: tuple[KnownSlot, ...]
    seeds: Seeds
    earlier: Earlier | None
    only: bool

    @classmethod
    def of(
        cls,
        schema: known.Given | None,
        seeds: known.Given | None,
        marked: Sequence[Sentence],
        init: storage.PathLike | None,
    ) -> Self:
        slots = {slot.name: slot for slot in (() if schema is None else known.read(schema))}
        labels = (known.tag_name(s.label) for sentence in marked for s in sentence.spans or ())
        for more in [*(known.read(seeds, seeds=True) if seeds else ()), *map(KnownSlot, labels)]:
            slot = slots.get(more.name, KnownSlot(more.name))
            slots[more.name] = slot._replace(examples=slot.examples + more.examples)
        earlier = Earlier.load(init) if init else None
        only = schema is not None or bool(earlier and earlier.model.only_known)
        return cls(tuple(slots.values()), Seeds.of(slots.values(), marked), earlier, only)

    @property
    def names(self) -> list[str]:
        inherited = self.earlier.names if self.earlier else []
        return list(dict.fromkeys([*(slot.name for slot in self.slots), *inherited]))

    def completed(self, settings: SlotSettings) -> SlotSettings:
        """With no encoder, an earlier model brings its own, and a description needs the prior's."""
        if not settings.encoder and self.earlier and (reader := self.earlier.model.encoder):
            return settings.replace(encoder=reader.name, encoder_layer=reader.layer)
        if not settings.encoder and self._needs_prior:
            note(f"reading the schema's names and descriptions with {ENCODER}")
            return settings.replace(encoder=ENCODER)
        return settings

    def read_by(self, reader: Reader | None, seeded: Runs) -> Self:
        """With each slot's nearest name. Refuses what could only give empty slots."""
        if self._needs_prior and not (reader and reader.prior):
            raise InputError(
                f"the slot {self._needs_prior[0]} has no examples, list or pattern, and only the "
                f"prior reads descriptions; add some, or give --encoder={ENCODER}"
            )
        if self.slots and not self.only and not len(seeded.starts):
            raise InputError(
                "no seed value occurs in the utterances; give values as they are written"
            )
        if not (self.slots and reader and reader.prior):
            return self
        found = zip(self.slots, described.nearest(reader.loaded, self.slots))
        return dataclasses.replace(self, slots=tuple(s._replace(nearest=n) for s, n in found))

    @property
    def _needs_prior(self) -> list[str]:
        seeded = set(self.earlier.names if self.earlier else ()).union(
            *self.seeds.names_of.values()
        )
        return [s.name for s in self.slots if self.only and s.name not in seeded and not s.pattern]

    def marks(
        self, found: Mentions, reader: Reader | None, clusters: np.ndarray, inputs: np.ndarray
    ) -> Marks:
        """What an earlier model tagged stands, whatever a schema says."""
        names = self.names
        fit = np.zeros((len(clusters), len(names)), np.float32)
        settled = np.zeros(len(clusters), bool)
        if self.slots:
            fit[:, : len(self.slots)] = self._fit(found, reader, clusters)
        if self.earlier:
            labels = self.earlier.labels(found.places)
            inherited = self.earlier.fit(labels, clusters, inputs)
            fit[:, list(map(names.index, self.earlier.names))] += inherited
            settled = labels != earlier_lib.UNSEEN
        return Marks(names, fit, settled)

    def _fit(self, found: Mentions, reader: Reader | None, clusters: np.ndarray) -> np.ndarray:
        """A contact goes only to a slot for its kind, however like an order number a phone is."""
        corpus, values, places, said = found
        worded = [(text.phrase(turn.units.words), start, end) for turn, start, end in places]
        seeded = self.seeds.among(worded, [slot.name for slot in self.slots])
        fit = np.zeros(seeded.shape, np.float32)
        kinds, spellings = corpus.kinds[values.starts], [t.units.text(a, b) for t, a, b in places]
        for number, slot in enumerate(self.slots):
            if limited := bool(slot.values or slot.pattern):
                seeded[:, number] = list(map(Matcher(slot.values, slot.pattern).fits, spellings))
            fit[(limited | np.isin(kinds, CONTACTS)) & ~seeded[:, number], number] = marks.REFUSED
            fit[np.isin(kinds, _kinds_of(slot)), number] = SEED
        if reader and reader.prior:
            signs = described.signs(reader.loaded, self.slots, corpus, values, said, seeded)
            fit += described.fit(signs)
        else:
            fit += np.where(seeds_lib.adopted(seeded, clusters), LEANING, -LEANING)
        return fit + SEED * seeded

    def given(self, chosen: np.ndarray, known: Marks, count: int) -> dict[int, str]:
        """The names that are not the prior's to choose. Slot `count + c` has contact kind c."""
        typed = {kind: slot.name for slot in reversed(self.slots) for kind in _kinds_of(slot)}
        named = (self.earlier.contacts if self.earlier else {}) | typed
        contacts = {k: named.get(c, naming.of_kind(c)) for k, c in enumerate(CONTACTS, count)}
        return {slot: name for slot, name in (contacts | known.named(chosen)).items() if name}

    def passed_over(self, found: Mentions, chosen: np.ndarray) -> list[int]:
        """The slots that an earlier model had values of. Those with no name stay dropped."""
        if not self.earlier:
            return []
        is_new = earlier_lib.is_new(self.earlier.labels(found.places), chosen)
        return np.flatnonzero(~is_new).tolist()

    def pinned(self, phrases: Sequence[Phrase]) -> dict[Phrase, int]:
        """A list's values are left to the rules."""
        names, listed = self.names, {slot.name for slot in self.slots if slot.values}
        pinned = (self.earlier.pinned if self.earlier else {}) | self.seeds.pinned(phrases)
        return {seed: names.index(name) for seed, name in pinned.items() if name not in listed}

    def schema(self, tagged: Sequence[Sentence]) -> tuple[KnownSlot, ...]:
        """What the model keeps for its rules. Examples, which may be private, are left out."""
        slots = tuple(rules.with_affixes(self.slots, tagged)) if self.slots else ()
        every = [*(self.earlier.schema if self.earlier else ()), *slots]
        return tuple({slot.name: slot._replace(examples=()) for slot in every}.values())


def _kinds_of(slot: KnownSlot) -> list[str]:
    """The kinds of `slotmix.patterns` that a slot's type names, and the contacts that it is for."""
    others = {"uri": ["url"], "date-time": ["date", "time"], "idn-email": ["email"]}
    named = [kind for kind in CONTACTS if naming.of_kind(kind) in (slot.name, slot.nearest)]
    # The prior has no name for a link.
    linked = ["url"] * spelled(slot.name).endswith(("url", "link", "website"))
    return [kind for kind in (*others.get(slot.type, [slot.type]), *named, *linked) if kind]
