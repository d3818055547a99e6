"""No command writes over a file that a person edited."""

import shutil
from pathlib import Path

import fsspec
import pytest

from slotmix import storage
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import overwriting


@pytest.fixture(autouse=True)
def text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("the cat sat on the mat\nthe dog sat on the cat\n")
    Path("b.txt").write_text("other words\n")


@pytest.fixture
def train(call):
    usual = {"task": "glove", "train": "a.txt", "workdir": "run", "min_count": 1, "epochs": 3}
    return lambda **flags: call("train", **usual | flags)


def edit(name):
    """Adds a line to a file, and returns a check that it is still as edited."""
    with fsspec.open(name, "ab") as file:
        file.write(b"\n# mine\n")
    system, path = fsspec.core.url_to_fs(name)
    edited = system.cat_file(path)
    return lambda: system.cat_file(path) == edited


@pytest.mark.parametrize("output", ["o.conll", "new/o.jsonl", "memory://edits/o.conll"])
def test_an_output_is_replaced_until_it_is_edited(output, call):
    for given in ("a.txt", "b.txt", "a.txt"):
        call("convert", input=given, output=output)
    is_kept = edit(output)
    with pytest.raises(InputError, match="has been edited"):
        call("convert", input="b.txt", output=output)
    assert is_kept() and not list(Path().rglob("*~"))


def test_an_edited_companion_of_an_output_is_left_alone(call):
    call("convert", input="sample:bookings_test.conll", output="tasks.json")
    is_kept = edit("tasks.config.xml")
    with pytest.raises(InputError, match="tasks.config.xml: has been edited"):
        call("convert", input="sample:bookings_test.conll", output="tasks.json")
    assert is_kept()


def test_a_file_of_unknown_origin_is_kept_beside_the_output(call, caplog):
    Path("gold.conll").write_text("Oslo\tB-city\n")
    Path("gold.conll.~1~").write_text("an older one")
    Path("empty.conll").touch()
    for output in ("gold.conll", "empty.conll") * 2:
        call("convert", input="b.txt", output=output)
    kept = {path.name: path.read_text() for path in Path().glob("*~")}
    assert kept == {"gold.conll.~1~": "an older one", "gold.conll.~2~": "Oslo\tB-city\n"}
    assert "gold.conll.~2~" in caplog.text


@pytest.mark.parametrize("name", ["vocab.txt", "run.flags"])
def test_a_workdir_knows_its_edits_wherever_it_is_moved(name, train, monkeypatch):
    train()
    shutil.move("run", "moved")
    monkeypatch.setenv("SLOTMIX_CACHE", "another machine")
    is_kept = edit(f"moved/{name}")
    with pytest.raises(InputError, match=f"moved/{name}: has been edited"):
        train(workdir="moved")
    assert is_kept()
    Path("moved", name).rename("mine.txt")
    assert train(workdir="moved")["finished"] and not list(Path().rglob("*~"))


def test_an_edit_in_a_bucket_is_left_alone(train):
    train(workdir="memory://edits/run")
    is_kept = edit("memory://edits/run/vocab.txt")
    with pytest.raises(InputError, match="memory://edits/run/vocab.txt: has been edited"):
        train(workdir="memory://edits/run")
    assert is_kept()


class Result:
    def save(self, folder):
        storage.write_text(folder / "tags.txt", "ours")


def test_an_edit_made_while_a_job_runs_is_left_alone():
    with Run.open("run", {}) as run:
        run.keep(Result())
        is_kept = edit("run/tags.txt")
        with pytest.raises(InputError, match="has been edited"):
            run.keep(Result())
    assert is_kept()


def test_a_kill_just_before_a_file_takes_its_place_leaves_no_edit():
    with overwriting.protecting("o.txt"):
        storage.write_text("o.txt", "first")
        overwriting.approve("o.txt", Path("b.txt"))
        storage.write_text("o.txt", "third")
    assert Path("o.txt").read_text() == "third"


def test_a_script_that_corrects_an_output_makes_an_edit(call):
    call("convert", input="a.txt", output="o.conll")
    storage.write_text("o.conll", "corrected\tO\n")
    with pytest.raises(InputError, match="has been edited"):
        call("convert", input="a.txt", output="o.conll")
