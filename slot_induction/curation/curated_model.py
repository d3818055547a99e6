"""A slot model or a tagger that honours a person's edits."""

import dataclasses
import datetime
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from slot_induction.curation import edits_file
from slot_induction.curation.edits import Edits, Model
from slot_induction.curation.edits_file import GivenEdits
from slot_induction.model import SlotModel
from slotmix import conversations, storage, value_types
from slotmix.runtime import overwriting
from slotmix.sentence import Sentence, Utterance
from slotmix.spans import Span

# The names differ since a workdir of `query` holds slots at first, and a tagger later.
SAVED_EDITS, SAVED_TAGGER_EDITS = "saved_edits.yml", "saved_tagger_edits.yml"
_FORMAT_1_EDITS = "edits.safetensors"


@dataclasses.dataclass(frozen=True)
class CuratedModel:
    """Tags text as `induced` does, under the edits. Several threads may use one at once."""

    induced: Model
    edits: Edits

    @property
    def speaker(self) -> str | None:
        return getattr(self.induced, "speaker", None)

    @property
    def known(self) -> list[str]:
        """The new names of the schema's slots, whether or not any value was found for them."""
        names = (self.edits.names.get(slot.name) for slot in getattr(self.induced, "schema", ()))
        return list(filter(None, names))

    @functools.cached_property
    def types(self) -> dict[str, str]:
        """What the user said; or else the type of a slot's source, or of the values put in it.

        A model that was stored with no types leaves its slots out.
        """
        edits, own = self.edits, getattr(self.induced, "types", {})
        types = {}
        for slot in edits.slots:
            sources = [own.get(old, "") for old, new in edits.names.items() if new == slot]
            values = [move.value for move in edits.moves.values() if move.to == slot]
            values += [value for s in edits.searches if s.slot == slot for value in s.values]
            if not sources:
                types[slot] = value_types.type_of(values)
            elif all(sources):
                types[slot] = next((kind for kind in sources if kind != "text"), "text")
        types |= {slot: "text" for slot in edits.closed if types.get(slot) == "list"}
        types |= {slot: "list" for slot, closed in edits.closed.items() if closed}
        return types | dict(edits.types)

    def predict(self, utterances: Iterable[Utterance], **options: Any) -> list[Sentence]:
        """The utterances, in order, with the values of the curated slots as their spans."""
        return self.edited(self.induced.predict(utterances, **options))

    def tag(
        self, message: str, previous: str | None = None, today: datetime.date | None = None
    ) -> Sentence:
        """One message, given the turn that it answers, and the day that "tomorrow" counts from."""
        own = self.speaker or "user"
        turns = [(previous, "user" if own == "agent" else "agent")] if previous else []
        shared = {"dialogue": "1"} | ({value_types.TODAY_FIELD: str(today)} if today else {})
        return self.predict(
            Sentence.from_text(text, meta=shared | {"speaker": speaker})
            for text, speaker in [*turns, (message, own)]
        )[-1]

    def edited(self, tagged: Sequence[Sentence]) -> list[Sentence]:
        """From what the model found to what the edits make of it."""
        edits = self.edits
        found = [sentence.with_spans(edits.relabel(sentence)) for sentence in tagged]
        if edits.searches:
            spoken = conversations.spoken_by(found, self.speaker)
            found = [edits.searched(s) if own else s for s, own in zip(found, spoken)]
        return [
            edits.with_values(s.with_spans(self._normalised(s, span) for span in s.spans or ()))
            for s in found
        ]

    def _normalised(self, sentence: Sentence, span: Span) -> Span:
        kind, text = self.types.get(span.label, "text"), sentence.value(span)
        canonical = self.edits.canonical(span.label, text)
        if kind in ("list", "text"):
            return span.with_normal(canonical)
        return span.with_normal(value_types.normal_form(kind, canonical or text, sentence))

    def save(self, folder: storage.PathLike) -> None:
        with overwriting.protecting(path := Path(folder, _saved_edits(self.induced))):
            storage.write_text(path, edits_file.for_saving(self.edits.source))
        Path(folder, _FORMAT_1_EDITS).expanduser().unlink(missing_ok=True)
        self.induced.save(folder)

    @classmethod
    def load(
        cls, folder: storage.PathLike, edits: GivenEdits | None = None, tagger: Model | None = None
    ) -> Self:
        """Loads a model under `edits`, or else under those that its folder has, if any.

        A folder of `mixseq`'s needs its `tagger`, already loaded.
        """
        model, folder = tagger or SlotModel.load(folder), Path(folder).expanduser()
        if edits is not None:
            return cls(model, edits_file.read(edits, model))
        for path in (folder / edits_file.FILE_NAME, folder / _saved_edits(model)):
            if path.exists():
                return cls(model, edits_file.read(path, model))
        old = folder / _FORMAT_1_EDITS
        source = storage.read_arrays(old)[1]["source"] if old.exists() and not tagger else ""
        return cls(model, edits_file.parse(source, model))


def _saved_edits(model: Model) -> str:
    return SAVED_EDITS if isinstance(model, SlotModel) else SAVED_TAGGER_EDITS
