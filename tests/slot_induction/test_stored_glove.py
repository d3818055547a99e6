"""The GloVe workdir was stopped in the middle by slotmix 0.1; expected.json has how that ended."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from slot_induction import WordVectors

STORED = Path(__file__).parents[1] / "stored/glove"


def test_a_model_has_the_vectors_that_were_written_beside_it():
    model = WordVectors.load(STORED / "workdir")
    rows = np.loadtxt(STORED / "workdir/vectors.txt", str, encoding="utf-8")
    assert model.words == rows[:, 0].tolist() and model.words[0] in model.html()
    np.testing.assert_allclose(model.vectors, rows[:, 1:].astype(float), atol=1e-5)


def test_a_training_resumes_with_its_optimiser(call, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "project"))
    expected, before = json.loads(Path("expected.json").read_bytes()), WordVectors.load("workdir")
    call("train", flagfile="small.flags", workdir="workdir")
    after = WordVectors.load("workdir")
    assert after.history[: len(before.history)] == before.history
    assert [row["loss"] for row in after.history] == pytest.approx(expected["losses"], rel=1e-3)
    np.testing.assert_allclose(after.vectors, expected["vectors"], atol=1e-4)
