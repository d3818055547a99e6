"""The report of a tagging job."""

from collections.abc import Mapping, Sequence
from typing import Any

from slotmix.reports import report
from slotmix.run import Row
from slotmix.sentence import Sentence


def render(summary: Mapping[str, Any], history: Mapping[str, Sequence[Row]]) -> str:
    charts = []
    if lines := _learning_curves(summary):
        charts += [
            report.curves(lines, x, "f1", f"F1 by {x} labelled") for x in ("sentences", "words")
        ]
    if losses := {name: rows for name, rows in history.items() if rows and "loss" in rows[0]}:
        charts.append(report.curves(losses, "step", "loss", "Training loss"))
    examples = [_example(example) for example in summary.get("mixed_examples", ())]
    scores = summary[summary["scored_on"]] if summary.get("scored_on") else None
    return report.render(
        "mixseq.tagging",
        "tagging.html",
        summary=summary,
        scores=scores,
        charts=charts,
        examples=examples,
    )


def _learning_curves(summary: Mapping[str, Any]) -> dict[str, list[Row]]:
    """F1 on the held-out split; or, with none, each round's on the purchase that followed it."""
    curve = summary.get("curve", [])
    if summary.get("scored_on"):
        return {summary["scored_on"]: curve} if curve else {}
    pairs = zip(curve, (point["purchase_f1"] for point in curve[1:]))
    points = [{**point, "f1": f1} for point, f1 in pairs if f1 is not None]
    return {"next purchase": points} if points else {}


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
