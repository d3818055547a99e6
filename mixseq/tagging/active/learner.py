"""Keeps a tagger up to date with the labels, and the learning curve with the tagger."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from mixseq.tagging import result, training
from mixseq.tagging.active import self_training
from mixseq.tagging.active.self_training import Predict
from mixseq.tagging.active.store import key
from mixseq.tagging.settings import ActiveSettings, TaggerSettings
from mixseq.tagging.tagger import Tagger
from slotmix import formats, span_scores, storage
from slotmix.errors import InputError, note
from slotmix.run import Row, Run
from slotmix.sentence import Sentence

# With no earlier tagger, folds of the new sentences are held out in turn until enough are scored.
_FOLDS, _ENOUGH = 5, 40
UNSCORED = dict.fromkeys(["f1", "scored_on", "purchase_f1", "new_labels"])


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


class Learner:
    """`pool` is a random sample of the unlabelled text. `held_out` is only scored."""

    def __init__(
        self,
        settings: ActiveSettings,
        pool: Sequence[Sentence],
        slots: Predict | None,
        held_out: Mapping[str, Sequence[Sentence]],
        run: Run,
    ) -> None:
        self._settings, self._pool, self._slots = settings, pool, slots
        self._held_out, self._run = held_out, run
        self._arrays, saved = run.restore("rounds") or ({}, {})
        self.progress = Progress(**saved.get("progress", {}))
        run.history = self.progress.metrics | run.history
        run.set_metrics("active", self.progress.curve)

    @functools.cached_property
    def tagger(self) -> Tagger | None:
        """The last whole round's, unless that was trained on another encoder."""
        own = {"encoder": self._settings.encoder, "cache_gb": self._settings.cache_gb}
        try:
            about = self.progress.tagger
            return Tagger.unpack(self._arrays, about, **own) if about else None
        except InputError:
            return None

    def update(self, labelled: Sequence[Sentence]) -> None:
        """Trains anew if the labels, the slots or the settings have changed, and scores."""
        if not labelled:
            return self._forget()
        run, progress, parts = self._run, self.progress, formats.split_long(labelled)
        induced = self._slots(formats.split_long(self._pool)) if self._slots else []
        wanted = recipe(self._settings, [*parts, *induced])
        if wanted != progress.recipe or self.tagger is None:
            seen = set(progress.seen)
            new = [sentence for sentence in labelled if key(sentence) not in seen]
            if wanted not in progress.begun:  # A checkpoint is of use only for the same labels.
                self._discard_begun()
                progress.begun = [wanted, f"round_{len(progress.curve) - (not new)}"]
                self._save()
            tagger, about = self._fit(parts, induced, stage=progress.begun[1])
            if run.cut_short:  # The last whole round's tagger is better than a part-trained one.
                self.tagger = self.tagger or tagger
                return None
            scores = progress.last_round["new_labels"]
            if new:  # Only new texts add a point to the curve. Anything else mends the last one.
                scores = self._score_unseen(formats.split_long(new))
                progress.curve.append({})
            f1 = {"purchase_f1": scores and scores["f1"]}
            progress.curve[-1] |= {**result.size_of(labelled), **f1, "steps": about["steps"]}
            progress.last_round = {**f1, "new_labels": scores, **about}
            progress.recipe, progress.seen = wanted, list(map(key, labelled))
            self.tagger, (self._arrays, progress.tagger) = tagger, tagger.pack()
        progress.last_round |= result.score(self.tagger, self._held_out, run.progress)
        progress.curve[-1]["f1"] = progress.last_round["f1"]
        self._save()
        return self._discard_begun()

    def _fit(
        self, parts: list[Sentence], induced: Sequence[Sentence], stage: str
    ) -> training.Fitted:
        settings, run = self._settings, self._run
        if self._slots:
            return self_training.fit(parts, self._slots(parts), induced, settings, run, stage)
        if "slots_by_label" in self.progress.last_round:
            note("the last round had --slots and this one has none, so the tagger may be worse")
        return training.fit(parts, settings, self._pool, run=run, stage=stage)

    def _score_unseen(self, new: list[Sentence]) -> Row | None:
        """By the last round's tagger. With none, and no held-out split, by cross-validation."""
        gold, found = (new, self.tagger.predict(new)) if self.tagger else ([], [])
        for fold in range(0 if gold or self._held_out or len(new) < _FOLDS else _FOLDS):
            if len(gold) < _ENOUGH:
                rest = [sentence for index, sentence in enumerate(new) if index % _FOLDS != fold]
                gold += new[fold::_FOLDS]
                found += training.fit(rest, self._settings).tagger.predict(new[fold::_FOLDS])
        return {"sentences": len(gold), **span_scores.score(gold, found)} if gold else None

    def _forget(self) -> None:
        """Once every label is withdrawn, so is the tagger that learned from them."""
        if self.progress.tagger or self.progress.begun:
            self._discard_begun()
            if self._run.folder:
                (self._run.folder / storage.MODEL_FILE).unlink(missing_ok=True)
            self.tagger, self._arrays, self.progress, self._run.history = None, {}, Progress(), {}
            self._save()

    def _discard_begun(self) -> None:
        for stage in self.progress.begun[1:]:
            self._run.discard(stage)

    def _save(self) -> None:
        self._run.set_metrics("active", self.progress.curve)
        self.progress.metrics = self._run.history
        self.progress.save(self._run, self._arrays)


def recipe(settings: ActiveSettings, sentences: Sequence[Sentence]) -> str:
    """A digest of all that a tagger depends on. The choice of the next batch is no part of that."""
    names = [field.name for field in TaggerSettings.fields() if not field.about.may_change]
    values: list[Any] = [settings.as_dict()[name] for name in (*names, "max_scored")]
    text = json.dumps([values, [(s.tokens, s.spans) for s in sentences]])
    return hashlib.sha256(text.encode()).hexdigest()
