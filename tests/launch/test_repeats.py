import json
import shutil
import statistics
from pathlib import Path

import pytest

import slot_induction
from slotmix import formats
from slotmix.errors import InputError


@pytest.fixture
def train(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(slot_induction.WordVectors, "html", lambda _: "")
    Path("text.txt").write_text("the cat sat on the mat\nthe dog sat on the cat\n")
    usual = {"task": "glove", "train": "text.txt", "workdir": "run", "min_count": 1, "epochs": 3}
    return lambda **flags: call("train", **usual | flags)


def test_each_seed_is_a_run_of_its_own_and_the_result_is_their_mean(train, call):
    printed = train(repeats=2, seed=4)
    costs = [train(seed=seed, workdir=seed)["cost"] for seed in (4, 5)]
    assert [run["cost"] for run in printed["runs"]] == costs
    assert printed["cost"] == pytest.approx(statistics.mean(costs), abs=1e-6)
    assert printed["std"]["cost"] == pytest.approx(statistics.stdev(costs), abs=1e-6)
    assert (
        json.loads(Path("run/result.json").read_text()) | {"report": "run/report.html"} == printed
    )
    assert 'href="seed_5/report.html"' in Path("run/report.html").read_text()
    assert call("train", flagfile="run/run.flags", workdir="again")["runs"] == printed["runs"]
    with pytest.raises(InputError, match="one of its runs, such as run/seed_4"):
        call("predict", model="run", input="text.txt", output="o.txt")


def test_repeats_resume_and_grow_without_training_a_finished_seed_again(train):
    cut = train(repeats=2, max_minutes=1e-9)
    assert not cut["finished"] and not cut["runs"] and not Path("run/seed_1").exists()
    two, written = train(repeats=2), Path("run/seed_0/result.json").stat().st_mtime_ns
    shutil.rmtree("run/seed_1")
    three = train(repeats=3)
    assert three["finished"] and three["runs"][:2] == two["runs"] and Path("run/seed_1").exists()
    assert Path("run/seed_0/result.json").stat().st_mtime_ns == written
    for flags in ({}, {"repeats": 3, "epochs": 4}):
        with pytest.raises(InputError, match="holds another run"):
            train(**flags)


@pytest.mark.parametrize(
    ("task", "file", "score"),
    [
        ("tagger", "test_predictions.jsonl", "f1"),
        ("slots", "tagged.jsonl", "named_f1"),
        ("translate", "test.translated.txt", "bleu"),
    ],
)
def test_evaluate_compares_groups_of_runs(task, file, score, call, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    gold = formats.read_sentences("sample:bookings_test.conll")

    def write(path, missed):
        run = [s.with_spans(()) for s in gold[:missed]] + gold[missed:]
        if task == "translate":
            formats.write_lines(path, ["?"] * missed + [s.text for s in run[missed:]])
        else:
            formats.write_sentences(path, run)
        return path

    for system, misses in {"a": (0, 20), "b": (10, 30), "good": (0, 1), "bad": (30, 31)}.items():
        runs = [{"workdir": f"seed_{seed}"} for seed in range(2)]
        for run, missed in zip(runs, misses):
            write(Path(system, run["workdir"], file), missed).with_name("result.json").write_text(
                "{}"
            )
        Path(system, "result.json").write_text(json.dumps({"runs": runs}))

    def evaluate(predicted, against):
        found = call(
            "evaluate", task=task, gold=write(file, 0), predicted=predicted, against=against
        )
        tested = found["against"] if task == "translate" else found
        difference = tested["bleu_difference" if task == "translate" else "f1_difference"]
        assert difference == pytest.approx(found[score] - found["against"][score], abs=0.11)
        return found, tested.get("p_value") or tested["bleu_p_value"]

    found, p_value = evaluate("a", f"b/seed_0,b/seed_1/{file}")
    assert p_value > 0.3 and found["std"][score] > 5 and "seeds" in found["p_value_covers"]
    assert evaluate("good", "bad")[1] < 0.01 and not caplog.text
    found, p_value = evaluate("a/seed_0", "a/seed_1")
    assert (
        p_value < 0.01 and found["p_value_covers"] == ["sentences"] and "--repeats" in caplog.text
    )
