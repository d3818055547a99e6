"""Reruns the figures of docs/slots_results.md for --schema and --init.

    python benchmarks/slots_schema.py --data=$SLOTMIX_DATA --results=runs/schema.jsonl

Gold spans are read only to score, and to draw the examples of the rows that have them.
"""

import collections
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from absl import app, flags
from slots_quality import DATA, RESULTS, first, raw, read

import slot_induction
from slotmix import formats, span_scores
from slotmix.sentence import Sentence

SCHEMAS = Path(__file__).with_name("schemas")
BEST = slot_induction.SlotSettings(encoder=slot_induction.ENCODER)
PLANTED = ("red", "dark green", "blue", "pink", "black", "white", "light grey", "yellow")

CORPORA = flags.DEFINE_list("corpora", sorted(p.stem for p in SCHEMAS.iterdir()), "Which to use.")
ROWS = flags.DEFINE_list("rows", ["descriptions", "examples", "init"], "Which to measure.")
TURNS = flags.DEFINE_integer("turns", None, "Take only this many of the user's turns.")


def from_schema(corpus: str, gold: list[Sentence], examples: int) -> dict[str, Any]:
    """Scores the test split where there is one, and else the text that was learned from."""
    values = collections.defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(gold)):
        for span in gold[index].spans or ():
            values[span.label].append(gold[index].value(span))
    schema = {
        name: {"description": about, "examples": list(dict.fromkeys(values[name]))[:examples]}
        for name, about in yaml.safe_load((SCHEMAS / f"{corpus}.yml").read_bytes()).items()
    }
    result = slot_induction.induce(map(raw, gold), BEST, schema=schema)
    if not (test := Path(DATA.value, "slots", corpus, "test.conll")).exists():
        return span_scores.score(gold, result.tagged)
    gold = formats.read_sentences(test, formats.Reading(keep_conflicts=True))
    return span_scores.score(gold, result.predict(map(raw, gold)))


def next_month(gold: list[Sentence]) -> dict[str, Any]:
    """Renames, merges and drops slots of the first half, and plants colours in the second."""
    old, new = [raw(s) for s in gold[: len(gold) // 2]], [raw(s) for s in gold[len(gold) // 2 :]]
    for n in range(0, len(new), 15):
        text = f"{new[n].text} and the colour should be {PLANTED[n % len(PLANTED)]}"
        new[n] = Sentence.from_text(text, meta=new[n].meta)
    induction = slot_induction.induce(old, BEST)
    edits = dict(zip((slot.name for slot in induction.slots), ["one", "drop", "two", "two"]))
    curation = slot_induction.curate(induction, {"slots": edits})
    with tempfile.TemporaryDirectory() as folder:
        curation.save(folder)
        result = slot_induction.induce(new, BEST, init=folder)
    added = {s.name: dict(s.values) for s in result.slots if s.name in result.news["slots"]}
    planted = {name: len(set(PLANTED) & set(values)) for name, values in added.items()}
    return span_scores.score(curation.tagged, result.predict(old)) | {"planted_in": planted}


def main(_: Sequence[str]) -> None:
    (path := Path(RESULTS.value)).parent.mkdir(parents=True, exist_ok=True)
    for corpus in CORPORA.value:
        gold = read(DATA.value, corpus)
        gold = first(gold, TURNS.value) if TURNS.value else gold
        for row in ROWS.value:
            examples = 3 * (row == "examples")
            scores = next_month(gold) if row == "init" else from_schema(corpus, gold, examples)
            with path.open("a") as file:
                print(json.dumps({"corpus": corpus, "row": row, **scores}), file=file)
            print(corpus, row, {key: scores[key] for key in scores if key != "by_type"}, flush=True)


if __name__ == "__main__":
    app.run(main)
