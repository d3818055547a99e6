import csv
import json
import os
import subprocess
import sys

import pytest

from mixseq.translation import Training, Translator
from slotmix.errors import InputError
from slotmix_launch import cores
from slotmix_launch.flags import flagfiles, parsing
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


def test_evaluate_takes_several_files_of_references(call, tmp_path):
    a, b, ours = (
        write(tmp_path / n, t.split("|")) for n, t in [("a", "x||y"), ("b", "z||"), ("o", "z||y")]
    )
    assert call("evaluate", task="translate", gold=f"{a},{b}", predicted=ours)["chrf++"] == 100
    with pytest.raises(InputError, match=r"has 3 lines but .* has 1"):
        call("evaluate", task="translate", gold=f"{a},{write(b, 'z')}", predicted=ours)


def test_files_in_both_directions_are_aligned_by_language(call, tmp_path):
    one = write(tmp_path / "a.tsv", ["en\tde", "Good morning.\tGuten Morgen."])
    other = write(tmp_path / "b.tsv", ["German\ten-GB", "Bis bald.\tSee you soon."])
    call("augment", task="translate", input=f"{one},{other}", mix="none", output=tmp_path / "o.tsv")
    assert sorted(read(tmp_path / "o.tsv")) == [
        "Good morning.\tGuten Morgen.",
        "See you soon.\tBis bald.",
    ]


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_augment_writes_the_layout_of_json_that_came_in(call, tmp_path, suffix):
    rows = [{"translation": {"en": en, "de": de}} for en, de in ("ax", "by")]
    source, output = write(tmp_path / "in.jsonl", map(json.dumps, rows)), tmp_path / f"o.{suffix}"
    call("augment", task="translate", input=source, output=output)
    found = (
        json.loads(output.read_bytes()) if suffix == "json" else [*map(json.loads, read(output))]
    )
    assert len(found) == 4 and all(row in found for row in rows)


def test_export_leaves_a_folder_with_other_files_alone(call, model, tmp_path):
    for _ in range(2):
        call("export", model=model, format="ctranslate2", output=tmp_path / "ct2")
    assert "sentencepiece.model" in os.listdir(tmp_path / "ct2")
    with pytest.raises(InputError, match="holds other files"):
        call("export", model=model, format="ctranslate2", output=tmp_path)
    with pytest.raises(InputError, match="use --format=ctranslate2"):
        call("export", model=model, format="transformers", output=tmp_path / "new")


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


@pytest.mark.parametrize(
    ("name", "lines", "flags"),
    [
        ("in.csv", ["dialogue_id,text", "a,one two", "a,six two", "b,two six"], {}),
        (
            "in.csv",
            ["chat,text", "a,one two", "a,six two", "b,two six"],
            {"document_column": "chat"},
        ),
        (
            "in.tsv",
            ["a\tone two", "a\tsix two", "b\ttwo six"],
            {"text_column": 2, "document_column": 1},
        ),
        (
            "in.csv",
            ["chat,en,de", "a,one two,x", "a,six two,y", "b,two six,z"],
            {"document_column": "chat"},
        ),
    ],
)
def test_context_stops_at_a_tables_documents(
    call, model, tmp_path, monkeypatch, name, lines, flags
):
    read_by_model, candidates = [], Translator.candidates

    def noted(self, texts, *more, **options):
        read_by_model.extend(texts)
        return candidates(self, texts, *more, **options)

    monkeypatch.setattr(Translator, "candidates", noted)
    files = {"model": model, "input": write(tmp_path / name, lines), "output": tmp_path / "out.de"}
    call("predict", "--context", **files, **flags)
    assert read_by_model == ["one two", "six two", "", "two six", ""]
    with pytest.raises(InputError, match="--document_column=absent is not"):
        call("predict", "--context", **files, **flags | {"document_column": "absent"})


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "ndjson", "json"])
def test_other_fields_are_carried_and_never_scored_as_the_translation(
    call, model, tmp_path, suffix
):
    texts, wanted = (
        ["one two three four", "", "six five"],
        ["eins zwei drei vier", "", "sechs fünf"],
    )
    given = [{"id": f"r{i}", "en": t, "fr": "un, deux", "es": '"uno"'} for i, t in enumerate(texts)]
    source, output = write(tmp_path / "in.jsonl", map(json.dumps, given)), tmp_path / f"o.{suffix}"
    call("predict", model=model, input=source, text_column="en", output=output)
    if suffix in ("csv", "tsv"):
        rows = csv.DictReader(read(output), dialect="excel" if suffix == "csv" else "excel-tab")
    else:
        rows = (
            json.loads(output.read_bytes()) if suffix == "json" else map(json.loads, read(output))
        )
    assert [(row["id"], row["fr"], row["source"], row["target"]) for row in rows] == [
        (f"r{i}", "un, deux", *pair) for i, pair in enumerate(zip(texts, wanted))
    ]
    gold = write(tmp_path / "gold.de", wanted)
    assert call("evaluate", task="translate", gold=gold, predicted=output)["chrf"] == 100


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("in.ndjson", ['{"text": "one two"}']),
        ("in.tab", ["id\ttext", "7\tone two"]),
        ("in.conll", ["one\tO", "two\tO"]),
    ],
)
def test_an_extension_gives_the_format(call, model, tmp_path, name, lines):
    files = {"model": model, "input": write(tmp_path / name, lines)}
    call("predict", **files, output=tmp_path / "out.de")
    assert read(tmp_path / "out.de") == ["eins zwei"]
    with pytest.raises(InputError, match="cannot write translations as tmx"):
        call("predict", **files, output=tmp_path / "out.tmx")


def test_evaluate_allows_for_blank_lines_but_not_for_a_missing_one(call, tmp_path):
    def chrf(gold, predicted):
        files = {"gold": gold, "predicted": predicted}
        files = {name: write(tmp_path / name, text.split("|")) for name, text in files.items()}
        return call("evaluate", task="translate", **files)["chrf"]

    for predicted in ("a|b|c", "a||b|c", "a||b|c|", "a||b|c||", "a|x|b|c|x"):
        assert chrf("a||b|c|", predicted) == 100
    assert 0 < chrf("a|b|c", "a|b|") < 100
    for predicted in ("a||b", "a||b|c|d"):
        with pytest.raises(InputError, match=r"has 4 lines but .* has [35]$"):
            chrf("a||b|c", predicted)


@pytest.mark.parametrize(
    ("count", "environment", "devices"),
    [
        (1, {}, "1"),
        (6, {}, "4"),
        (64, {}, "8"),
        (4, {"JAX_NUM_CPU_DEVICES": "1"}, "1"),
        (4, {"XLA_FLAGS": "--xla_force_host_platform_device_count=3"}, None),
    ],
)
def test_cores_become_devices_unless_the_user_has_chosen(monkeypatch, count, environment, devices):
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "jax")
        patch.setattr(os, "environ", environment := dict(environment))
        patch.setattr(os, "sched_getaffinity", lambda _: range(count), raising=False)
        patch.setattr(os, "cpu_count", lambda: count)
        cores.use_as_devices()
    assert environment.get("JAX_NUM_CPU_DEVICES") == devices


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


@pytest.mark.parametrize(
    "name", ["translate", "translate_small", "translate_pretrained", "translate_demo"]
)
def test_only_the_demo_flagfile_names_data(name):
    argv = list(flagfiles.expand(["--train=mine", f"--flagfile={name}"]))
    files, _ = parsing.parse(argv, [translate.Files, Training], "train")
    assert (files.train == ("mine",)) == (name != "translate_demo")
