"""The page of a slot induction: ranked slots, a map, and training curves."""

import itertools
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from slot_induction.features import spectral
from slot_induction.ranking import Found, Slot
from slot_induction.text import Phrase
from slotmix.reports import report
from slotmix.run import Row
from slotmix.sentence import Sentence

MAP_SLOTS, MAP_VALUES, EXAMPLES = 8, 6, 3
_MAP_SIZE, _FONT_SIZE = np.array([1000.0, 620.0]), 15
_CURVES = {
    "reward": "Reward for a value",
    "entropy": "Entropy of the selector, in nats",
    "slot_loss": "GloVe-like loss of the slots",
    "slots": "Slots in use",
}


class Place(NamedTuple):
    """Where the map shows a value of a slot, or, with no value, the slot itself."""

    slot: str
    value: str | None
    x: float
    y: float


def page(
    slots: Sequence[Slot], tagged: Sequence[Sentence], stages: Mapping[str, list[Row]], **facts: Any
) -> str:
    """`facts` are the other fields of an induction that the page shows."""
    history = _end_to_end(stages)
    curves = [
        report.curves({"": history}, "step", y, title) for y, title in _CURVES.items() if history
    ]
    return report.render(
        "slot_induction",
        "slots.html",
        result={"slots": slots, "tagged": tagged, **facts},
        names=[slot.name for slot in slots],
        examples=_examples(slots, tagged),
        curves=curves,
        size=_MAP_SIZE,
    )


def places(found: Found, names: Mapping[int, str], values: Sequence[Phrase]) -> list[Place]:
    """Lays out the first slots of `names` among their commonest values, by principal components."""
    labels, vectors = [], []
    for slot, name in itertools.islice(names.items(), MAP_SLOTS):
        counts = found.counts[[slot]].tocoo()
        common = counts.col[np.argsort(-counts.data, kind="stable")[:MAP_VALUES]]
        labels += [
            (name, None),
            *((name, Sentence.from_tokens(values[value]).text[:24]) for value in common),
        ]
        vectors += [found.slots[slot], *found.vectors[common]]
    if not labels:
        return []
    centred = spectral.unit(np.array(vectors))
    centred -= centred.mean(0)
    points = centred @ spectral.principal_axes(centred, 2)[1]
    points = (0.12 + 0.76 * (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-9)) * _MAP_SIZE
    sizes = np.array([(_width(value or name) + 12, 1.5 * _FONT_SIZE) for name, value in labels])
    return [Place(*label, *xy) for label, xy in zip(labels, _apart(points, sizes).round().tolist())]


def _width(label: str) -> float:
    return _FONT_SIZE * sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.62 for c in label)


def _apart(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Moves each box in turn to the nearest place where it covers none before it."""
    grid = np.stack(np.meshgrid(*(np.arange(0, size, 6) for size in _MAP_SIZE)), -1).reshape(-1, 2)
    placed = points.copy()
    for box, size in enumerate(sizes):
        free = np.all((grid >= size / 2) & (grid <= _MAP_SIZE - size / 2), axis=1)
        for other in range(box):
            gaps, (width, height) = np.abs(grid - placed[other]), (size + sizes[other]) / 2
            free &= (gaps[:, 0] >= width) | (gaps[:, 1] >= height)
        placed[box] = grid[np.argmin(np.where(free, np.sum((grid - points[box]) ** 2, 1), np.inf))]
    return placed


def _examples(slots: Sequence[Slot], tagged: Sequence[Sentence]) -> dict[str, list[Sentence]]:
    """For each slot, the first utterance with each of its commonest values, a short one if any."""
    first: dict[tuple[str, str], Sentence] = {}
    for sentence in sorted(tagged, key=lambda s: len(s) > 25):
        for span in sentence.spans or ():
            first.setdefault((span.label, sentence.value(span)), sentence)
    return {
        slot.name: list(dict.fromkeys(first[slot.name, text] for text, _ in slot.values[:EXAMPLES]))
        for slot in slots
    }


def _end_to_end(history: Mapping[str, list[Row]]) -> list[Row]:
    """The rounds' metrics, with steps counted from the start of the first."""
    rows: list[Row] = []
    for stage in (stage for stage in history if stage.startswith("round")):
        before = rows[-1]["step"] if rows else 0
        rows += [row | {"step": before + row["step"]} for row in history[stage]]
    return rows
