"""What a tagging job returns: the tagger, its scores, and a page that shows them."""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from mixseq.tagging import evaluation, report
from mixseq.tagging.active import store
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.settings import TaggerSettings
from mixseq.tagging.tagger import Tagger
from slotmix import formats, storage
from slotmix.errors import InputError
from slotmix.reports.report import Reported
from slotmix.run import Row, Run
from slotmix.runtime import overwriting
from slotmix.sentence import Sentence, Utterance


@dataclasses.dataclass(eq=False)
class Result(Reported):
    """The outcome of `train`, `query`, `learn` or `simulate`.

    Attributes:
      tagger: None until active learning has some labels.
      summary: the contents of result.json.
      history: the training metrics of each stage.
      labelled: every label that active learning has gathered, in order.
      batch: the sentences that `query` asks for next, with suggested spans.
      scored: the `gold` and `predicted` sentences of the test split, or else of dev.
    """

    tagger: Tagger | None
    summary: dict[str, Any] = dataclasses.field(repr=False)
    history: Mapping[str, Sequence[Row]] = dataclasses.field(repr=False)
    labelled: Sequence[Sentence] = dataclasses.field(default=(), repr=False)
    batch: Sequence[Sentence] = dataclasses.field(default=(), repr=False)
    scored: evaluation.Scored = dataclasses.field(default=evaluation.UNSCORED, repr=False)

    def __post_init__(self) -> None:
        if tagger := self.tagger:  # Training is over, and what it tags from now on is not cached.
            self.tagger = tagger.replace(cache_gb=0)

    bought = property(lambda self: self.labelled, doc="Another name for `labelled`.")

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]:
        if self.tagger is None:
            raise InputError("there is no tagger yet; label a batch, and give it to `query`")
        return self.tagger.predict(utterances)

    def save(self, folder: storage.PathLike) -> None:
        """Writes the model, which holds none of the text; the labels; predictions; the report."""
        if self.tagger:
            summary = {**self.summary, "mixed_examples": []}
            self.tagger.save(folder, summary=summary, history=self.history)
        # Where there is a store of labels, that writes the file, and a person may have edited it.
        if self.labelled and not _file(folder, store.FILE).exists():
            with overwriting.protecting(path := Path(folder, "labelled.conll")):
                formats.write_sentences(path, self.labelled)
        if self.scored.predicted:
            name = f"{self.summary['scored_on']}_predictions.jsonl"
            with overwriting.protecting(path := Path(folder, name)):
                formats.write_sentences(path, self.scored.predicted)
        self.write_report(folder, self.summary)

    @classmethod
    def load(cls, folder: storage.PathLike, **changes: Any) -> Self:
        arrays, about = storage.load_model(folder, "tagger")
        summary, labelled = about["summary"], []
        if (path := _file(folder, "result.json")).exists():
            summary["mixed_examples"] = json.loads(path.read_bytes()).get("mixed_examples", [])
        if summary["task"] == "active" and (path := _file(folder, "labelled.conll")).exists():
            labelled = formats.read_sentences(path)
        return cls(Tagger.unpack(arrays, about, **changes), summary, about["history"], labelled)

    def html(self) -> str:
        return report.render(self.summary, self.history, self.labelled, self.batch, self.scored)


Round = Result


def summarise(
    task: str, labelled: Sequence[Sentence], own: Row, settings: TaggerSettings, run: Run
) -> dict[str, Any]:
    opening = {"task": task, "finished": not run.cut_short, **size_of(labelled)}
    labels = list(tags_lib.labels_of(labelled))
    return {**opening, **own, "labels": labels, "settings": settings.as_dict()}


def size_of(sentences: Sequence[Sentence]) -> dict[str, int]:
    return {"sentences": len(sentences), "words": sum(map(len, sentences))}


def _file(folder: storage.PathLike, name: str) -> Path:
    return Path(folder, name).expanduser()
