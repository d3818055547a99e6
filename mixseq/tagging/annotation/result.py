"""What a round returns: the next batch, the tagger so far, and a page that shows both."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mixseq.tagging import tags as tags_lib
from mixseq.tagging.tagger import Tagger
from slotmix import storage
from slotmix.errors import InputError
from slotmix.reports import report
from slotmix.run import Row
from slotmix.sentence import Sentence, Utterance

_SHOWN = 20


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Round(report.Reported):
    """The outcome of `query`.

    Attributes:
      batch: the sentences to label next, with suggested spans.
      labelled: every label so far.
      tagger: None until there are some.
      summary: the contents of result.json.
    """

    batch: list[Sentence]
    labelled: list[Sentence]
    tagger: Tagger | None
    summary: dict[str, Any]
    history: Mapping[str, Sequence[Row]]

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]:
        if self.tagger is None:
            raise InputError("there is no tagger yet; label a batch, and give it to `query`")
        return self.tagger.predict(utterances)

    def save(self, folder: storage.PathLike) -> None:
        """Writes the model, which `Tagger.load` opens, with result.json and report.html."""
        if self.tagger:
            self.tagger.save(folder, summary=self.summary, history=self.history)
        self.write_report(folder, self.summary)

    def html(self) -> str:
        curve = self.summary["curve"]
        lines = {
            caption: [{**point, "f1": point[name]} for point in curve if point[name] is not None]
            for caption, name in {"new labels": "purchase_f1", "held out": "f1"}.items()
        }
        lines = {caption: points for caption, points in lines.items() if len(points) > 1}
        spans = (span for sentence in self.labelled for span in sentence.spans or ())
        return report.render(
            "mixseq.tagging",
            "round.html",
            summary=self.summary,
            charts=[report.curves(lines, "sentences", "f1", "F1 by round")] if lines else [],
            counts=collections.Counter(span.label for span in spans).most_common(),
            batch=self.batch[:_SHOWN],
            labels=tags_lib.labels_of(self.batch),
        )

    def __repr__(self) -> str:
        return f"Round({len(self.labelled)} labelled, a batch of {len(self.batch)})"
