"""The outcome of slot induction, and its files."""

import collections
import dataclasses
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from slot_induction import report
from slot_induction.model import SlotModel
from slot_induction.ranking import Slot
from slot_induction.text import Phrase, phrase
from slotmix import conversations, formats, privacy, storage
from slotmix.reports.report import Reported
from slotmix.run import Row
from slotmix.sentence import Sentence, Utterance
from slotmix.spans import Span

STATE_FILE = "induction.json"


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
      edits: those that an earlier model hands on, as YAML.
      suggested: the slots that the text has and the schema lacks. They are not tagged.
      news: since the earlier model, if any: new `slots`, new `values` by slot, and moved `shares`.
    """

    model: SlotModel
    slots: list[Slot]
    tagged: list[Sentence]
    summary: dict[str, Any]
    settings: dict[str, Any]
    history: dict[str, list[Row]]
    places: list[report.Place]
    edits: str = ""
    suggested: list[Slot] = dataclasses.field(default_factory=list)
    news: dict[str, Any] = dataclasses.field(default_factory=dict)

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]:
        """Tags new utterances."""
        return self.model.predict(utterances)

    def save(self, folder: storage.PathLike, keep_columns: Collection[str] = ()) -> None:
        """Writes the model, slots.json, tagged.conll, tagged.jsonl, result.json and report.html.

        Of the utterances' fields, only those that jobs use are written, and `keep_columns`.
        """
        folder, tagged = Path(folder), to_save(self.tagged, self.model.speaker, keep_columns)
        self.model.save(folder)
        rest = {
            f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.name != "model"
        }
        write_state(folder / STATE_FILE, tagged, rest)
        storage.write_json(folder / "slots.json", {"slots": [s.as_json() for s in self.slots]})
        for name in ("tagged.conll", "tagged.jsonl"):
            formats.write_sentences(folder / name, tagged)
        self.write_report(folder, self.summary)
        if self.edits:
            from slot_induction.curation import edits_file, starter  # It imports this module.

            starter.start_edits(self, folder / edits_file.FILE_NAME)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        """The inverse of `save`. To tag text, `SlotModel.load` is enough, and quicker."""
        model = SlotModel.load(folder)
        tagged, saved = read_state(Path(folder, STATE_FILE))
        slots, suggested = (
            [Slot._make([*head, list(map(tuple, values))]) for *head, values in saved.get(key, ())]
            for key in ("slots", "suggested")
        )
        places = list(map(report.Place._make, saved["places"]))
        told = saved["summary"], saved["settings"], saved["history"], places
        return cls(
            model, slots, tagged, *told, saved.get("edits", ""), suggested, saved.get("news", {})
        )

    def html(self) -> str:
        shown = "summary", "settings", "places", "suggested", "news"
        facts = {field: getattr(self, field) for field in shown}
        return report.page(self.slots, self.tagged, self.history, **facts)

    def __repr__(self) -> str:
        return (
            f"Induction({len(self.tagged)} utterances, slots={[slot.name for slot in self.slots]})"
        )


def to_save(tagged: list[Sentence], speaker: str | None, keep: Collection[str]) -> list[Sentence]:
    """Without unused fields. A turn keeps its dialogue and speaker, whichever fields named them."""
    added = conversations.labelled(tagged, speaker)
    return [
        dataclasses.replace(s, meta={**own, **s.meta}) if own else s
        for s, own in zip(privacy.without_unused(tagged, keep), added)
    ]


def write_state(path: Path, tagged: Iterable[Sentence], rest: Mapping[str, Any]) -> None:
    """Stores sentences and JSON values, as text, so that a search for what a user said finds it."""
    records = [
        (
            s.text,
            s.offsets,
            [(*span, span.score, span.normal) for span in s.spans or ()],
            dict(s.meta),
        )
        for s in tagged
    ]
    storage.write_record(path, {**rest, "tagged": records})
    path.expanduser().with_suffix(".safetensors").unlink(missing_ok=True)  # Format 1's.


def read_state(path: Path) -> tuple[list[Sentence], dict[str, Any]]:
    """The inverse of `write_state`. Format 1 has the same values in a .safetensors file."""
    path = path.expanduser()
    if not path.exists() and (old := path.with_suffix(".safetensors")).exists():
        state = storage.read_arrays(old)[1]
    else:
        state = storage.read_record(path)
    tagged = [
        Sentence(text, tuple(map(tuple, offsets)), tuple(_span(*span) for span in spans), meta)
        for text, offsets, spans, meta in state["tagged"]
    ]
    return tagged, state


def _span(start: int, end: int, label: str, score: float | None = None, normal: Any = None) -> Span:
    return Span(start, end, label).scored(score).with_normal(normal)
