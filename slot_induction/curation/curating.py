"""A model's slots under a person's edits: the tagged utterances, and the files to hand on."""

import dataclasses
import difflib
import functools
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from slot_induction import result
from slot_induction.curation import edits_file, exports, ontology, rasa_project, sharing
from slot_induction.curation.curated_model import SAVED_EDITS, SAVED_TAGGER_EDITS, CuratedModel
from slot_induction.curation.edits import VALUES_FIELD, Edits, Model
from slot_induction.curation.edits_file import GivenEdits
from slot_induction.curation.ontology import CuratedSlot
from slot_induction.model import SlotModel
from slot_induction.schema.matching import key_of
from slotmix import conversations, formats, storage
from slotmix.errors import InputError, note
from slotmix.reports import report
from slotmix.runtime import overwriting
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.spans import Span

_STATE_FILE = "curation.json"
_EXPORTS = (
    *("slots.json", "schema.json", "values.csv", "report.html", "tagged.conll", "tagged.jsonl"),
    *(SAVED_EDITS, SAVED_TAGGER_EDITS, *(f"rasa/{name}" for name in rasa_project.FILES)),
)


@dataclasses.dataclass(frozen=True, repr=False)
class Curation(report.Reported):
    """Curated slots, the utterances tagged with them, and the model that tags more."""

    model: CuratedModel
    tagged: list[Sentence]

    @functools.cached_property
    def slots(self) -> list[CuratedSlot]:
        return ontology.collect(self.tagged, self.model.edits, self.model.types)

    @functools.cached_property
    def _screen(self) -> sharing.Screen:
        return sharing.Screen(self.tagged)

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]:
        """Tags new utterances."""
        return self.model.predict(utterances)

    def json_schema(self) -> dict[str, Any]:
        """The schema of one utterance's slots, with no email, phone or card number in it."""
        return exports.json_schema(list(map(self._screen.slot, self.slots)))

    def save(self, folder: storage.PathLike, keep_columns: Collection[str] = ()) -> dict[str, Any]:
        """Writes the model and every export, to a new folder or an earlier curation's.

        Of the utterances' fields, only those that jobs use are written, and `keep_columns`.
        Returns a summary.
        """
        folder = _claimed(Path(folder).expanduser())
        speaker = self.model.speaker
        if not isinstance(self.model.induced, SlotModel):  # A tagger may tag every turn.
            speaker = speaker or conversations.choose_speaker(self.tagged, None)
        tagged = result.to_save(self.tagged, speaker, [*keep_columns, VALUES_FIELD])
        shared = list(map(self._screen.slot, self.slots))
        spoken = conversations.spoken_by(self.tagged, speaker)
        with overwriting.protecting(folder, *(folder / name for name in _EXPORTS)):
            result.write_state(folder / _STATE_FILE, tagged, {})
            self.model.save(folder)
            storage.write_json(folder / "slots.json", {"slots": [s.as_json() for s in self.slots]})
            storage.write_json(folder / "schema.json", exports.json_schema(shared))
            storage.write_text(folder / "values.csv", exports.values_csv(shared))
            storage.write_text(folder / "report.html", self.html())
            for name in ("tagged.conll", "tagged.jsonl"):
                formats.write_sentences(folder / name, tagged)
            examples = list(itertools.compress(self._screen.utterances(keep_columns), spoken))
            left_out = rasa_project.write(folder / "rasa", shared, examples)
        return {
            "slots": [slot.name for slot in self.slots],
            "types": {slot.name: slot.type for slot in self.slots if slot.type != "text"},
            "closed": [slot.name for slot in shared if slot.closed],
            "utterances": len(self.tagged),
            "values": sum(slot.frequency for slot in self.slots),
            "private_values": sum(
                len(a.values) - len(b.values) for a, b in zip(self.slots, shared)
            ),
            "left_out_of_rasa": left_out,
        }

    @classmethod
    def load(cls, folder: storage.PathLike, tagger: Model | None = None) -> Self:
        """The inverse of `save`. The curation of a `tagger` needs that, already loaded."""
        model = CuratedModel.load(folder, tagger=tagger)
        return cls(model, result.read_state(Path(folder, _STATE_FILE))[0])

    def html(self) -> str:
        return report.render("slot_induction", "curation.html", result=self)

    def __repr__(self) -> str:
        return f"Curation({len(self.tagged)} utterances, slots={[s.name for s in self.slots]})"


