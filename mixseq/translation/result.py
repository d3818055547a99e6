"""What training returns, and its report."""

import dataclasses
import json
from pathlib import Path
from typing import Any, Self

import numpy as np

from mixseq.translation.translator import Translator
from slotmix import formats, storage
from slotmix.errors import InputError
from slotmix.reports import report
from slotmix.run import Row


@dataclasses.dataclass(frozen=True)
class Result(report.Reported):
    """A translator with the record of its training.

    Attributes:
      translator: the averaged weights that were best on dev.
      summary: counts, scores, samples and settings; it is saved as result.json.
      history: the rows of metrics.jsonl.
      translations: of the `dev` and `test` sources, as far as they were given.
    """

    translator: Translator
    summary: dict[str, Any] = dataclasses.field(repr=False)
    history: list[Row] = dataclasses.field(repr=False)
    translations: dict[str, list[str]] = dataclasses.field(repr=False)

    def save(self, folder: storage.PathLike) -> None:
        self.translator.save(folder)
        for split, lines in self.translations.items():
            formats.write_lines(Path(folder, f"{split}.translated.txt"), lines)
        self.write_report(folder, self.summary | {"history": self.history})

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        """The inverse of `save`. `Translator.load` needs only the model's file."""
        translator = Translator.load(folder)
        try:
            summary = json.loads(Path(folder, "result.json").read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{folder}: result.json is missing or damaged ({error})") from error
        # A run that was resumed without `--test` leaves the translations of an earlier model.
        splits = (split for split in ("dev", "test") if f"{split}_bleu" in summary)
        paths = {split: Path(folder, f"{split}.translated.txt") for split in splits}
        lines = {split: formats.read_lines(path) for split, path in paths.items() if path.exists()}
        return cls(translator, summary, summary.pop("history"), lines)

    def html(self) -> str:
        summary = self.summary
        splits = [split for split in ("dev", "test") if f"{split}_bleu" in summary]
        charts = [report.curves({"train": self.history}, "step", "loss", "Training loss")]
        key = "dev_" + summary["settings"].get("choose_by", "bleu")
        if any(key in row for row in self.history):
            title = "Dev BLEU" if key == "dev_bleu" else "Dev chrF"
            charts.append(report.curves({"dev": self.history}, "step", key, title))
        charts += [_length_chart(summary[f"{s}_bleu_by_length"], s) for s in splits[-1:]]
        return report.render(
            "mixseq.translation",
            "report.html",
            summary=summary,
            splits=splits,
            charts=charts,
            attention_map=summary["attention"] and _attention_map(summary["attention"]),
        )


def _length_chart(bands: list[dict[str, Any]], split: str) -> report.Chart:
    with report.chart() as drawn:
        names = ["{shortest}–{longest}\n({sentences})".format(**band) for band in bands]
        drawn.axes.bar_label(drawn.axes.bar(names, [band["bleu"] for band in bands]), fmt="%.1f")
        drawn.axes.set(title=f"{split.title()} BLEU by length", xlabel="source words (sentences)")
        drawn.axes.margins(y=0.12)
    return drawn


def _attention_map(attention: dict[str, Any]) -> report.Chart:
    source, target = ([p.removeprefix("▁") for p in attention[s]] for s in ("source", "target"))
    with report.chart(1.6 + 0.2 * len(source), 1.4 + 0.2 * len(target)) as drawn:
        axes = drawn.axes
        axes.imshow(np.array(attention["map"]), cmap="Blues", vmin=0, interpolation="none")
        axes.set_xticks(range(len(source)), source, rotation=90)
        axes.set_yticks(range(len(target)), target)
        axes.axvline(source.index("<sep>"), color=report.COLOURS[1], linewidth=0.8)
        axes.axhline(target.index("<sep>"), color=report.COLOURS[1], linewidth=0.8)
        axes.set(xlabel="source", ylabel="target")
    return drawn
