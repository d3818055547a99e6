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
from slotmix.runtime import overwriting
from slotmix.sentence import Sentence, Utterance

SAVED_EDITS = "saved_edits.yml"
_FORMAT_1_EDITS = "edits.safetensors"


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
        with overwriting.protecting(path := Path(folder, SAVED_EDITS)):
            storage.write_text(path, edits_file.for_saving(self.edits.source))
        Path(folder, _FORMAT_1_EDITS).expanduser().unlink(missing_ok=True)
        self.induced.save(folder)

    @classmethod
    def load(cls, folder: storage.PathLike, edits: GivenEdits | None = None) -> Self:
        """Loads a model under `edits`, or else under those that its folder has, if any."""
        model, folder = SlotModel.load(folder), Path(folder).expanduser()
        if edits is not None:
            return cls(model, edits_file.read(edits, model))
        for path in (folder / edits_file.FILE_NAME, folder / SAVED_EDITS):
            if path.exists():
                return cls(model, edits_file.read(path, model))
        old = folder / _FORMAT_1_EDITS
        source = storage.read_arrays(old)[1]["source"] if old.exists() else ""
        return cls(model, edits_file.parse(source, model))
