"""What slotmix 0.1 stored opens whole, and carries on as it would have.

The workdir was stopped in the middle, and expected.json has how that version went on from there.
Its text repeats a phone number, of which that version made a piece.
"""

import json
import shutil
from pathlib import Path

import pytest

from mixseq import translation

from ... import searching

STORED = Path(__file__).parents[2] / "stored/translation"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "project"))


def test_a_result_shows_itself_and_gives_the_same_translations():
    result = translation.Result.load("workdir")
    assert result.summary["steps"] == len(result.history) == 21 and "Training loss" in result.html()
    found = result.translator.candidates(["one two", "call three"])
    for ours, theirs in zip(sum(found, []), sum(EXPECTED["candidates"], []), strict=True):
        assert ours == (theirs[0], pytest.approx(theirs[1], rel=1e-4))


def test_a_training_resumes_with_its_optimiser_and_its_vocabulary(call):
    before = translation.Result.load("workdir")
    for _ in ("resumed", "already finished"):
        call("train", flagfile="small.flags", workdir="workdir")
        after = translation.Result.load("workdir")
        assert after.history[:21] == before.history
        assert [row["loss"] for row in after.history] == pytest.approx(EXPECTED["losses"], rel=1e-3)
        assert after.translator.vocabulary.serialized == before.translator.vocabulary.serialized


def test_a_new_run_on_that_text_keeps_the_phone_number_out_of_every_file(call):
    call("train", flagfile="small.flags", workdir="new")
    assert "model.safetensors" in searching.holders("workdir", ["0207946"])
    assert not searching.holders("new", ["0207946"])
