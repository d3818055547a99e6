"""The active loop. A round takes the labels that came back, learns, and asks for more."""

import itertools
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mixseq.tagging import evaluation, result
from mixseq.tagging.active import inbox, migration, outbox, selection, self_training
from mixseq.tagging.active.learner import Learner
from mixseq.tagging.active.slot_features import Predict
from mixseq.tagging.active.store import Store, key
from mixseq.tagging.active.workdir import Workdir
from mixseq.tagging.model import cuts
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.tagger import Tagger
from slotmix import formats, privacy, spans, storage
from slotmix.errors import InputError, note
from slotmix.formats import Reading, Writing
from slotmix.run import Run
from slotmix.sentence import Sentence, Utterance, as_sentences

_SAMPLE = 20_000  # Of the pool, for the work that needs no encoder.


class Request(NamedTuple):
    """The batch that a round is to ask for."""

    path: storage.PathLike | None = None  # It gets the same batch until some of that comes back.
    writing: Writing = Writing()
    reissue: bool = False  # Puts first the sentences of earlier batches that have not come back.


def query(
    pool: Iterable[Utterance],
    labelled: inbox.Labelled = (),
    settings: ActiveSettings = ActiveSettings(),
    *,
    slots: Predict | None = None,
    init: Tagger | None = None,
    output: storage.PathLike | None = None,
    run: Run | None = None,
) -> result.Result:
    """Trains on every label so far, and chooses `settings.size` more sentences to label.

    Args:
      pool: the text to choose from. Any labels that it has are not read.
      labelled: sentences that you approve, and paths of files. With `run`, only the new are needed.
      slots: such as the `predict` of an induction, to start from.
      init: a tagger to start from, in each round.
      output: a file for the batch.
      run: its folder keeps the labels, the model and what was asked, from round to round.
    """
    return Loop(pool, settings, slots=slots, init=init, run=run).round(labelled, Request(output))


