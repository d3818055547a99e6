"""The flags of `evaluate`: gold data, and one or two systems with one or more runs each."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from slotmix import comparison, corpora, formats
from slotmix.errors import InputError, note
from slotmix.formats.options import Reading
from slotmix.runtime import remote
from slotmix.sentence import Sentence
from slotmix.settings import REQUIRED, Settings, setting

Output = TypeVar("Output")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evaluation(Settings):
    gold: str = setting(REQUIRED, "The right answers.", reads=True)
    predicted: tuple[str, ...] = setting(
        REQUIRED,
        "A system's output for the same text, or its workdir. Commas separate several runs.",
        reads=True,
    )
    against: tuple[str, ...] = setting((), "Likewise of a second system, to compare.", reads=True)

    def read(self, name: str, reader: Callable[[str], Output]) -> list[list[Output]]:
        """Each run of both systems. `name` is the file in which a workdir has its output."""
        sides = self.predicted, self.against
        return [[reader(file) for path in side for file in _files(path, name)] for side in sides]

    def sentences(self, name: str, reading: Reading) -> list[list[list[Sentence]]]:
        """Flags such as --tag_column describe the user's files, and not a workdir's own."""
        own, given = Reading(keep_conflicts=True), (*self.predicted, *self.against)
        return self.read(name, lambda p: formats.read_sentences(p, reading if p in given else own))


def scores(
    ours: Sequence[Output], theirs: Sequence[Output], score: Callable[[Output], dict[str, Any]]
) -> dict[str, Any]:
    """The scores of a run, or the mean and spread of several; and the other system's."""

    def of(runs: Sequence[Output]) -> dict[str, Any]:
        return comparison.summary(list(map(score, runs))) if runs[1:] else score(runs[0])

    if not theirs:
        return of(ours)
    result = {**of(ours), "against": of(theirs), "p_value_covers": ["sentences", "seeds"]}
    if len(ours) == len(theirs) == 1:
        result["p_value_covers"] = ["sentences"]
        note(
            "the p-value is of these two runs, and another seed alone may differ as much; to "
            "compare the methods, train each with --repeats"
        )
    return result


def _files(path: str, name: str) -> Iterator[str]:
    folder = path.rstrip("/")
    if not remote.exists(result := f"{folder}/result.json"):
        yield path
    elif remote.exists(file := f"{folder}/{name}"):
        yield file
    elif runs := json.loads(corpora.locate(result).read_bytes()).get("runs"):
        for run in runs:
            yield from _files(f"{folder}/{run['workdir']}", name)
    else:
        raise InputError(f"{path}: has no {name}; give the output of `predict`")
