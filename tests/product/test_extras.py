import json
import struct
import sys

import pytest
from tensorboardX.proto.event_pb2 import Event

import slot_induction
from mixseq import translation
from slotmix import chinese, formats, tensorboard
from slotmix.errors import InputError
from slotmix.run import Run


def scalars(folder):
    """The (step, value) of each tag in the newest event file, read as TFRecords."""
    rest, found = max(folder.glob("tensorboard/events.*")).read_bytes(), {}
    while rest:
        (size,) = struct.unpack_from("<Q", rest)
        event, rest = Event.FromString(rest[12 : 12 + size]), rest[16 + size :]
        for value in event.summary.value:
            found.setdefault(value.tag, []).append((event.step, value.simple_value))
    return found


def test_tensorboard_gets_the_metrics_of_a_run_even_after_it_has_finished(call, tmp_path):
    flags = {"flagfile": "glove_demo", "workdir": tmp_path, "epochs": 2}
    call("train", **flags)
    assert not (tmp_path / "tensorboard").exists()
    call("train", **flags, tensorboard=True)
    rows = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert rows
    assert scalars(tmp_path)["glove/loss"] == [(r["step"], pytest.approx(r["loss"])) for r in rows]


def test_rounds_make_one_curve_and_rows_without_a_step_are_counted(tmp_path):
    with tensorboard.watching(run := Run(tmp_path)):
        for number in range(2):
            run.log(f"round_{number}_ab12", {"step": 5, "loss": 2.0})
            run.log(f"round_{number}_ab12", {"step": 10, "loss": 1.0})
            run.log("active", {"f1": 50.0 + number, "purchase_f1": None})
    assert scalars(tmp_path) == {
        "round/loss": [(5, 2), (10, 1), (15, 2), (20, 1)],
        "active/f1": [(0, 50), (1, 51)],
    }


def test_a_missing_extra_is_an_error_and_not_another_behaviour(monkeypatch, call, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    monkeypatch.setitem(sys.modules, "rjieba", None)
    chinese._cutter.cache_clear()
    for flag, extra in {"tensorboard": "tensorboard", "chinese_words": "chinese"}.items():
        with pytest.raises(InputError, match=f"--{flag} needs .* `{extra}` extra"):
            call("train", f"--{flag}", flagfile="glove_demo", workdir=tmp_path / flag)


def test_traditional_chinese_is_cut_into_words_and_keeps_its_characters():
    assert chinese.words("有義大利餐廳，don't 7:30") == [
        "有",
        "義大利",
        "餐廳",
        "，",
        "don't",
        "7:30",
    ]
    for line in formats.read_lines("sample:utterances_zh.txt"):
        assert "".join(chinese.words(line)) == "".join(line.split())
    for line in formats.read_lines("sample:utterances_en.txt"):
        assert chinese.words(line) == line.split()


def test_noise_takes_whole_chinese_words_and_adds_no_spaces():
    settings = translation.Augmenting(mix="none", chinese_words=True, swap=0.5)
    noised = translation.augment([("義大利餐廳", "an Italian restaurant")] * 20, settings)
    assert {pair.source for pair in noised} == {"義大利餐廳", "餐廳義大利"}


def test_glove_learns_vectors_for_chinese_words():
    settings = slot_induction.GloveSettings(chinese_words=True, epochs=2)
    learned = slot_induction.train_glove(formats.read_lines("sample:utterances_zh.txt"), settings)
    assert {"台北", "餐廳", "天氣"} <= set(learned.words)
