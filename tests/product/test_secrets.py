"""Follows the tutorial on a log with secrets in it, and searches every file that is written."""

import csv
import re
from pathlib import Path

from slotmix import formats

from .. import searching
from . import manual

UNUSED = ["hunter2"]
CONTACTS = ["zelda", "mailhost", "555-0132", "4111111111111111"]
ENDINGS = ["zelda.quix@mailhost.org", "or call 415-555-0132", "card 4111111111111111"]
# Where a user expects their own text: tagged, in a report, in a batch, or in the store of labels.
OWN = re.compile(
    r"(tagged|labelled|batch\d)\.(conll|jsonl)|(slots|induction|curation)\.json|report\.html"
    r"|labels\.\w+"
)


def test_the_tutorial_leaves_each_secret_only_where_it_belongs(sandbox, slotmix, monkeypatch):
    log = sandbox.with_name(f"{sandbox.name}.csv")
    with log.open("w", encoding="utf-8", newline="") as file:
        lines = enumerate(formats.read_lines("sample:utterances_en.txt")[:150])
        rows = [[f"{text} {ENDINGS[n % 3]}", f"hunter2-{n}"] for n, text in lines]
        csv.writer(file).writerows([["text", "password"], *rows])
    tutorial = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")
    (page := log.with_suffix(".md")).write_text(
        re.sub(r"sample:[\w.]+", str(log), tutorial), "utf-8"
    )
    monkeypatch.setenv("SLOTMIX_CACHE", str(sandbox / "cache"))
    # This text has other slots than those that the tutorial's edits name.
    manual.follow((e for e in manual.examples(page) if not e.where.endswith("edits.yml")), slotmix)

    assert (sandbox / "runs/tagger/curated/rasa/data/nlu.yml").exists()
    assert any(sandbox.glob("cache/*/*"))
    assert not searching.holders(sandbox, UNUSED)
    holders = searching.holders(sandbox, CONTACTS)
    assert "runs/tagger/labelled.jsonl" in holders
    leaks = {name for name in holders if not OWN.fullmatch(Path(name).name)}
    assert not leaks
