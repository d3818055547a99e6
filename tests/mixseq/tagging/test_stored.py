"""What slotmix 0.1 stored opens whole, and carries on.

Each workdir was stopped in the middle, and expected.json has what that version made of it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from mixseq import tagging
from slotmix import formats
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import loop

from ... import tiny

STORED = Path(__file__).parents[2] / "stored/tagging"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
QUERY = {"flagfile": "small.flags", "pool": "pool.csv", "size": 6, "folds": 0}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "project"))
    tiny.write_bert(Path("encoder"))


@pytest.fixture
def steps(monkeypatch):
    """Has an item for each step of training."""
    taken, apply = [], loop._apply
    monkeypatch.setattr(loop, "_apply", lambda *arguments: taken.append(1) or apply(*arguments))
    return taken


def curve(workdir):
    return json.loads(Path(workdir, "result.json").read_bytes())["curve"]


def test_a_tagger_gives_the_same_tags():
    found = tagging.Tagger.load("tagger", encoder="encoder").predict(
        formats.read_sentences("train.conll")[:8]
    )
    assert [" ".join(sentence.tags) for sentence in found] == EXPECTED["tags"]


@pytest.mark.parametrize(("workdir", "count"), [("tagger", 0), ("active", 18), ("query", 16)])
def test_a_result_loads_and_shows_itself(workdir, count):
    result = tagging.Result.load(workdir, encoder="encoder")
    assert len(result.labelled) == count and "Labelled words" in result.html()


def test_a_training_resumes_with_its_weights_and_its_optimiser(call, steps):
    before, _ = Run("tagger").restore("tagger")
    flags = {"flagfile": "small.flags", "task": "tagger", "mixup": "span", "folds": 0}
    call("train", **flags, train="train.conll", workdir="tagger")
    after, about = Run("tagger").restore("tagger")
    assert len(steps) == 40 and about["at"]["step"] == 60 and about["history"][0]["step"] == 20
    kernels = (arrays["params/word/kernel"].ravel() for arrays in (before, after))
    assert 0.8 < np.corrcoef(*kernels)[0, 1] < 1


def test_a_simulation_resumes_with_its_labels_and_its_curve(call):
    labelled = Path("active/labelled.conll").read_text()
    flags = {"train": "train.conll", "test": "train.conll", "initial": 12, "size": 6, "rounds": 1}
    call("train", flagfile="small.flags", task="active", workdir="active", mixup="span", **flags)
    assert [point["sentences"] for point in curve("active")] == [12, 18]
    assert curve("active")[0]["f1"] == EXPECTED["active_f1"][0]
    assert Path("active/labelled.conll").read_text() == labelled


def test_a_simulations_labels_are_never_laid_on_another_pool():
    with pytest.raises(InputError, match="of another pool"):
        tagging.simulate(formats.read_sentences("start.conll"), run=Run("active"))


def test_annotation_goes_on_with_its_labels_its_batch_and_its_curve(call):
    labelled, batch = Path("query/labelled.conll").read_text(), formats.read_sentences("2.conll")
    printed = call("query", **QUERY, workdir="query", labelled="start.conll", output="2.conll")
    assert [printed[name] for name in ("sentences", "skipped", "waiting")] == [16, 1, 7]
    for point, expected in zip(curve("query"), EXPECTED["query_curve"], strict=True):
        assert point.items() >= expected.items()
    assert Path("query/labelled.conll").read_text() == labelled
    assert [s.text for s in formats.read_sentences("2.conll")] == [s.text for s in batch]
    assert (
        '<Label value="date"/>'
        in Path(call("query", **QUERY, workdir="query", output="3.json")["config"]).read_text()
    )
    assert not any(b"hidden" in path.read_bytes() for path in Path("query").rglob("*.*"))
    unread = shutil.copy("2.conll", "unread.conll")
    assert call("query", **QUERY, workdir="query", labelled=unread)["new"] == 0


def test_a_label_deleted_before_the_upgrade_is_withdrawn(call):
    kept = Path("query/labelled.conll")
    kept.write_text(kept.read_text().partition("\n\n")[2])
    assert call("query", **QUERY, workdir="query")["sentences"] == 15


def test_a_round_that_was_stopped_keeps_its_labels(call):
    labelled = Path("query_stopped/labelled.conll").read_text()
    assert call("query", **QUERY, workdir="query_stopped", output="3.conll")["asked"] == 6
    assert Path("query_stopped/labelled.conll").read_text() == labelled
    assert not Path("query_stopped/checkpoints/tagger.safetensors").exists()
