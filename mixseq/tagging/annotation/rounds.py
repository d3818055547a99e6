"""One round with a person: take what came back, learn from it, and choose what to ask next."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mixseq.tagging import active, results
from mixseq.tagging import tags as tags_lib
from mixseq.tagging.annotation import coverage, documents, warm
from mixseq.tagging.annotation.documents import Predict
from mixseq.tagging.annotation.handover import Desk
from mixseq.tagging.annotation.ledger import Ledger, key
from mixseq.tagging.annotation.result import Round
from mixseq.tagging.annotation.state import State
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.states import OutOfTime
from mixseq.tagging.tagger import Tagger
from slotmix import formats, storage
from slotmix.errors import InputError, note
from slotmix.formats import Reading, Writing
from slotmix.run import Run
from slotmix.sentence import Sentence, Utterance, as_sentences

_SURVEYED = 20_000  # Of the pool, for the work that needs no encoder.


def query(
    pool: Iterable[Utterance],
    labelled: Iterable[Sentence | storage.PathLike] = (),
    settings: ActiveSettings = ActiveSettings(),
    *,
    slots: Predict | None = None,
    output: storage.PathLike | None = None,
    types: Iterable[str] = (),
    ask: bool = True,
    reissue: bool = False,
    dev: Sequence[Sentence] = (),
    test: Sequence[Sentence] = (),
    reading: Reading = Reading(),
    writing: Writing = Writing(),
    run: Run | None = None,
) -> Round:
    """Trains on every label so far, and chooses `settings.size` more sentences to label.

    Args:
      pool: the text to choose from. Any labels that it has are not read.
      labelled: sentences, and paths of files. With a run folder, only what is new is needed.
      slots: such as the `predict` of an induction, to start from.
      output: a file for the batch. The same batch is given again until some of it comes back.
      types: offered by Label Studio, besides those that are known.
      ask: if false, the round only learns.
      reissue: puts first the sentences of earlier batches that have not come back.
      dev, test: are scored, and affect nothing else.
      run: its folder keeps the labels, the model and what was asked, from round to round.
    """
    run, held_out = run or Run(), results.held_out(dev, test)
    texts = distinct(as_sentences(pool))
    state = State(run, settings)
    ledger, desk = state.ledger, Desk(run.folder, state.ledger, state.save)
    if output:
        desk.check_output(output)
    sources = _sources(labelled, desk, reading)
    taken = ledger.take(sources, texts, reading.keep_conflicts)
    if answers := ledger.labelled():
        desk.write_labelled(answers, sources)

    surveyed = list(itertools.islice(texts.values(), _SURVEYED))
    settings = settings.for_text(surveyed)
    slots = _remembering(slots) if slots else None
    if answers:
        state.learn(settings, surveyed, slots, held_out)
    tagger = state.tagger if state.tagger and state.tagger.labels else None

    batch: list[Sentence] = []
    name = desk.name(output) if output else ""
    if ask and not run.cut_short:
        try:
            chosen = _choose(ledger, name, reissue, texts, tagger, slots, settings, run)
            batch = documents.tagged(tagger.predict if tagger else slots or _blank, chosen)
            ledger.hand_out(name, batch)
        except OutOfTime:
            run.cut_short = True
    # Label Studio must offer each type that is in a label, or in a suggestion not yet reviewed.
    in_use = [*answers, *(ledger.asked[name] for name in ledger.waiting())]
    in_use += slots(formats.split_long(surveyed)) if slots and not tagger else []
    ledger.types = sorted({*ledger.types, *([types] if isinstance(types, str) else types)})
    offered = sorted({*ledger.types, *tags_lib.labels_of(in_use)})
    config = None
    if output and ask and not run.cut_short:
        config = desk.write_batch(output, batch, offered, writing)
    if config and not offered:
        note(f"{config}: has no types to label with yet; name them, as in --types=city,date")
    state.save()

    summary = {
        "task": "active",
        "finished": not run.cut_short,
        **results.size_of(answers),
        **state.last_round,
        "round": len(state.curve),
        **taken._asdict(),
        "asked": len(batch),
        "waiting": len(ledger.waiting()),
        "skipped": len(ledger.skipped - set(map(key, answers))),
        "left": len(texts.keys() - ledger.used()),
        "pool_sentences": len(texts),
        "config": config,
        "curve": state.curve,
        "labels": tags_lib.labels_of(answers),
        "settings": settings.as_dict(),
    }
    result = Round(batch, answers, state.tagger, summary, dict(run.history))
    run.keep(result)
    return result


def distinct(pool: Iterable[Sentence]) -> dict[str, Sentence]:
    """The first copy of each text, without labels, by key and in the order of the keys.

    Any first part of that is a random sample. It depends neither on the seed nor on the pool's
    order, and changes little as the pool grows, so what was encoded once stays of use.
    """
    texts: dict[str, Sentence] = {}
    for sentence in filter(len, pool):
        texts.setdefault(key(sentence), sentence)
    if not texts:
        raise InputError("the pool has no words")
    return {name: texts[name].with_spans(None) for name in sorted(texts)}


def _sources(
    labelled: Iterable[Sentence | storage.PathLike], desk: Desk, reading: Reading
) -> dict[str, list[Sentence]]:
    given: list[Any] = [labelled] if isinstance(labelled, str | os.PathLike) else list(labelled)
    paths = [item for item in given if isinstance(item, str | os.PathLike)]
    sentences = as_sentences(item for item in given if not isinstance(item, str | os.PathLike))
    tags_lib.require_labels([s for s in sentences if s.spans is not None], "labelled")
    return {**desk.read(paths, reading), "": sentences}


def _choose(
    ledger: Ledger,
    batch: str,
    reissue: bool,
    texts: Mapping[str, Sentence],
    tagger: Tagger | None,
    slots: Predict | None,
    settings: ActiveSettings,
    run: Run,
) -> list[Sentence]:
    """What is to be given again comes first, and the rest of the purchase is new."""
    rng = np.random.default_rng([settings.seed, len(ledger.asked)])
    known = ledger.labelled()

    def buy(candidates: list[Sentence], judge: Tagger | None, size: int) -> list[Sentence]:
        budget = settings.replace(initial=size, size=size)
        return [candidates[i] for i in active.choose(candidates, judge, known, budget, rng, run)]

    again = ledger.waiting() if reissue else ledger.unanswered(batch)
    chosen = buy([ledger.asked[name] for name in again], None, settings.size)
    left = settings.size - results.size_of(chosen)[settings.unit]
    # A budget in words is seldom spent to the last, and the same command must add nothing.
    if left <= 0 or (chosen and settings.unit == "words"):
        return chosen

    used = ledger.used()
    unasked = (sentence for name, sentence in texts.items() if name not in used)
    scored = max(settings.max_scored if tagger else _SURVEYED, left)
    if not (candidates := list(itertools.islice(unasked, scored))):
        note("the pool has run out")
        return chosen
    if tagger is None:
        if slots:
            order = warm.first_batch(documents.tagged(slots, candidates), settings, rng, run)
        else:
            order = coverage.covering(candidates, rng)
        candidates = [candidates[index] for index in itertools.islice(order, left)]
    return chosen + buy(candidates, tagger, left)


def _remembering(slots: Predict) -> Predict:
    """Tags each text once, however many steps of a round want it."""
    found: dict[tuple[str, ...], Sentence] = {}

    def predict(sentences: list[Sentence]) -> list[Sentence]:
        keys = [tuple(sentence.words) for sentence in sentences]
        new = {words: s.with_spans(None) for words, s in zip(keys, sentences) if words not in found}
        found.update(zip(new, slots(list(new.values())) if new else (), strict=True))
        return [s.with_spans(found[words].spans or ()) for words, s in zip(keys, sentences)]

    return predict


def _blank(sentences: list[Sentence]) -> list[Sentence]:
    return [sentence.with_spans(()) for sentence in sentences]
