"""What a tagging job returns: the tagger, its scores, and a page that shows them."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from mixseq.tagging import page
from mixseq.tagging import tags as tags_lib
from mixseq.tagging.tagger import Tagger
from slotmix import formats, span_scores, storage
from slotmix.reports import report
from slotmix.run import Row, Run
from slotmix.sentence import Sentence, Utterance

LABELLED_FILE = "labelled.conll"


@dataclasses.dataclass(frozen=True, eq=False)
class Result(report.Reported):
    """The outcome of `train`, `learn` or `simulate`.

    Attributes:
      summary: the contents of result.json.
      bought: the sentences whose labels an active run bought, in order.
      history: the training metrics of each stage.
    """

    tagger: Tagger
    summary: dict[str, Any] = dataclasses.field(repr=False)
    bought: Sequence[Sentence] = dataclasses.field(repr=False)
    history: Mapping[str, Sequence[Row]] = dataclasses.field(repr=False)

    @classmethod
    def of(
        cls, task: str, tagger: Tagger, labelled: Sequence[Sentence], own: dict[str, Any], run: Run
    ) -> Self:
        summary: Row = {
            "task": task,
            "finished": not run.cut_short,
            **size_of(labelled),
            "f1": None,
        }
        summary |= {**own, "labels": list(tagger.labels), "settings": tagger.settings.as_dict()}
        return cls(tagger, summary, labelled if task == "active" else (), dict(run.history))

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]:
        return self.tagger.predict(utterances)

    def save(self, folder: storage.PathLike) -> None:
        """Writes the model, result.json, report.html, and for an active run labelled.conll."""
        self.tagger.save(folder, summary=self.summary, history=self.history)
        if self.bought:
            formats.write_sentences(Path(folder, LABELLED_FILE), self.bought)
        self.write_report(folder, self.summary)

    @classmethod
    def load(cls, folder: storage.PathLike, **changes: Any) -> Self:
        arrays, about = storage.load_model(folder, "tagger")
        path = Path(folder, LABELLED_FILE)
        bought = formats.read_sentences(path) if about["summary"]["task"] == "active" else ()
        tagger = Tagger.unpack(arrays, about, **changes)
        return cls(tagger, about["summary"], bought, about["history"])

    def html(self) -> str:
        return page.render(self.summary, self.history)


def size_of(sentences: Sequence[Sentence]) -> dict[str, int]:
    return {"sentences": len(sentences), "words": sum(map(len, sentences))}


def held_out(dev: Sequence[Sentence], test: Sequence[Sentence]) -> dict[str, Sequence[Sentence]]:
    """The splits that were given, by name, checked before any long work."""
    splits = {name: split for name, split in {"dev": dev, "test": test}.items() if split}
    for name, split in splits.items():
        tags_lib.require_labels(split, name)
    return splits


def score(
    tagger: Tagger, splits: Mapping[str, Sequence[Sentence]], progress: bool
) -> dict[str, Any]:
    """The scores of each split, and as `f1` that of test, or else of dev."""
    scores = {
        name: span_scores.score(split, tagger.predict(split, progress))
        for name, split in splits.items()
    }
    scored_on = next(reversed(scores), None)
    return {"f1": scores[scored_on]["f1"] if scored_on else None, "scored_on": scored_on, **scores}
