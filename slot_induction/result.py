"""The outcome of slot induction, and its files."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from slot_induction import report
from slot_induction.model import SlotModel
from slot_induction.text import Phrase, phrase
from slotmix import formats, storage
from slotmix.report import Reported
from slotmix.run import Row
from slotmix.sentence import Sentence, Utterance
from slotmix.spans import Span


class Slot(NamedTuple):
    """A slot, with its values as (text, count), the commonest first."""

    name: str
    score: float
    frequency: int
    coherence: float
    quality: float
    values: list[tuple[str, int]]

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"values": [{"text": t, "count": n} for t, n in self.values]}


def count_values(tagged: Iterable[Sentence]) -> dict[str, list[tuple[str, int]]]:
    """The values of each label. Spellings that differ only in case count as the commonest one."""
    spellings = collections.Counter((s.label, t.value(s)) for t in tagged for s in t.spans or ())
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    usual: dict[tuple[str, Phrase], str] = {}
    for (label, value), count in spellings.most_common():
        counts[label][usual.setdefault((label, phrase(value.split())), value)] += count
    return {label: values.most_common() for label, values in counts.items()}


@dataclasses.dataclass(frozen=True, repr=False)
class Induction(Reported):
    """Ranked slots, the utterances tagged with them, and the model that tags more.

    Attributes:
      slots: those kept, best first.
      tagged: the utterances in order, with the slots' values as spans.
      summary: the contents of result.json.
      places: where the report's map puts the leading slots and their values.
    """

    model: SlotModel
    slots: list[Slot]
    tagged: list[Sentence]
    summary: dict[str, Any]
    settings: dict[str, Any]
    history: dict[str, list[Row]]
    places: list[report.Place]

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]:
        """Tags new utterances."""
        return self.model.predict(utterances)

    def save(self, folder: storage.PathLike) -> None:
        """Writes the model, slots.json, tagged.conll, result.json and report.html."""
        folder = Path(folder)
        self.model.save(folder)
        records = to_records(self.tagged)
        rest = {
            f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.name != "model"
        }
        storage.write_arrays(folder / "induction.safetensors", {}, rest | {"tagged": records})
        storage.write_json(folder / "slots.json", {"slots": [s.as_json() for s in self.slots]})
        formats.write_sentences(folder / "tagged.conll", self.tagged)
        self.write_report(folder, self.summary)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        """The inverse of `save`. To tag text, `SlotModel.load` is enough, and quicker."""
        model = SlotModel.load(folder)
        saved = storage.read_arrays(Path(folder, "induction.safetensors"))[1]
        slots = [Slot._make([*head, list(map(tuple, values))]) for *head, values in saved["slots"]]
        tagged = from_records(saved["tagged"])
        places = list(map(report.Place._make, saved["places"]))
        return cls(
            model, slots, tagged, saved["summary"], saved["settings"], saved["history"], places
        )

    def html(self) -> str:
        return report.page(self)

    def __repr__(self) -> str:
        return (
            f"Induction({len(self.tagged)} utterances, slots={[slot.name for slot in self.slots]})"
        )


def to_records(tagged: Iterable[Sentence]) -> list[Sequence[Any]]:
    """Tagged sentences as JSON can hold them."""
    return [(s.text, s.offsets, s.spans, dict(s.meta)) for s in tagged]


def from_records(records: Iterable[Sequence[Any]]) -> list[Sentence]:
    """The inverse of `to_records`."""
    return [
        Sentence(text, tuple(map(tuple, offsets)), tuple(map(Span._make, spans)), meta)
        for text, offsets, spans, meta in records
    ]
