"""Moves the checkpoints `query` and `active` of slotmix 0.1 into the store and `rounds`.

The labels, the curve and the last tagger are kept. The next round trains by today's method.
"""

import dataclasses
import hashlib
import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mixseq.tagging.active.learner import UNSCORED, Progress
from mixseq.tagging.active.store import LABELLED_FILES, Source, Store, key
from mixseq.tagging.settings import ActiveSettings
from slotmix import privacy
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.sentence import Sentence
from slotmix.spans import Span


def migrate(
    run: Run, pool: Sequence[Sentence], settings: ActiveSettings, keep: Collection[str]
) -> None:
    """The old checkpoint goes last, so a migration that is killed begins again."""
    converters = {
        "query": lambda old: _of_query(run, old, keep),
        "active": lambda old: _of_learn(run, old, pool, settings),
    }
    for stage, convert in converters.items():
        if saved := run.restore(stage):
            arrays, old = saved
            store, progress = convert(old)
            last_round = UNSCORED | old["last_round"]
            last_round["new_labels"] = last_round.pop("purchase", None)
            same = {"tagger": old["tagger"], "metrics": old["rounds"]}
            dataclasses.replace(progress, last_round=last_round, **same).save(run, arrays)
            store.save()
            run.discard(stage)


def _of_query(run: Run, old: Any, keep: Collection[str]) -> tuple[Store, Progress]:
    store, learned = Store(run, old["ledger"]), old["learned"]
    store.asked = dict(zip(store.asked, privacy.without_unused(store.asked.values(), keep)))
    for answer in store.answers.values():
        answer.versions = privacy.without_unused(answer.versions, keep)
    for name in LABELLED_FILES:
        store.list_in(name)
    seen = [key(answer.versions[0]) for answer in store.answers.values()][: learned["texts"]]
    begun = [learned["begun"], "tagger"] if learned["begun"] else []
    return store, Progress(recipe=learned["from"], seen=seen, begun=begun, curve=old["curve"])


def _of_learn(
    run: Run, old: Any, pool: Sequence[Sentence], settings: ActiveSettings
) -> tuple[Store, Progress]:
    """Its labels go by their index in the pool, shuffled by the seed."""
    distinct = list({tuple(s.words): s.with_spans(None) for s in reversed(pool)}.values())
    pool = [distinct[i] for i in np.random.default_rng(settings.seed).permutation(len(distinct))]
    if old["pool"] != hashlib.sha256(json.dumps([s.words for s in pool]).encode()).hexdigest():
        raise InputError(
            f"{run.folder}: its labels are of another pool, or another seed; give those again, or "
            "choose another folder"
        )
    store, progress = Store(run, {"answers": []}), Progress(curve=old["history"])
    for number, batch in enumerate(old["purchases"]):
        store.hand_out(f"batch {number}", [pool[index] for index, _ in batch])
        store.skipped |= {key(pool[index]) for index, spans in batch if spans is None}
        answers = [pool[i].with_spans(map(Span._make, own)) for i, own in batch if own is not None]
        store.take([Source("", answers, reviewed=True)], {}, keep_conflicts=True)
        progress.begun = ["", f"round_{number}"]
        if number < len(progress.curve):
            progress.seen = list(map(key, store.labelled()))
    return store, progress
