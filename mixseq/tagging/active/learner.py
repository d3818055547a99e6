"""Keeps a tagger up to date with the labels, and the learning curve with the tagger."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence

from mixseq.tagging import cross_validation, evaluation, fitting, preparation, result
from mixseq.tagging.active import self_training
from mixseq.tagging.active.slot_features import Predict
from mixseq.tagging.active.store import key
from mixseq.tagging.settings import ActiveSettings, TaggerSettings
from mixseq.tagging.tagger import Tagger
from slotmix import formats, span_scores, storage
from slotmix.errors import InputError, note
from slotmix.run import Row, Run
from slotmix.sentence import Sentence

_LEAST_TYPICAL = 60  # Cross-validation holds out the first batch, or else this many sentences.
UNSCORED = dict.fromkeys(["f1", "scored_on", "estimated_f1", "purchase_f1", "new_labels"])


@dataclasses.dataclass
class Progress:
    """What the checkpoint `rounds` holds beside the tagger's arrays."""

    tagger: Row | None = None  # As `Tagger.pack` describes it.
    recipe: str | None = None  # Of what it was trained on.
    seen: list[str] = dataclasses.field(default_factory=list)  # The keys of those texts.
    begun: list[str] = dataclasses.field(default_factory=list)  # The recipe and stage in training.
    curve: list[Row] = dataclasses.field(default_factory=list)
    last_round: Row = dataclasses.field(default_factory=UNSCORED.copy)
    metrics: dict[str, list[Row]] = dataclasses.field(default_factory=dict)

    def save(self, run: Run, arrays: storage.Arrays) -> None:
        run.save("rounds", arrays, progress=vars(self))


@dataclasses.dataclass
class Learner:
    """`pool` is a random sample of the unlabelled text. `held_out` is only `scored`."""

    settings: ActiveSettings
    pool: Sequence[Sentence]
    slots: Predict | None
    init: Tagger | None
    held_out: evaluation.HeldOut
    run: Run

    def __post_init__(self) -> None:
        self._arrays, saved = self.run.restore("rounds") or ({}, {})
        self.progress, self.scored = Progress(**saved.get("progress", {})), evaluation.UNSCORED
        self.run.history = self.progress.metrics | self.run.history
        self.run.set_metrics("active", self.progress.curve)

    @functools.cached_property
    def tagger(self) -> Tagger | None:
        """The last whole round's, unless that was trained on another encoder."""
        own = {"encoder": self.settings.encoder, "cache_gb": self.settings.cache_gb}
        try:
            about = self.progress.tagger
            return Tagger.unpack(self._arrays, about, **own) if about else None
        except InputError:
            return None

    def update(self, labelled: Sequence[Sentence]) -> None:
        """Trains anew if the labels, the slots or the settings have changed, and scores."""
        if not labelled:
            return self._forget()
        with self.run.stoppable():
            wanted, tagger = self._recipe(labelled), self.tagger
            if tagger is None or wanted != self.progress.recipe:
                self.tagger = tagger = self._train(labelled, wanted)
            self.scored = self.held_out.score(tagger, labelled, self.run.progress)
            self.progress.last_round |= self.scored.figures
            self.progress.curve[-1]["f1"] = self.scored.figures["f1"]
            self._save()
            return self._discard_begun()
        if self.tagger is None:  # Time ran out, and there is no whole round's tagger to leave.
            start, real = preparation.prepare(labelled, self.settings, self.init)
            self.tagger = fitting.stopgap(start, real).tagger
        return None

    def _recipe(self, labelled: Sequence[Sentence]) -> str:
        """A digest of all that a tagger depends on. The choice of the next batch is no part."""
        settings, values = self.settings, self.settings.as_dict()
        names = [field.name for field in TaggerSettings.fields() if not field.about.may_change]
        pool = formats.split_long(self.pool[: settings.max_scored]) * settings.self_training
        text = [(s.tokens, s.spans) for s in [*labelled, *(self.slots or list)(pool)]]
        start = [array.sum().item() for array in self.init.pack()[0].values()] if self.init else []
        described = json.dumps([[values[name] for name in names], text, start])
        return hashlib.sha256(described.encode()).hexdigest()

    def _train(self, labelled: Sequence[Sentence], wanted: str) -> Tagger:
        progress, seen = self.progress, set(self.progress.seen)
        new = [sentence for sentence in labelled if key(sentence) not in seen]
        if wanted not in progress.begun:  # A checkpoint is of use only for the same labels.
            self._discard_begun()
            progress.begun = [wanted, f"round_{len(progress.curve) - (not new)}"]
            self._save()
        if not self.slots and "slots_by_label" in progress.last_round:
            note("the last round had --slots and this one has none, so the tagger may be worse")
        first = progress.curve[0]["sentences"] if progress.curve else len(labelled)
        typical = len(formats.split_long(labelled[: max(first, _LEAST_TYPICAL)]))
        start, real = preparation.prepare(labelled, self.settings, self.init)
        tagger, about = self_training.fit(
            start, real, typical, self.pool, self.slots, self.settings, self.run, progress.begun[1]
        )
        self._record(labelled, new, about)
        progress.recipe, progress.seen = wanted, list(map(key, labelled))
        self._arrays, progress.tagger = tagger.pack()
        return tagger

    def _record(self, labelled: Sequence[Sentence], new: Sequence[Sentence], about: Row) -> None:
        """Only `new` texts add a point to the curve. Anything else mends the last one."""
        progress = self.progress
        scores = progress.last_round["new_labels"]
        if new:
            before = self.tagger or self.init
            scores = before and {
                "sentences": len(new),
                **span_scores.score(new, before.predict(new)),
            }
            progress.curve.append({})
        f1 = {"purchase_f1": scores["f1"] if scores else about["cross_validated_f1"]}
        f1["estimated_f1"] = about.get("estimated_f1")
        progress.curve[-1] |= {**result.size_of(labelled), **f1, "steps": about["steps"]}
        progress.last_round = {**f1, "new_labels": scores, **about}

    def _forget(self) -> None:
        """Once every label is withdrawn, so is the tagger that learned from them."""
        if self.progress.tagger or self.progress.begun:
            self._discard_begun()
            if self.run.folder:
                (self.run.folder / storage.MODEL_FILE).unlink(missing_ok=True)
            self.tagger, self._arrays, self.progress, self.run.history = None, {}, Progress(), {}
            self._save()

    def _discard_begun(self) -> None:
        for stage in self.progress.begun[1:]:
            folds = (cross_validation.stage_of(stage, n) for n in range(self.settings.folds))
            for own in (stage, *folds):
                self.run.discard(own)

    def _save(self) -> None:
        self.run.set_metrics("active", self.progress.curve)
        self.progress.metrics = self.run.history
        self.progress.save(self.run, self._arrays)
