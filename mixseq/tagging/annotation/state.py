"""What a workdir keeps from round to round, and the training that brings it up to date."""

import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from mixseq.tagging import results, training
from mixseq.tagging.annotation import warm
from mixseq.tagging.annotation.documents import Predict
from mixseq.tagging.annotation.ledger import Ledger
from mixseq.tagging.settings import ActiveSettings, TaggerSettings
from mixseq.tagging.tagger import Tagger
from slotmix import formats, span_scores
from slotmix.errors import InputError, note
from slotmix.run import Run
from slotmix.sentence import Sentence

# With no earlier tagger, folds of the new sentences are held out in turn until enough are scored.
_FOLDS, _ENOUGH = 5, 40
_UNSCORED = dict.fromkeys(["f1", "scored_on", "purchase_f1", "purchase"])


class State:
    """The ledger and the tagger, in one checkpoint, so that no kill can put them out of step."""

    def __init__(self, run: Run, settings: ActiveSettings) -> None:
        self._run, self._cache_gb = run, settings.cache_gb
        self._arrays, saved = run.restore("query") or ({}, {})
        self._packed = saved.get("tagger")
        self._learned = saved.get("learned", {"texts": 0, "from": None, "begun": None})
        self.ledger = Ledger.from_json(saved["ledger"]) if saved else Ledger()
        self.last_round: dict[str, Any] = saved.get("last_round", _UNSCORED)
        self.curve: list[dict[str, Any]] = saved.get("curve", [])
        run.history = saved.get("rounds", {}) | run.history
        self._log_curve()

    @functools.cached_property
    def tagger(self) -> Tagger | None:
        if not self._packed:
            return None
        return Tagger.unpack(self._arrays, self._packed, cache_gb=self._cache_gb)

    def learn(
        self,
        settings: ActiveSettings,
        pool: Sequence[Sentence],
        slots: Predict | None,
        held_out: Mapping[str, Sequence[Sentence]],
    ) -> None:
        """Trains anew, if the labels, the slots or the settings have changed."""
        run, labelled = self._run, formats.split_long(self.ledger.labelled())
        induced = slots(formats.split_long(pool)) if slots else []
        recipe = _digest(settings, [*labelled, *induced])
        if recipe != self._learned["from"]:
            if not slots and "slots_by_label" in self.last_round:
                note("the last round had --slots and this one has none, so the tagger may be worse")
            if recipe != self._learned["begun"]:  # A checkpoint is of use only for the same labels.
                run.discard("tagger")
                self._learned["begun"] = recipe
                self.save()
            if slots:
                tagger, about = warm.fit(labelled, slots(labelled), induced, settings, run)
            else:
                tagger, about = training.fit(labelled, settings, pool, run=run)
            if run.cut_short:  # The last whole round's tagger is better than a part-trained one.
                self.tagger = self.tagger or tagger
                return
            self._record(tagger, about, settings)
            self._learned |= {"texts": len(self.ledger.answers), "from": recipe}
        assert self.tagger is not None
        self.last_round = self.last_round | results.score(self.tagger, held_out, run.progress)
        self.curve[-1]["f1"] = self.last_round["f1"]
        self._log_curve()
        self.save()
        run.discard("tagger")

    def save(self) -> None:
        own = {"tagger": self._packed, "learned": self._learned, "last_round": self.last_round}
        rounds = {"tagger": self._run.history.get("tagger", [])}
        ledger = self.ledger.as_json()
        self._run.save("query", self._arrays, ledger=ledger, curve=self.curve, rounds=rounds, **own)

    def _record(self, tagger: Tagger, about: dict[str, Any], settings: ActiveSettings) -> None:
        """Only new texts add a point to the curve. Anything else mends the last one."""
        unseen = self.last_round["purchase"]
        if new := formats.split_long(self.ledger.labelled(self._learned["texts"])):
            unseen = self._score_unseen(new, settings)
            self.curve.append({})
        f1 = {"purchase_f1": unseen and unseen["f1"]}
        self.curve[-1] |= {**results.size_of(self.ledger.labelled()), **f1, "steps": about["steps"]}
        self.tagger, self.last_round = tagger, {**f1, "purchase": unseen, **about}
        self._arrays, self._packed = tagger.pack()

    def _score_unseen(self, new: list[Sentence], settings: ActiveSettings) -> dict[str, Any] | None:
        """By the last round's tagger; or if there is none, by cross-validation."""
        try:
            judged = self.tagger
        except InputError:  # Its encoder has gone.
            judged = None
        if judged is None and len(new) < _FOLDS:
            return None
        gold, found = (new, judged.predict(new)) if judged else _cross_validated(new, settings)
        return {"sentences": len(gold), **span_scores.score(gold, found)}

    def _log_curve(self) -> None:
        self._run.set_metrics("active", self.curve)


def _cross_validated(
    labelled: list[Sentence], settings: ActiveSettings
) -> tuple[list[Sentence], list[Sentence]]:
    """Some of the sentences, and what taggers that were denied them make of them."""
    gold, found = list[Sentence](), list[Sentence]()
    for fold in range(_FOLDS):
        if len(gold) < _ENOUGH:
            rest = [sentence for index, sentence in enumerate(labelled) if index % _FOLDS != fold]
            gold += labelled[fold::_FOLDS]
            found += training.fit(rest, settings).tagger.predict(labelled[fold::_FOLDS])
    return gold, found


def _digest(settings: ActiveSettings, sentences: Sequence[Sentence]) -> str:
    """Of all that a tagger depends on. The choice of the next batch is no part of that."""
    names = [field.name for field in TaggerSettings.fields() if not field.about.may_change]
    recipe = [settings.as_dict()[name] for name in (*names, "max_scored")]
    text = json.dumps([recipe, [(s.tokens, s.spans) for s in sentences]])
    return hashlib.sha256(text.encode()).hexdigest()
