"""What slotmix 0.1 stored opens whole, and carries on as it would have.

Each workdir was stopped in the middle, and expected.json has how that version went on from there.
"""

import json
import shutil
from pathlib import Path

import pytest

from mixseq import tagging
from slotmix import formats
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import loop

from ... import tiny

STORED = Path(__file__).parents[2] / "stored/tagging"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
QUERY = {"flagfile": "small.flags", "pool": "pool.csv", "size": 6}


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


def losses(workdir):
    rows = map(json.loads, formats.read_lines(f"{workdir}/metrics.jsonl"))
    return pytest.approx([row["loss"] for row in rows if "loss" in row], rel=1e-3)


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


def test_a_training_resumes_with_its_optimiser(call, steps):
    call("train", flagfile="small.flags", task="tagger", train="train.conll", workdir="tagger")
    assert len(steps) == 40 and losses("tagger") == EXPECTED["tagger_losses"]


def test_a_simulation_resumes_with_its_labels(call, steps):
    labelled = Path("active/labelled.conll").read_text()
    flags = {"train": "train.conll", "test": "train.conll", "initial": 12, "size": 6, "rounds": 1}
    call("train", flagfile="small.flags", task="active", workdir="active", **flags)
    assert len(steps) == 40 and losses("active") == EXPECTED["active_losses"]
    assert [point["f1"] for point in curve("active")] == EXPECTED["active_f1"]
    assert Path("active/labelled.conll").read_text() == labelled


def test_a_simulations_labels_are_never_laid_on_another_pool():
    with pytest.raises(InputError, match="of another pool"):
        tagging.simulate(formats.read_sentences("start.conll"), run=Run("active"))


def test_annotation_goes_on_with_its_labels_its_batch_and_its_tagger(call, steps):
    files = {name: Path(name).read_text() for name in ("query/labelled.conll", "2.conll")}
    printed = call("query", **QUERY, workdir="query", labelled="start.conll", output="2.conll")
    assert [printed[name] for name in ("sentences", "skipped", "waiting")] == [16, 1, 7]
    assert not steps and curve("query") == EXPECTED["query_curve"]
    assert {name: Path(name).read_text() for name in files} == files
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


def test_a_round_that_was_stopped_ends_as_it_would_have(call, steps):
    call("query", **QUERY, workdir="query_stopped", output="3.conll")
    assert len(steps) == 40 and losses("query_stopped") == EXPECTED["query_losses"]
    assert [s.text for s in formats.read_sentences("3.conll")] == EXPECTED["next_batch"]
