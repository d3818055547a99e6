import importlib.util
import itertools
import json
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest

import slot_induction
from slot_induction import scores
from slotmix import formats
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span

QUICK = {"flagfile": "slots_offline", "rounds": 5, "steps": 4, "min_quality": 0}


def test_train_predict_and_evaluate(call, planted, sketch, tmp_path):
    gold, workdir, output = tmp_path / "gold.conll", tmp_path / "run", tmp_path / "new.conll"
    formats.write_sentences(gold, planted[:200])
    printed = call("train", train=gold, workdir=workdir, **QUICK)
    slots = json.loads((workdir / "slots.json").read_text())["slots"]
    assert slots == [slot.as_json() for slot in sketch.slots]  # Though that had no tags.
    assert {"name", "score", "frequency", "coherence", "values"} <= set(slots[0])
    assert printed["finished"] and printed["slots"] == len(slots)

    call("predict", model=workdir, input=gold, output=output)
    assert output.read_text() == (workdir / "tagged.conll").read_text()
    files = {"gold": gold, "predicted": output, "slots": workdir / "slots.json", "against": gold}
    found = call("evaluate", task="slots", **files)
    assert found.pop("against") == {"named_f1": 100, "as_is_f1": 100, "loose_f1": 100}
    assert found.pop("p_value") < 0.05 and found.pop("p_value_covers") == ["sentences"]
    assert found.pop("interval")[0] < found.pop("f1_difference") < 0
    assert found == slot_induction.evaluate(
        planted[:200], sketch.tagged, [s["name"] for s in slots]
    )


@pytest.mark.parametrize("tags", ["", "\tO", "\tnot-a-tag"])
def test_the_tag_column_is_not_read(tags, call, few, sketch, tmp_path):
    rows = ("".join(f"{word}{tags}\n" for word in line.split()) for line in few)
    (tmp_path / "a.conll").write_text("\n".join(rows))
    call("train", train=tmp_path / "a.conll", workdir=tmp_path / "run", **QUICK)
    assert slot_induction.Induction.load(tmp_path / "run").slots == sketch.slots


def test_predict_keeps_blank_lines_and_other_fields(call, sketch, tmp_path):
    sketch.model.save(tmp_path / "run")
    texts = ["fly from new york to boston", "", "我想訂餐廳", "word " * 900]
    formats.write_lines(tmp_path / "a.txt", texts)
    rows = [json.dumps({"text": text, "id": f"u{n}"}) for n, text in enumerate(texts)]
    formats.write_lines(tmp_path / "a.jsonl", rows)
    for name in ("a.txt", "a.jsonl"):
        call("predict", model=tmp_path / "run", input=tmp_path / name, output=tmp_path / "b.jsonl")
        written = list(map(json.loads, formats.read_lines(tmp_path / "b.jsonl")))
        assert [row["text"] for row in written] == texts
    assert [row["id"] for row in written] == ["u0", "u1", "u2", "u3"]


def test_tagging_does_not_wait_for_jax(sketch, tmp_path):
    sketch.model.save(tmp_path)
    code = (
        "import sys, slot_induction as s; s.CuratedModel.load(sys.argv[1]).predict(['to boston'])"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; print(*sys.modules)", tmp_path]
    )
    assert not {b"jax", b"matplotlib", b"scipy.optimize"} & set(loaded.split())


def test_seeds_in_yaml_stay_text(call, few, tmp_path):
    texts = [text.replace("monday", "no").replace("pasta", "007") for text in few]
    formats.write_lines(tmp_path / "a.txt", texts)
    (tmp_path / "seeds.yaml").write_text("day: [no, friday]\nmeal:\n\t- 007\n\t- sushi\n")
    files = {"train": tmp_path / "a.txt", "seeds": tmp_path / "seeds.yaml"}
    call("train", workdir=tmp_path / "run", **files, **QUICK)
    values = {s.name: dict(s.values) for s in slot_induction.Induction.load(tmp_path / "run").slots}
    assert "no" in values["day"] and "007" in values["meal"]


