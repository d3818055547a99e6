"""The loop with a function for its annotator: your own, or one that looks the labels up."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Sequence

from mixseq.tagging import report
from mixseq.tagging.active import store
from mixseq.tagging.active.loop import Loop
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.result import Result
from mixseq.tagging.settings import ActiveSettings
from mixseq.tagging.tagger import Tagger
from slotmix import hosts
from slotmix.errors import InputError
from slotmix.formats.records import SKIPPED
from slotmix.run import Run
from slotmix.sentence import Sentence, Utterance, as_sentences

# Takes unlabelled sentences and gives them back, in order, with spans. None for spans skips one.
Annotator = Callable[[list[Sentence]], Sequence[Sentence]]


def simulate(
    pool: Sequence[Sentence],
    settings: ActiveSettings = ActiveSettings(),
    *,
    dev: Sequence[Sentence] = (),
    test: Sequence[Sentence] = (),
    init: Tagger | None = None,
    run: Run | None = None,
) -> Result:
    """Runs `learn` on a labelled pool, of whose labels it sees only those that it asks for."""
    _, turns = settings.for_turns(as_sentences(pool))
    tags_lib.require_labels(turns, "pool")
    gold = {store.key(sentence): sentence for sentence in reversed(turns)}

    def annotate(batch: list[Sentence]) -> list[Sentence]:
        return [gold[store.key(sentence)] for sentence in batch]

    return learn(pool, annotate, settings, dev=dev, test=test, init=init, run=run)


def learn(
    pool: Iterable[Utterance],
    annotate: Annotator,
    settings: ActiveSettings = ActiveSettings(),
    *,
    dev: Sequence[Sentence] = (),
    test: Sequence[Sentence] = (),
    init: Tagger | None = None,
    run: Run | None = None,
) -> Result:
    """Has `annotate` label a batch of `initial`, and then `rounds` more of `size`.

    No text is asked for twice, and with a run folder, nor is it after a restart. `dev` and `test`
    are scored after each round, and affect nothing else.
    """
    loop = Loop(pool, settings, init=init, dev=dev, test=test, run=run)
    loop.take([])
    loop.learn()
    with loop.run.stoppable():
        for number, size in enumerate([settings.initial, *[settings.size] * settings.rounds]):
            if (name := f"batch {number}") not in loop.store.batches:
                if not (batch := loop.choose(name, size)):
                    break
                answers = _answers(annotate, batch)
                loop.store.hand_out(name, batch)
                loop.take(answers)
                loop.learn()
    result = loop.result()
    if result.summary["finished"]:
        result.summary |= report.perplexities(result.summary, loop.sample, loop.settings)
    return result


def _answers(annotate: Annotator, batch: list[Sentence]) -> list[Sentence]:
    """Of several hosts, only the first asks."""

    def ask() -> str:
        answers = as_sentences(annotate(list(batch)))
        if list(map(store.spelling, answers)) != list(map(store.spelling, batch)):
            raise InputError("the annotator must give back the sentences it got, in order")
        return json.dumps(store.to_json(dataclasses.replace(a, meta={}) for a in answers))

    return [
        dataclasses.replace(answer, meta={SKIPPED: True}) if answer.spans is None else answer
        for answer in store.from_json(json.loads(hosts.once(ask)))
    ]