class Loop:
    """What stays the same from round to round. `reading` says which columns and conflicts to keep.

    Attributes:
      pool: the first copy of each text, without labels, by `key` and in the order of the keys.
      sample: its first part, which is random, yet changes little as the pool grows.
      held_out: dev and test, whose texts are never asked for nor learned from.
    """

    def __init__(
        self,
        pool: Iterable[Utterance],
        settings: ActiveSettings,
        *,
        slots: Predict | None = None,
        init: Tagger | None = None,
        dev: Sequence[Sentence] = (),
        test: Sequence[Sentence] = (),
        reading: Reading = Reading(),
        run: Run | None = None,
    ) -> None:
        settings, turns = settings.for_turns(as_sentences(pool))
        if not (given := privacy.without_unused(filter(len, turns), reading.keep_columns)):
            raise InputError("the pool has no words")
        self.held_out = evaluation.HeldOut(dev, test, settings.speaker)
        first = {key(sentence): sentence for sentence in reversed(given)}
        self.pool = {name: first[name] for name in sorted(first.keys() - self.held_out.keys)}
        if left_out := len(first) - len(self.pool):
            note(f"{left_out:,} sentences of the pool are in --dev or --test, so they are left out")
        self.pool = {name: _raw(sentence) for name, sentence in self.pool.items()}
        self.sample = list(itertools.islice(self.pool.values(), _SAMPLE))
        settings = settings.replace(encoder=init.settings.encoder) if init else settings
        self.settings, self.run = settings.for_text(self.sample or given), run or Run()
        self._slots, self._reading = _remembering(slots) if slots else None, reading
        migration.migrate(self.run, given, self.settings, reading.keep_columns)
        self.store = Store(self.run)
        self._workdir = Workdir(self.run.folder, self.store.written)
        if not self.pool and not self.store.answers:
            raise InputError("every sentence of the pool is in --dev or --test; give another pool")
        self._learner = Learner(
            self.settings, self.sample, self._slots, init, self.held_out, self.run
        )

    def round(self, labelled: inbox.Labelled, request: Request | None) -> result.Result:
        """With no `request`, it only learns."""
        path = request.path if request else None
        if path:
            outbox.check_output(self._workdir, path)
        known = tags_lib.labels_of(self.store.labelled())
        taken: dict[str, Any] = self.take(labelled)
        taken["new_types"] = sorted({*tags_lib.labels_of(self.store.labelled())} - {*known})
        self.learn()
        batch, config = list[Sentence](), None
        with self.run.stoppable():
            if request:
                name = self._workdir.name(path) if path else ""
                batch = self._suggested(self.choose(name, self.settings.size, request.reissue))
                self.store.hand_out(name, batch)
                config = self._write_batch(path, batch, request.writing) if path else None
                self.store.save()
        outcome = self.result(**taken, asked=len(batch), config=config)
        outcome.batch = batch
        self.run.keep(outcome)
        return outcome

    def take(self, labelled: inbox.Labelled) -> dict[str, int]:
        """From files and sentences to the store, which is saved before any training starts."""
        columns, speaker = self._reading.keep_columns, self.settings.speaker
        sources, whole_edits = inbox.read(self._workdir, labelled, columns, speaker)
        counts = self.store.take(sources, self.pool, self._reading.keep_conflicts)
        if self.store.answers:
            for draft in outbox.draft_labelled(self._workdir, self.store.labelled(), whole_edits):
                self._place(draft)
                self.store.confirm(os.path.basename(draft.target), draft.digest)
        self.store.save()
        return counts

    def learn(self) -> None:
        """From the store to the tagger."""
        self._learner.update(self.store.labelled())

    def choose(self, batch: str, size: int, reissue: bool = False) -> list[Sentence]:
        """What is to be asked again, and then new sentences. It may run out of time."""
        self.run.leave_if_cut_short()
        unit = self.settings.unit
        again = self.store.waiting() if reissue else self.store.unanswered(batch)
        again = privacy.without_unused(again, self._reading.keep_columns)
        chosen = selection.within_budget(again, range(len(again)), size, unit)
        left = size - result.size_of(chosen)[unit]
        # A budget in words is seldom spent to the last, and the same command must add nothing.
        if left > 0 and not (chosen and unit == "words"):
            chosen += self._choose_new(left)
        return list(map(_raw, chosen))

    def result(self, **own: Any) -> result.Result:
        store, progress, labelled = self.store, self._learner.progress, self.store.labelled()
        figures = {
            **progress.last_round,
            "round": len(progress.curve),
            **own,
            "waiting": len(store.waiting()),
            "skipped": len(store.skipped - set(map(key, labelled))),
            "conflicts": sum(answer.disputed for answer in store.answers.values()),
            "left": len(self.pool.keys() - store.used()),
            "pool_sentences": len(self.pool),
            "curve": progress.curve,
        }
        summary = result.summarise("active", labelled, figures, self.settings, self.run)
        tagger, scored = self._learner.tagger, self._learner.scored
        return result.Result(tagger, summary, dict(self.run.history), labelled, scored=scored)

    def _write_batch(
        self, path: storage.PathLike, batch: list[Sentence], writing: Writing
    ) -> str | None:
        drafts, config = outbox.draft_batch(self._workdir, path, batch, self._types(), writing)
        for draft in drafts:
            self._place(draft)
        return config

    def _place(self, draft: outbox.Draft) -> None:
        """The store learns of a file first, so that no kill leaves one that it does not know."""
        self.store.expect(self._workdir.name(draft.target), draft.digest)
        outbox.place(draft)

    def _choose_new(self, size: int) -> list[Sentence]:
        settings, tagger, used = self.settings, self._tagger(), self.store.used()
        first, pool = self_training.reserved(self.sample, settings), list(self.pool.items())
        last, others = (
            [s for k, s in part if k not in used] for part in (pool[:first], pool[first:])
        )
        candidates = others[: max(settings.max_scored, size)]
        if result.size_of(candidates)[settings.unit] < size:
            candidates += last
        if not candidates:
            note("the pool has run out")
            return []
        rng = np.random.default_rng([settings.seed, len(self.store.asked)])
        if self._learner.tagger and tagger:
            self.run.check_time()
            labelled = self.store.labelled()
            order = selection.by_policy(candidates, tagger, labelled, settings, rng, self.run)
        elif settings.policy == "random":
            order = rng.permutation(len(candidates))
        else:
            order = selection.by_states(self._suggested(candidates), settings, rng, self.run)
        return selection.within_budget(candidates, order, size, settings.unit)

    def _tagger(self) -> Tagger | None:
        """One that has seen no span can neither choose nor suggest."""
        tagger = self._learner.tagger or self._learner.init
        return tagger if tagger and tagger.labels else None

    def _suggested(self, records: list[Sentence]) -> list[Sentence]:
        """The records, in their own offsets, with the spans that are found in their sentences."""
        if tagger := self._tagger():
            return tagger.predict(records)
        predict = self._slots or list
        tags = (tag for part in predict(formats.split_long(records)) for tag in part.tags)
        return [r.with_spans(spans.from_tags([*itertools.islice(tags, len(r))])) for r in records]

    def _types(self) -> list[str]:
        """Label Studio must offer each type that is in a label, or in an unreviewed suggestion."""
        in_use = [*self.store.labelled(), *self.store.waiting()]
        in_use += self._suggested(self.sample) if self._slots and not self._tagger() else []
        return sorted({*self.store.types, *tags_lib.labels_of(in_use)})


def _raw(sentence: Sentence) -> Sentence:
    """Without its spans, and without the marks that they have left on its tokens."""
    return sentence if sentence.spans is None else cuts.apply((), sentence.with_spans(None))


def _remembering(slots: Predict) -> Predict:
    """Tags each text once, however many steps of a round want it, and keeps its tokens."""
    found: dict[tuple[str, ...], Sentence] = {}

    def predict(sentences: list[Sentence]) -> list[Sentence]:
        keys = [tuple(sentence.words) for sentence in sentences]
        new = {words: s.with_spans(None) for words, s in zip(keys, sentences) if words not in found}
        tagged = slots(list(new.values())) if new else ()
        for words, own in zip(new, tagged, strict=True):
            same = len(own) == len(words)  # A curated tagger may have cut some words.
            found[words] = own if same else cuts.onto(new[words].offsets, own)
        return [s.with_spans(found[words].spans or ()) for words, s in zip(keys, sentences)]

    return predict