def test_an_encoder_that_cannot_be_had_names_the_offline_flagfile(call, tmp_path, monkeypatch):
    def offline(*arguments):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    flags = {"train": "sample:utterances_en.txt", "encoder": "nobody/nothing", "workdir": tmp_path}
    with pytest.raises(InputError, match="could not be downloaded.*slots_offline"):
        call("train", flagfile="slots", **flags)
    assert not (tmp_path / "slots.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"train": "missing.txt"}, "missing.txt"),
        ({"train": "empty.txt"}, "empty.txt|too little"),
        ({"train": "short.txt"}, "too little text"),
        ({"seeds": "short.txt"}, "short.txt"),
        ({"seeds": "broken.yaml"}, "broken.yaml"),
        ({"vectors": "short.txt"}, "short.txt"),
        ({"clusters": 1}, "--clusters"),
        ({"rewards": ""}, "--rewards"),
        ({"rewards": "glove,luck"}, "--rewards=luck"),
        ({"seed_from_spans": True}, "seed"),
    ],
    ids=str,
)
def test_bad_input_is_named(flags, message, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"empty.txt": "", "short.txt": "fly me\n", "broken.yaml": "a: [b"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        call("train", flagfile="slots_demo", workdir="run", **flags)


def test_named_f1_is_the_best_of_all_namings(rng):
    for _ in range(30):
        hits = rng.integers(8, size=(4, 3)) * (rng.random((4, 3)) < 0.7)
        found, wanted = hits.sum(1) + rng.integers(1, 30, 4), hits.sum() + 5
        namings = (
            [(slot, gold) for gold, slot in enumerate(chosen) if slot is not None]
            for chosen in itertools.permutations([*range(4), None, None, None], 3)
        )
        best = max(
            2 * sum(hits[pair] for pair in pairs) / (sum(found[k] for k, _ in pairs) + wanted)
            for pairs in namings
        )
        assert scores.named_f1(hits, found, wanted) == pytest.approx(best)


def test_predictions_for_other_text_are_refused():
    gold = [Sentence.from_tokens(["to", "rome"], ["O", "B-city"])]
    for predicted in ([], [Sentence.from_tokens(["to", "oslo"], ["O", "B-city"])]):
        with pytest.raises(InputError):
            slot_induction.evaluate(gold, predicted)


@pytest.mark.parametrize("kept", [0.8, 0.35, 0])
def test_evaluate_agrees_with_the_reference_scorer(kept, data, call, tmp_path):
    spec = importlib.util.spec_from_file_location("scorer", data.parent / "tools/score_slots.py")
    spec.loader.exec_module(scorer := importlib.util.module_from_spec(spec))
    rng, gold = np.random.default_rng(0), data / "slots/snips/test.conll"

    def spoil(start, end, label):
        if rng.random() < kept:  # Some slots are merged, and some are split.
            return Span(start, end, f"{label[:4]}{rng.integers(1 + len(label) % 2)}")
        return Span(end - 1, end, f"junk{rng.integers(5)}")

    tagged = [
        s.with_spans(spoil(*span) for span in s.spans if kept) for s in formats.read_sentences(gold)
    ]
    names = rng.permutation(sorted({"unused", *(span.label for s in tagged for span in s.spans)}))
    files = {"predicted": tmp_path / "tagged.conll", "slots": tmp_path / "slots.json"}
    formats.write_sentences(files["predicted"], tagged)
    files["slots"].write_text(json.dumps({"slots": [{"name": name} for name in names]}))
    found = call("evaluate", task="slots", gold=gold, **files)
    assert found.items() >= scorer.score(gold, *files.values()).items()


@pytest.mark.parametrize("corpus", ["support", "restaurants8k"])
def test_evaluate_agrees_with_the_reference_scorer_of_turns(
    corpus, data, call, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(data.parent / "tools")
    scorer, rng = importlib.import_module("score_turns"), np.random.default_rng(0)
    turns = scorer.read_turns(data / f"turns/{corpus}.jsonl.gz")[:1500]

    def spoil(turn):
        """Some spans lose their first word or change their slot, and agents get some too."""
        text, found = turn["text"], []
        for span in turn.get("spans", [{"start": 0, "end": len(text.split()[0]), "label": "x"}]):
            start = span["start"] + (
                text[span["start"] : span["end"]].find(" ") + 1
            ) * rng.integers(2)
            found.append(span | {"start": int(start), "label": span["label"][: rng.integers(1, 3)]})
        return turn | {"spans": found}

    files = {name: tmp_path / f"{name}.jsonl" for name in ("gold", "predicted", "slots")}
    formats.write_lines(files["gold"], map(json.dumps, turns))
    formats.write_lines(files["predicted"], map(json.dumps, map(spoil, turns)))
    files["slots"].write_text(json.dumps({"slots": [{"name": name} for name in "xidtpne"]}))
    assert call("evaluate", task="slots", **files) == scorer.score(*files.values())
