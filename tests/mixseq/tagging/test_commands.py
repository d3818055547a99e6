import json

import pytest

from slotmix import formats
from slotmix_launch import tasks
from slotmix_launch.flags import flagfiles, parsing


@pytest.fixture(scope="module")
def files(tmp_path_factory, pool, held_out):
    folder = tmp_path_factory.mktemp("files")
    formats.write_sentences(folder / "train.conll", pool)
    formats.write_sentences(folder / "test.conll", held_out)
    return {"train": folder / "train.conll", "test": folder / "test.conll"}


def test_the_active_demo_then_predict_and_evaluate(command, encoder, gpt2, tmp_path):
    workdir, tagged, gold = (
        tmp_path / "run",
        tmp_path / "tagged.conll",
        "sample:bookings_test.conll",
    )
    models = {"encoder": encoder, "perplexity_model": gpt2}
    printed = command.succeeds("train", flagfile="active_demo", **models, steps=30, workdir=workdir)
    result = json.loads((workdir / "result.json").read_text())
    assert [point["sentences"] for point in result["curve"]] == [20, 35, 50, 65, 80]
    labelled = formats.read_sentences(workdir / "labelled.conll")
    assert len(labelled) == 80
    assert set(labelled) < set(formats.read_sentences("sample:bookings_train.conll"))
    page = (workdir / "report.html").read_text()
    assert "F1 by words labelled" in page and "· perplexity" in page

    command.succeeds("predict", model=workdir, input=gold, output=tagged)
    scores = command.succeeds("evaluate", task="active", gold=gold, predicted=tagged, against=gold)
    assert scores["f1"] == printed["f1"] == result["curve"][-1]["f1"]
    assert scores["f1_difference"] == pytest.approx(scores["f1"] - 100, abs=0.02)


def test_augment_writes_the_input_and_then_new_sentences(command, files, pool, tmp_path):
    output = tmp_path / "more.jsonl"
    printed = command.succeeds("augment", task="tagger", input=files["train"], output=output)
    written = formats.read_sentences(output)
    assert printed["generated"] == len(written) - len(pool) > 0
    assert [s.spans for s in written[: len(pool)]] == [s.spans for s in pool]
    mentions = {(s.value(span), span.label) for s in pool for span in s.spans}
    assert {(s.value(span), span.label) for s in written for span in s.spans} == mentions


def test_an_unknown_tag_is_named_with_its_file_and_line(call, encoder, tmp_path, caplog):
    (tmp_path / "bad.conll").write_text("to\tO\nOslo\tB-city\n\nto\tO\nRome\tX-city\n\nhi\tO\n")
    flags = {"train": tmp_path / "bad.conll", "workdir": tmp_path / "run", "encoder": encoder}
    assert call("train", task="tagger", steps=1, **flags)["sentences"] == 2
    assert "bad.conll:5" in caplog.text


@pytest.mark.parametrize(
    "name",
    ["tagger", "tagger_demo", "active", "active_fast", "active_multilingual", "paper_seqmix"],
)
def test_each_flagfile_parses(name):
    argv = list(flagfiles.expand([f"--flagfile={name}", "--train=a", "--workdir=b"]))
    handler = tasks.handlers("train")[parsing.peek(argv, "task")]
    groups = [kind for name, kind in handler.__annotations__.items() if name != "return"]
    assert parsing.parse(argv, groups, "train")[-1].mixup != "none"


@pytest.mark.parametrize("task", ["tagger", "active"])
def test_training_names_odd_records_and_keeps_no_unused_column(
    call, encoder, tmp_path, caplog, task
):
    spans = [
        [[3, 7, "city"]],
        [[3, 7, "city"]],
        [[3, 7, "person"]],
        [[0, 7, "trip"], [3, 7, "city"]],
    ]
    records = [
        {"text": f"to {city}", "label": label, "owner": "hidden"}
        for city, label in zip(["Oslo", "Rome", "Rome", "Bern"], spans)
    ]
    formats.write_lines(train := tmp_path / "export.jsonl", map(json.dumps, records))
    workdir = tmp_path / "run"
    printed = call("train", task=task, train=train, encoder=encoder, steps=1, workdir=workdir)
    assert printed["sentences"] == 1
    assert all(f"export.jsonl:{line}" in caplog.text for line in (2, 3, 4))
    call("augment", task="tagger", input=train, output=workdir / "more.jsonl")
    assert not any(b"hidden" in path.read_bytes() for path in workdir.rglob("*.*"))
