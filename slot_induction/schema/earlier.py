"""An earlier model under its edits, which a new one is to agree with; and what has changed."""

import collections
import dataclasses
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from slot_induction import linear_policy, result, text
from slot_induction.corpus import CONTACTS
from slot_induction.curation import curating, edits_file, sharing, starter
from slot_induction.curation.curated_model import CuratedModel
from slot_induction.model import SlotModel
from slot_induction.schema import marks, seeds
from slot_induction.schema.known import KnownSlot
from slot_induction.schema.matching import Phrases, key_of
from slot_induction.text import Phrase
from slotmix import conversations, storage
from slotmix.conversations import Turn
from slotmix.errors import InputError
from slotmix.sentence import Sentence

NEW = 5.0  # How many times commoner in the new text a group of values must be, to be new.
STEADY = 0.7  # Of the places where a value stands, from which it is favoured as a seed is.
MOVED = 3.5  # Standard errors, since a report tests some hundreds of shares.
UNTAGGED, UNSEEN = -1, -2


@dataclasses.dataclass(frozen=True)
class Earlier:
    """A model, the utterances stored with it as its edits tag them, and those by their turn."""

    curated: CuratedModel
    tagged: list[Sentence]
    by_turn: dict[Turn, Sentence]

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        curated, folder = CuratedModel.load(folder), Path(folder).expanduser()
        if any(folder.glob("curation.*")):
            tagged = curating.Curation.load(folder).tagged
        elif any(folder.glob("induction.*")):
            tagged = curated.edited(result.read_state(folder / result.STATE_FILE)[0])
        else:
            raise InputError(
                f"{folder}: has a model but not its utterances; give the workdir of "
                "`train --task=slots`, or the output of `curate`"
            )
        is_old = not getattr(curated.induced, "reads_units", True)
        if is_old and (quoting := sharing.Screen(tagged).private_names):
            raise InputError(
                f"{folder}: the new model would pass on names that quote private values; rename "
                f"or drop them in the workdir's edits.yml: {', '.join(quoting)}"
            )
        turns = conversations.turns(tagged, curated.speaker)
        own = [(turn, sentence) for turn, sentence in zip(turns, tagged) if turn]
        return cls(curated, [sentence for _, sentence in own], dict(own))

    @property
    def model(self) -> SlotModel:
        assert isinstance(self.curated.induced, SlotModel)
        return self.curated.induced

    @property
    def names(self) -> list[str]:
        labels = (span.label for sentence in self.tagged for span in sentence.spans or ())
        return list(dict.fromkeys([*self.curated.edits.slots, *labels]))

    @property
    def edits(self) -> str:
        """Without what the schema itself hands on, so that a new schema can change that."""
        edits, kept = self.curated.edits, {slot.name for slot in self.schema}
        lost = tuple(slot for slot in self.model.schema if edits.names[slot.name] not in kept)
        model = dataclasses.replace(self.model, schema=lost)
        return starter.carried_over(edits_file.parse(edits.source, model))

    @property
    def schema(self) -> list[KnownSlot]:
        """Under the new names. Slots that were merged lose their entries, which may conflict."""
        names = self.curated.edits.names
        sources = collections.Counter(filter(None, names.values()))
        renamed = (slot._replace(name=names[slot.name] or "") for slot in self.model.schema)
        return [slot for slot in renamed if sources[slot.name] == 1]

    @property
    def pinned(self) -> dict[Phrase, str]:
        return {seed: name for seed, k in self.model.pinned.items() if (name := self._name_of(k))}

    @property
    def steady(self) -> list[Phrase]:
        """The values that were tagged in most places where their words stand."""
        said = {turn: text.phrase(turn.units.words) for turn in self.by_turn}
        tagged = collections.Counter(
            said[turn][start:end]
            for turn, sentence in self.by_turn.items()
            for start, end, _ in seeds.in_units(sentence, turn.units)
        )
        seen = Phrases(tagged).count(said.values())
        return [value for value, count in tagged.items() if count > STEADY * seen[value]]

    @property
    def contacts(self) -> dict[str, str | None]:
        """What became of each kind of contact."""
        numbered = enumerate(CONTACTS, len(self.model.parameters.slots))
        return {kind: self._name_of(slot) for slot, kind in numbered if self.model.reads_units}

    def _name_of(self, slot: int) -> str | None:
        return self.curated.edits.names.get(self.model.names.get(slot, ""))

    def labels(self, places: Iterable[tuple[Turn, int, int]]) -> np.ndarray:
        """For each value, the number of the name that it had, UNTAGGED, or in new text UNSEEN."""
        numbers = {name: number for number, name in enumerate(self.names)}

        def label(turn: Turn, start: int, end: int) -> int:
            if turn not in self.by_turn:
                return UNSEEN
            spans = seeds.in_units(self.by_turn[turn], turn.units)
            return next((numbers[name] for a, b, name in spans if a < end and start < b), UNTAGGED)

        return np.array([label(*place) for place in places])

    def fit(self, labels: np.ndarray, clusters: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """`[values, names]`. An old value keeps its name, and a new one leans as old ones do."""
        count, old = len(self.names), labels != UNSEEN
        slots = np.where(labels >= 0, labels, count + clusters)
        if old.any():
            policy = linear_policy.imitating(inputs[old], slots[old], slots.max() + 1)
            leaning = ~old & ~is_new(labels, clusters)[clusters]
            slots[leaning] = linear_policy.choose(policy, inputs[leaning])
        signs = np.where(slots[:, None] == np.arange(count), 1, -1)
        return signs * np.where(old, -marks.REFUSED, 1)[:, None]

    def news(self, tagged: Sequence[Sentence], slots: Iterable[str]) -> dict[str, Any]:
        """Of the speaker's turns and all the slots found: new slots and values, and moved shares.

        A slot's share is of the turns, and a value's of its slot's mentions.
        """
        names, before, after = self.names, *map(result.count_values, (self.tagged, tagged))
        values, shares = {}, []
        for name in names:
            was, now = (_by_key(counted.get(name, ())) for counted in (before, after))
            if unseen := [(v, n) for v, n in after.get(name, ()) if key_of(v) not in was]:
                values[name] = unseen
            filled = (_filling(own, name) for own in (self.tagged, tagged))
            shares += _moved(name, None, *zip(filled, (len(self.tagged), len(tagged))))
            for value, _ in before.get(name, ()) if now else ():
                counts = ((own[key_of(value)], own.total()) for own in (was, now))
                shares += _moved(name, value, *counts)
        return {"slots": [s for s in slots if s not in names], "values": values, "shares": shares}


def is_new(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group of values, whether the earlier text all but lacked it."""
    sides = (labels == UNSEEN).astype(int)
    counts = text.tally(sides, groups, (2, groups.max() + 1)).toarray()
    old, new = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    return new >= NEW * old


def _by_key(values: Iterable[tuple[str, int]]) -> collections.Counter[Phrase]:
    return collections.Counter(key_of(value) for value, count in values for _ in range(count))


def _filling(tagged: Iterable[Sentence], name: str) -> int:
    return sum(any(span.label == name for span in sentence.spans or ()) for sentence in tagged)


def _moved(slot: str, value: str | None, *counts: tuple[int, int]) -> list[dict[str, Any]]:
    """One row if two (hits, trials) differ by more than chance, by the two-proportion z-test."""
    (was, before), (now, after) = ((hits, max(trials, 1)) for hits, trials in counts)
    pooled = (was + now) / (before + after)
    error = math.sqrt(pooled * (1 - pooled) * (1 / before + 1 / after))
    row = {"slot": slot, "value": value, "before": was / before, "after": now / after}
    return [row] if abs(now / after - was / before) > MOVED * error else []
