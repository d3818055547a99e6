"""Inputs, outputs and workdirs at a URL. fsspec's in-memory file system stands in for a bucket."""

import itertools
import subprocess
import sys
from pathlib import Path

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from slotmix import corpora, formats, storage
from slotmix.errors import InputError
from slotmix.run import Run

from ... import tiny
from . import test_loop as toy

TEXT = b"the cat sat on the mat\nthe dog sat on the cat\n"


@pytest.fixture(autouse=True)
def bucket(monkeypatch, tmp_path):
    """An empty file system. Nothing may be left in the working directory."""
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    monkeypatch.setattr(MemoryFileSystem, "pseudo_dirs", [""])
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    yield fsspec.filesystem("memory")
    assert not list(Path().iterdir())


@pytest.fixture
def train(call, bucket):
    bucket.pipe("b/text.txt", TEXT)
    usual = {"train": "memory://b/text.txt", "workdir": "memory://b/run", "epochs": 3}
    return lambda **flags: call("train", task="glove", min_count=1, **usual | flags)


def contents(bucket, folder):
    return {name.removeprefix(f"/{folder}/"): bucket.cat(name) for name in bucket.find(folder)}


def test_a_mirrored_run_resumes_from_the_bucket_alone_and_ends_as_a_local_one(
    train, call, bucket, tmp_path
):
    whole = train(workdir=tmp_path / "whole")
    assert not train(max_minutes=1e-9)["finished"]
    first_row = bucket.cat("b/run/metrics.jsonl")
    assert train() == whole | {"report": "memory://b/run/report.html"}
    mirrored, local = contents(bucket, "b/run"), tmp_path / "whole"
    assert set(mirrored) == {str(p.relative_to(local)) for p in local.rglob("*") if p.is_file()}
    assert mirrored["vectors.bin"] == (local / "vectors.bin").read_bytes()
    assert mirrored["metrics.jsonl"].startswith(first_row)  # With its time, so not trained again.
    assert storage.model_task(corpora.locate("memory://b/run/")) == "glove"
    again = call("train", flagfile="memory://b/run/run.flags", workdir="memory://b/again")
    assert again["cost"] == whole["cost"]


def test_a_mirror_is_refused_as_a_local_folder_is_and_nothing_changes(train, bucket):
    train()
    bucket.pipe({"b/other.txt": TEXT * 2, "b/mine/result.json": b"mine"})
    before = contents(bucket, "b")
    for flags, message in [
        ({"seed": 1}, "memory://b/run: holds another run, with --seed=0"),
        ({"train": "memory://b/other.txt"}, "holds another run, with --train="),
        ({"train": "memory://b/run/vocab.txt"}, "a file that a run writes"),
        ({"workdir": "memory://b/mine"}, "memory://b/mine: already holds result.json"),
        ({"workdir": "memory://b/other.txt"}, "a file, not a folder"),
    ]:
        with pytest.raises(InputError, match=message):
            train(**flags)
    assert contents(bucket, "b") == before


def fit(url, **options):
    with Run.open(url, {"job": "toy"}, checkpoint_seconds=0) as run:
        return toy.fit(run, **options)


def test_a_mirror_that_is_cut_off_in_any_upload_still_resumes(monkeypatch):
    expected, put_file = toy.fit(Run()), MemoryFileSystem.put_file
    for fatal in itertools.count():
        uploads = itertools.count()

        def cut_off(self, source, target, uploads=uploads, fatal=fatal):
            if next(uploads) < fatal:
                return put_file(self, source, target)
            self.pipe_file(target, Path(source).read_bytes()[:9])
            raise ConnectionError("cut off")

        with monkeypatch.context() as patch:
            patch.setattr(MemoryFileSystem, "put_file", cut_off)
            try:
                fit(f"memory://b/{fatal}")
                break
            except InputError as error:
                assert "cannot write: cut off" in str(error)
        assert np.array_equal(fit(f"memory://b/{fatal}"), expected)
    assert fatal >= 10  # The lease, run.json, and four checkpoints with their metrics.


def test_of_two_processes_the_later_keeps_the_mirror(bucket):
    with (
        pytest.raises(InputError, match="another process has taken over"),
        Run.open("memory://b/run", {"job": "toy"}) as earlier,
    ):
        fit("memory://b/run")
        before = contents(bucket, "b")
        earlier.save("toy", {})
    assert contents(bucket, "b") == before


def test_a_discarded_checkpoint_leaves_the_mirror_and_a_users_file_stays(bucket):
    bucket.pipe("b/run/job.log", b"started")
    fit("memory://b/run")
    with Run.open("memory://b/run", {"job": "toy"}) as run:
        run.discard("toy")
    assert set(contents(bucket, "b/run")) == {
        *(".lock", "job.log", "metrics.jsonl", "run.json", "slotmix.sha256")
    }


def test_an_input_is_read_with_the_files_beside_it_and_afresh_once_it_changes(bucket):
    bucket.pipe({"b/snips/seq.in": b"to oslo\n", "b/snips/seq.out": b"O B-city\n"})
    for url in ("memory://b/snips", "memory://b/snips/seq.in"):
        assert list(formats.read_sentences(url)[0].tags) == ["O", "B-city"]
    bucket.pipe("b/snips/seq.out", b"O B-town\n")
    assert list(formats.read_sentences("memory://b/snips")[0].tags) == ["O", "B-town"]


def test_predict_reads_a_model_and_writes_its_output_there(call, bucket, tmp_path):
    tiny.write_bert(tmp_path)
    flags = {"encoder": tmp_path, "perplexity_model": "", "head_width": 16, "steps": 2, "test": ""}
    call("train", flagfile="tagger_demo", workdir="memory://b/run", **flags)
    bucket.pipe("b/new.txt", TEXT)
    files = {"model": "memory://b/run", "input": "memory://b/new.txt"}
    call("predict", **files, output="memory://b/new.conll.gz")
    call("predict", **files, output=tmp_path / "new.conll.gz")
    assert bucket.cat("b/new.conll.gz") == (tmp_path / "new.conll.gz").read_bytes()
    for output in ("memory://b/new.txt", "memory://b/run/result.json"):
        with pytest.raises(InputError, match="choose another file"):
            call("predict", **files, output=output)
    with pytest.raises(InputError, match="--edits must be a local path"):
        call("curate", model="memory://b/run")


def test_a_url_that_cannot_be_read_gets_one_line(monkeypatch):
    known = sys.modules["fsspec.registry"].known_implementations
    monkeypatch.setitem(known, "absent", {"class": "no_such_package.System", "err": "install it"})
    for url, message in {
        "memory://b/none.txt": "memory://b/none.txt: cannot read: no such file",
        "absent://b/a.txt": "needs another package: install it",
        "unheard://b/a.txt": "Protocol not known",
    }.items():
        with pytest.raises(InputError, match=message):
            formats.read_lines(url)


def test_without_a_url_fsspec_is_not_imported():
    script = (
        "import sys; from slotmix_launch import cli; from slotmix import formats; "
        "formats.read_lines('sample:en_de_dev.tsv'); print({'fsspec', 'jax'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"
