"""A slot model that honours a person's edits."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from slot_induction.curation import edits_file
from slot_induction.curation.edits import Edits
from slot_induction.curation.edits_file import GivenEdits
from slot_induction.model import SlotModel
from slotmix import storage
from slotmix.sentence import Sentence, Utterance

SAVED_EDITS = "edits.safetensors"  # Not YAML, so that nobody edits the copy by mistake.


@dataclasses.dataclass(frozen=True)
class CuratedModel:
    """Tags text with induced slots, as edited."""

    induced: SlotModel
    edits: Edits

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]:
        """The utterances, in order, with the values of the curated slots as their spans."""
        edits = self.edits
        tagged = self.induced.predict(utterances)
        return [edits.with_values(s.with_spans(edits.relabel(s))) for s in tagged]

    def save(self, folder: storage.PathLike) -> None:
        storage.write_arrays(Path(folder, SAVED_EDITS), {}, {"source": self.edits.source})
        self.induced.save(folder)

    @classmethod
    def load(cls, folder: storage.PathLike, edits: GivenEdits | None = None) -> Self:
        """Loads a model under `edits`, or else under those that its folder has, if any."""
        model = SlotModel.load(folder)
        own, saved = Path(folder, edits_file.FILE_NAME), Path(folder, SAVED_EDITS)
        if edits is not None or own.exists():
            return cls(model, edits_file.read(own if edits is None else edits, model))
        source = storage.read_arrays(saved)[1]["source"] if saved.exists() else ""
        return cls(model, edits_file.parse(source, model))
