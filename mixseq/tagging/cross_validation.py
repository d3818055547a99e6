"""Holds out parts of the labels in turn, to learn how far a tagger's beliefs can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixseq.tagging import fitting
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.model.beliefs import Beliefs, Calibration
from mixseq.tagging.model.states import Reader
from mixseq.tagging.tagger import Tagger
from slotmix.run import Run
from slotmix.sentence import Sentence

_ENOUGH = 300  # Held-out spans. With this many, no further fold is trained.
_USUAL = 10  # Errors of each kind that are supposed beforehand, so that few labels mislead less.


class Folds(NamedTuple):
    """A tagger for each fold, and the calibration of their scores on what they had not seen."""

    taggers: list[Tagger]
    calibration: Calibration
    f1: float | None


def stage_of(stage: str, fold: int) -> str:
    return f"{stage}_fold_{fold}"


def validate(
    start: Tagger,
    real: Sequence[Sentence],
    run: Run,
    stage: str,
    reader: Reader | None = None,
    typical: int | None = None,
) -> Folds:
    """Takes what `preparation.prepare` gives. With too few sentences, there are no folds.

    Only the first `typical` are held out. Those that a policy chose later are ambiguous beyond
    what a tagger can tell, and would make it doubt ordinary text.
    """
    count, reader = start.settings.folds, reader or start.reader
    taggers, odds, right, wanted = [], list[float](), list[bool](), 0
    for fold in range(count if len(real) >= count else 0):
        held = range(len(real))[fold:typical:count]
        rest = [sentence for index, sentence in enumerate(real) if index not in held]
        own = start.replace(seed=(start.settings.seed + fold + 1) % 2**31)
        run.leave_if_cut_short()
        tagger, _ = fitting.fit(own, rest, run=run, stage=stage_of(stage, fold), reader=reader)
        run.leave_if_cut_short()
        taggers.append(tagger)
        beliefs = tagger.beliefs(reader(unseen := real[fold:typical:count], run))
        gold = _marks(tags_lib.runs(tags_lib.encode(unseen, start.labels)))
        odds += beliefs.odds(beliefs.spans).tolist()
        right += [span in gold for span in _marks(beliefs.spans)]
        wanted += len(gold)
        if wanted >= _ENOUGH:
            break
    missed = (wanted - sum(right) + _USUAL) / (len(right) - sum(right) + _USUAL)
    f1 = round(200 * sum(right) / max(wanted + len(right), 1), 2) if taggers else None
    return Folds(taggers, Calibration.fit(np.array(odds), np.array(right), missed), f1)


def passed_on(calibration: Calibration, teacher: Beliefs, student: Beliefs) -> Calibration:
    """A student's, which gives its spans the same spread of scores as its teacher's have.

    It has learned from every label, so none is left to test it, and it is surer than it should be.
    """
    ours, theirs = (np.sort(beliefs.odds(beliefs.spans)) for beliefs in (student, teacher))
    if not len(theirs):
        return calibration
    matched = np.quantile(theirs, np.linspace(0, 1, len(ours)))
    return Calibration.fit(ours, calibration.scores(matched), calibration.missed)


def _marks(runs: np.ndarray) -> dict[tuple[int, ...], None]:
    return dict.fromkeys(map(tuple, runs.T.tolist()))
