"""`curate` and `predict` on the workdirs of taggers."""

import contextlib
import json
import shutil
from concurrent import futures
from pathlib import Path

import pytest
import yaml

from slotmix import formats
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix_launch import models

from ... import tiny

POOL = [f"{verb} {city} today" for verb in ("visit", "meet in", "to") for city in ("Oslo", "Rome")]
LABELLED = [
    Sentence.from_tokens(["visit", "Oslo", "today"], ["O", "B-city", "B-day"]),
    Sentence.from_tokens(["to", "Rome", "today"], ["O", "O", "O"]),
    Sentence.from_tokens(["fly", "Rome", "today"], ["O", "B-city", "B-day"]),
]


@pytest.fixture(scope="module")
def trained(command, tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("taggers")):
        tiny.write_bert(encoder := folder / "bert")
        formats.write_lines("pool.csv", ["text,intent", *(f"{text},go" for text in POOL)])
        formats.write_sentences("own.conll", LABELLED)
        shutil.copytree(Path(__file__).parents[2] / "stored/curation/workdir", "slots")
        first = models.load("slots").induced.labels[0]
        edits = {"slots": {"others": "drop", first: "city"}, "descriptions": {"city": "Where."}}
        Path("slots/edits.yml").write_text(yaml.safe_dump(edits))
        small = {"encoder": encoder, "steps": 60, "learning_rate": 0.01, "size": 2}
        flags = {"flagfile": "active", "workdir": "query", "pool": "pool.csv", "slots": "slots"}
        command.succeeds("query", **flags, **small)  # With no label, it holds the slots.
        command.succeeds("query", **flags, **small, labelled="own.conll")
    return folder


@pytest.fixture
def workdir(trained, tmp_path):
    return shutil.copytree(trained / "query", tmp_path / "query")


def test_the_pool_is_exported_with_its_labels_and_the_taggers_spans_elsewhere(workdir, call):
    found = models.load(workdir).predict(POOL)
    assert call("curate", model=workdir)["slots"] == ["city", "day"]
    expected = {sentence.text: sentence.spans for sentence in [*found, *LABELLED]}
    examples = formats.read_sentences(workdir / "curated/rasa/data/nlu.yml")
    assert {example.text: example.spans for example in examples} == expected
    assert [example.meta["intent"] for example in examples] == ["go"] * len(POOL) + ["inform"]
    schema = json.loads((workdir / "curated/schema.json").read_bytes())
    assert schema["properties"]["city"]["description"].startswith("Where.")


def test_edits_rename_labels_but_add_to_none_and_predict_honours_them(workdir, call, trained):
    edits = "slots: {city: town, day: drop}\nlists: {word: [to]}"
    (workdir / "edits.yml").write_text(edits)
    call("curate", model=workdir)
    tagged = {s.text: s.tags for s in formats.read_sentences(workdir / "curated/tagged.jsonl")}
    assert tagged["visit Oslo today"] == ["O", "B-town", "O"]
    assert tagged["to Rome today"] == ["O"] * 3 and tagged["to Oslo today"][0] == "B-word"
    for model in (workdir, workdir / "curated"):
        call("predict", model=model, input=trained / "pool.csv", output=(out := model / "o.jsonl"))
        assert formats.read_sentences(out)[4].tags == tagged["to Oslo today"]


def test_one_loaded_tagger_serves_several_threads(workdir):
    model = models.load(workdir)
    with futures.ThreadPoolExecutor(6) as pool:
        tagged = list(pool.map(lambda text: model.tag(text, previous="where to"), POOL * 3))
    assert tagged == [model.tag(text, previous="where to") for text in POOL * 3]


def test_a_tagger_whose_text_is_gone_asks_for_it(workdir, call, trained):
    flags = workdir / "run.flags"
    flags.write_text(flags.read_text().replace("pool.csv", "gone.csv"))
    with pytest.raises(InputError, match="gone.csv.* --input"):
        call("curate", model=workdir)
    assert call("curate", model=workdir, input=trained / "pool.csv")["utterances"] == len(POOL)