def curate(
    induction: result.Induction | Model,
    edits: GivenEdits | None = None,
    utterances: Iterable[Utterance] | None = None,
) -> Curation:
    """Renames, merges and drops slots, moves and adds values, and groups spellings.

    Args:
      induction: what `induce` gave, or a tagger.
      edits: the path of a file such as `start_edits` writes, or a mapping of the same shape.
      utterances: what to tag and export, by default the induction's own. Nothing is added to those
        that are labelled, even with no span.
    """
    if isinstance(induction, result.Induction):
        model: Model = induction.model
        own, slots = induction.tagged, induction.slots
    elif utterances is None:
        raise InputError("a tagger keeps no text; give `curate` the utterances to export")
    else:
        model, own, slots = induction, [], []
    checked = edits_file.read({} if edits is None else edits, model)
    _note_likely_typos(checked, slots)
    unlabelled = (sentence.with_spans(None) for sentence in own)
    sentences = as_sentences(unlabelled if utterances is None else utterances)
    curated = CuratedModel(model, checked)
    found = curated.edited(_tagged(model, sentences, own))
    # Labels go by a tagger's names, but not by those that an induction happened to choose.
    names = {} if isinstance(model, SlotModel) else checked.names
    tagged = [
        new if given.spans is None else checked.with_values(_renamed(given, names))
        for given, new in zip(sentences, found)
    ]
    return Curation(curated, tagged)


def _claimed(folder: Path) -> Path:
    held = {path.name for path in folder.glob("[!.]*")} - {overwriting.LOG}
    if held and held.isdisjoint([_STATE_FILE, "curation.safetensors"]):
        raise InputError(f"{folder}: holds other files, which could be lost; give a new folder")
    overwriting.start_log(folder)
    return folder


def _tagged(model: Model, sentences: list[Sentence], own: list[Sentence]) -> list[Sentence]:
    """Tags what is not labelled. An induction's `own` text gets the spans that its report shows."""
    if all(sentence.spans is not None for sentence in sentences):
        return [sentence.with_spans(()) for sentence in sentences]
    seen = len(sentences) == len(own) and all(
        (new.text, new.offsets) == (old.text, old.offsets)
        for new, old in zip(sentences, own)
        if new.spans is None
    )
    if not seen:
        return model.predict(sentences)
    return [s.with_spans(old.spans if s.spans is None else ()) for s, old in zip(sentences, own)]


def _renamed(sentence: Sentence, names: Mapping[str, str | None]) -> Sentence:
    renamed = ((span, names.get(span.label, span.label)) for span in sentence.spans or ())
    return sentence.with_spans(Span(s.start, s.end, k).scored(s.score) for s, k in renamed if k)


def _note_likely_typos(edits: Edits, slots: Sequence[result.Slot]) -> None:
    """They are no errors: new text has new values, and slots may split."""
    seen = {(slot.name, key_of(text)) for slot in slots for text, _ in slot.values}
    used = {move for place, move in edits.moves.items() if place in seen or not slots}
    names = set(filter(None, edits.names.values()))
    origins = {search.slot: search.origin for search in edits.searches}
    for move in dict.fromkeys(edits.moves.values()):
        if move not in used:
            note(f"{move.origin}: {move.value!r:.60} was never found in that slot; is it a typo?")
        origins |= {move.to: move.origin} if move.to else {}
    for name, origin in origins.items():
        if name not in names and (close := difflib.get_close_matches(name, names, 1, cutoff=0.75)):
            note(f"{origin}: this makes a new slot {name}; did you mean {close[0]}?")
