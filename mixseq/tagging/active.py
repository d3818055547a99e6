"""The active loop: train, choose sentences, buy their labels, and train again."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mixseq.tagging import policies, results, showcase, training
from mixseq.tagging import tags as tags_lib
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.states import OutOfTime
from mixseq.tagging.tagger import Beliefs, Tagger
from slotmix import hosts, span_scores
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.settings import pick
from slotmix.spans import Span

# Takes unlabelled sentences and gives them back, in order, with spans. None for spans skips one.
Annotator = Callable[[list[Sentence]], Sequence[Sentence]]


def simulate(
    pool: Sequence[Sentence],
    settings: ActiveSettings = ActiveSettings(),
    *,
    dev: Sequence[Sentence] = (),
    test: Sequence[Sentence] = (),
    run: Run | None = None,
) -> results.Result:
    """Runs `learn` on a labelled pool, whose labels it sees only as it buys them."""
    tags_lib.require_labels(pool, "pool")
    answers = {tuple(sentence.words): sentence.spans for sentence in reversed(pool)}

    def annotate(asked: list[Sentence]) -> list[Sentence]:
        return [sentence.with_spans(answers[tuple(sentence.words)]) for sentence in asked]

    return learn(pool, annotate, settings, dev=dev, test=test, run=run)


def learn(
    pool: Iterable[Utterance],
    annotate: Annotator,
    settings: ActiveSettings = ActiveSettings(),
    *,
    dev: Sequence[Sentence] = (),
    test: Sequence[Sentence] = (),
    run: Run | None = None,
) -> results.Result:
    """Buys a random `initial` purchase from `annotate`, then `rounds` of `size` by the policy.

    No text is asked for twice, and with a run folder, nor is it after a restart. `dev` and `test`
    are scored after each round, and affect nothing else.
    """
    run, held_out = run or Run(), results.held_out(dev, test)
    sentences = shuffled(as_sentences(pool), np.random.default_rng(settings.seed))
    if not sentences:
        raise InputError("the pool has no words")
    settings = settings.for_text(sentences)
    ledger = _Ledger(run, sentences, settings)
    scored = max(settings.max_scored, settings.size if settings.unit == "sentences" else 0)

    while True:
        number = len(ledger.curve)
        if len(ledger.purchases) == number:
            candidates = ledger.unasked()[: scored if number else None]
            if number > settings.rounds or not candidates:
                break
            try:
                chosen = choose(
                    [sentences[index] for index in candidates],
                    ledger.tagger,
                    ledger.labelled(),
                    settings,
                    np.random.default_rng([settings.seed, number]),
                    run,
                )
            except OutOfTime:
                run.cut_short = True
                break
            ledger.buy([candidates[place] for place in hosts.once(chosen.copy)], annotate)

        labelled, stage = ledger.labelled(), f"round_{number}"
        tagger, about = training.fit(labelled, settings, sentences, run=run, stage=stage)
        if run.cut_short:  # The last whole round's tagger is better than a part-trained one.
            ledger.tagger = ledger.tagger or tagger
            break
        ledger.record(tagger, about, results.score(tagger, held_out, run.progress))
        run.discard(stage)

    assert ledger.tagger is not None
    summary = {**ledger.last_round, "curve": ledger.curve, "pool_sentences": len(sentences)}
    if not run.cut_short:
        summary |= showcase.perplexities(summary, sentences, settings)
    return results.Result.of("active", ledger.tagger, ledger.labelled(), summary, run)


def shuffled(pool: Sequence[Sentence], rng: np.random.Generator) -> list[Sentence]:
    """Each distinct text once, without its labels. Any first part of this is a random sample."""
    distinct = list({tuple(s.words): s for s in reversed(pool) if len(s)}.values())
    return [distinct[index].with_spans(None) for index in rng.permutation(len(distinct))]


def choose(
    candidates: Sequence[Sentence],
    tagger: Tagger | None,
    labelled: Sequence[Sentence],
    settings: ActiveSettings,
    rng: np.random.Generator,
    run: Run,
) -> list[int]:
    """One purchase, as indices into `candidates`: by the policy, or with no tagger yet the first.

    A budget in words is never exceeded, but for the one sentence that a purchase has at least.
    """
    lengths = np.array([len(sentence) for sentence in candidates])
    order: Iterable[int] = range(len(candidates))
    if tagger is not None:

        def votes() -> np.ndarray:
            members = [tagger, *_other_members(labelled, settings, run)]
            return np.stack([_beliefs(member, candidates, run).tags for member in members])

        if run.out_of_time:
            raise OutOfTime
        beliefs = functools.cache(lambda: _beliefs(tagger, candidates, run))
        policy = pick(policies.POLICIES, settings.policy)
        order = policy(policies.Candidates(lengths, beliefs, votes), rng)

    left, chosen = settings.size if tagger else settings.initial, dict[int, None]()
    for index in map(int, order):
        if not 0 <= index < len(candidates) or index in chosen:
            raise InputError(f"the policy gave {index} twice, or it is not a candidate's index")
        left -= lengths[index] if settings.unit == "words" else 1
        if left >= 0 or not chosen:
            chosen[index] = None
        if left <= 0:
            break
    return list(chosen)


def _beliefs(tagger: Tagger, sentences: Sequence[Sentence], run: Run) -> Beliefs:
    parts = []
    for beliefs in tagger.weigh(sentences, run.progress):
        if run.out_of_time:
            raise OutOfTime
        parts.append(beliefs)
    return Beliefs.join(parts)


def _other_members(
    labelled: Sequence[Sentence], settings: ActiveSettings, run: Run
) -> Iterable[Tagger]:
    """Taggers that differ from the first in their seed. They keep no checkpoints."""
    for member in range(1, settings.committee_size):
        if run.out_of_time:
            raise OutOfTime
        seed = int(np.random.default_rng([settings.seed, member]).integers(2**31))
        yield training.fit(labelled, settings.replace(seed=seed)).tagger


class _Ledger:
    """What was bought and what came of it, saved at each change, so that no label is lost."""

    def __init__(self, run: Run, pool: Sequence[Sentence], settings: ActiveSettings) -> None:
        self._run, self._pool = run, pool
        self.purchases: list[list[tuple[int, Any]]] = []  # For each, (index in the pool, spans).
        self.curve: list[dict[str, Any]] = []
        self.last_round: dict[str, Any] = {}
        self.tagger: Tagger | None = None
        self._digest = hashlib.sha256(json.dumps([s.words for s in pool]).encode()).hexdigest()
        run.set_metrics("active", [])
        if saved := run.restore("active"):
            arrays, about = saved
            if about["pool"] != self._digest:  # Labels go by their index in it.
                raise InputError(
                    f"{run.folder}: its labels were bought from another pool, or with another "
                    "seed; give those again, or choose another folder"
                )
            self.purchases, self.last_round = about["purchases"], about["last_round"]
            self.curve = list(about["history"])
            run.history = about["rounds"] | run.history
            run.set_metrics("active", self.curve)
            if about["tagger"]:
                restored = Tagger.unpack(arrays, about["tagger"], cache_gb=settings.cache_gb)
                self.tagger = Tagger(settings, restored.labels, restored.variables)

    def unasked(self) -> list[int]:
        asked = {index for purchase in self.purchases for index, _ in purchase}
        return [index for index in range(len(self._pool)) if index not in asked]

    def labelled(self, first_purchase: int = 0) -> list[Sentence]:
        return [
            self._pool[index].with_spans(Span(*span) for span in spans)
            for purchase in self.purchases[first_purchase:]
            for index, spans in purchase
            if spans is not None
        ]

    def buy(self, indices: list[int], annotate: Annotator) -> None:
        asked = [self._pool[index] for index in indices]

        def ask() -> list[Any]:
            answers = as_sentences(annotate(list(asked)))
            if [answer.words for answer in answers] != [sentence.words for sentence in asked]:
                raise InputError("the annotator must give back the sentences it got, in order")
            tags_lib.require_labels([a for a in answers if a.spans is not None], "annotated")
            return [None if a.spans is None else list(map(list, a.spans)) for a in answers]

        self.purchases.append(list(zip(indices, hosts.once(ask))))
        self._save()

    def record(self, tagger: Tagger, about: dict[str, Any], scores: dict[str, Any]) -> None:
        """Ends a round. The tagger before it is scored on the purchase that it had not seen."""
        if self.tagger and (unseen := self.labelled(len(self.curve))):
            unseen_f1 = span_scores.score(unseen, self.tagger.predict(unseen))["f1"]
        else:
            unseen_f1 = None
        size = results.size_of(self.labelled())
        point = {**size, "f1": scores["f1"], "purchase_f1": unseen_f1, "steps": about["steps"]}
        self.curve.append(point)
        self.tagger, self.last_round = tagger, {**scores, **about}
        self._run.log("active", point)
        self._save()

    def _save(self) -> None:
        if self._run.folder:
            arrays, tagger = self.tagger.pack() if self.tagger else ({}, None)
            state = {"purchases": self.purchases, "last_round": self.last_round, "tagger": tagger}
            self._run.save("active", arrays, rounds=self._run.history, pool=self._digest, **state)
