"""The page: scores, learning curves, the next batch, and some mixed sentences."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

from mixseq.tagging.model import tags as tags_lib
from slotmix.reports import report
from slotmix.run import Row
from slotmix.sentence import Sentence

_SHOWN_SENTENCES, _SHOWN_LOSSES = 20, len(report.COLOURS)


def render(
    summary: Mapping[str, Any],
    history: Mapping[str, Sequence[Row]],
    labelled: Sequence[Sentence],
    batch: Sequence[Sentence],
) -> str:
    curves = {
        caption: [{**p, "f1": p[name]} for p in summary.get("curve", ()) if p[name] is not None]
        for caption, name in {"held out": "f1", "new labels": "purchase_f1"}.items()
    }
    charts = []
    if curves := {caption: points for caption, points in curves.items() if len(points) > 1}:
        charts = [
            report.curves(curves, x, "f1", f"F1 by {x} labelled") for x in ("sentences", "words")
        ]
    if losses := [(name, rows) for name, rows in history.items() if rows and "loss" in rows[0]]:
        charts.append(report.curves(dict(losses[-_SHOWN_LOSSES:]), "step", "loss", "Training loss"))
    examples = [_example(example) for example in summary.get("mixed_examples", ())]
    # Self-training may bring in types that no label has yet.
    shown = [*batch, *(parent for example in examples for parent in example["parents"])]
    return report.render(
        "mixseq.tagging",
        "tagging.html",
        summary=summary,
        scores=summary[summary["scored_on"]] if summary.get("scored_on") else None,
        charts=charts,
        counts=collections.Counter(span.label for s in labelled for span in s.spans or ()),
        batch=batch[:_SHOWN_SENTENCES],
        labels=sorted({*summary["labels"], *tags_lib.labels_of(shown)}),
        examples=examples,
    )


def _example(example: Mapping[str, Any]) -> dict[str, Any]:
    """A blend that was not put into words is shown as its two words, and its stand-in."""
    shown = [
        "+".join(blend) if blend and blend[0] != blend[1] and not example["in_words"] else token
        for token, blend in zip(example["tokens"], example["blends"])
    ]
    return {
        **example,
        "stand_ins": [word for word, own in zip(example.get("read_as", ()), shown) if word != own],
        "parents": [Sentence.from_tokens(**parent) for parent in example["parents"]],
        "mixed": Sentence.from_tokens(shown, example["tags"]),
    }
