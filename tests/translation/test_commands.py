import json
import os
import subprocess
import sys

import pytest

from mixseq.translation import Training
from slotmix_launch import flagfiles, parsing
from slotmix_launch.tasks import translate


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def read(path):
    return path.read_text(encoding="utf-8").splitlines()


@pytest.fixture(scope="module")
def model(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    trained.translator.save(folder)
    return folder


def test_training_on_two_devices_from_several_files_gives_the_loss_of_one(
    command, counting, small, trained, tmp_path
):
    halves = {"a": counting[:200], "b": counting[200:360]}
    names = [
        str(write(tmp_path / f"{n}.tsv", ["source\ttarget\tdocument", *map("\t".join, half)]))
        for n, half in halves.items()
    ]
    flags = write(tmp_path / "small.flags", flagfiles.dump("translate", [small]).splitlines())
    argv = command.argv("train", flagfile=flags, train=",".join(names), workdir=tmp_path / "run")
    two = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    done = subprocess.run(argv, capture_output=True, text=True, env=os.environ | two)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["target_tokens"] == trained.summary["target_tokens"]
    losses = [json.loads(row)["loss"] for row in read(tmp_path / "run/metrics.jsonl")]
    assert losses[:3] == pytest.approx([row["loss"] for row in trained.history[:3]], rel=1e-3)
    assert "Nothing was held out" in (tmp_path / "run/report.html").read_text(encoding="utf-8")


def test_predict_keeps_lines_and_evaluate_scores_them(command, model, tmp_path):
    source = write(tmp_path / "in.en", ["one two three four", "", "six\u2028five"])
    command.succeeds("predict", model=model, input=source, output=tmp_path / "out.de")
    assert read(tmp_path / "out.de") == ["eins zwei drei vier", "", "sechs fünf"]
    gold = write(tmp_path / "gold.de", read(tmp_path / "out.de"))
    other = write(tmp_path / "other.de", ["eins zwei drei drei", "sechs"])
    scores = command.succeeds(
        "evaluate", task="translate", gold=gold, predicted=tmp_path / "out.de", against=other
    )
    assert scores["bleu"] == pytest.approx(100) and scores["against"]["bleu"] < 60


def test_nbest_lists_carry_the_fields_of_a_table(model, tmp_path):
    table = write(tmp_path / "in.csv", ["id,text,document", "7,one two,a", "8,six two,a"])
    job = translate.jobs.Prediction(
        model=str(model), input=str(table), output=str(tmp_path / "n.jsonl")
    )
    decoding = translate.Decoding(nbest=2, context=True)
    translate.predict(job, decoding, translate.Reading(), translate.Writing())
    rows = [json.loads(line) for line in read(tmp_path / "n.jsonl")]
    assert [(row["id"], len(row["nbest"])) for row in rows] == [("7", 2), ("8", 2)]
    assert rows[0]["target"] == rows[0]["nbest"][0]["text"] == "eins zwei"


def test_augment_writes_aligned_files_without_jax_and_notes_a_typed_separator(command, tmp_path):
    source = write(tmp_path / "a.en", ["a", "b <sep>", "c", "", "d", "e"])
    target = write(tmp_path / "a.de", ["A", "B <SEP>", "", "", "D", "E"])
    outputs = {"output": tmp_path / "o.en", "output_target": tmp_path / "o.de"}
    argv = command.argv(
        "augment", task="translate", input=source, input_target=target, mix="context", **outputs
    )
    done = subprocess.run(
        [sys.executable, "-Ximporttime", *argv[1:]], capture_output=True, text=True
    )
    assert "1 pairs hold <sep> as text" in done.stderr and " jax" not in done.stderr
    assert json.loads(done.stdout)["skipped_empty"] == 1
    sources, targets = map(read, outputs.values())
    assert set(sources) == {"a", "b <sep>", "d", "e", "a <sep> b <sep>", "d <sep> e"}
    assert sources == [line.lower() for line in targets]


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        (["A", "B"], {}, "has 3 lines but"),
        (["A", "B", "C"], {"mix": "context"}, "needs document boundaries"),
        (["A", "B", "C"], {"width": 100}, "multiple of twice --heads=4"),
    ],
)
def test_a_mistake_is_one_line(command, tmp_path, lines, flags, message):
    files = {
        "train": write(tmp_path / "a.en", "abc"),
        "train_target": write(tmp_path / "a.de", lines),
    }
    assert message in command.fails(
        "train", flagfile="translate", workdir=tmp_path / "run", **files, **flags
    )


@pytest.mark.parametrize("name", ["translate", "translate_small", "translate_demo"])
def test_only_the_demo_flagfile_names_data(name):
    argv = list(flagfiles.expand(["--train=mine", f"--flagfile={name}"]))
    files, _ = parsing.parse(argv, [translate.Files, Training], "train")
    assert (files.train == ("mine",)) == (name != "translate_demo")
