"""Two devices, and two processes on loopback, do what one device does. Each set-up starts once."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path

import filelock
import numpy as np
import pytest

from slotmix import storage
from slotmix.errors import InputError
from slotmix_launch import jobs

from ... import tiny
from . import test_loop as toy

_TAGGING = "--encoder={encoder} --perplexity_model= --head_width=16 --steps=40"
TASKS = {
    "slots": "--flagfile=slots_demo --max_utterances=200 --rounds=2 --steps=20 --clusters=16",
    "glove": "--flagfile=glove_demo --width=8 --epochs=4",
    "translate": "--task=translate --train={pairs} --dev={pairs} --beam=1 --layers=1 --width=16 "
    "--hidden=16 --heads=2 --batch_tokens=256 --max_tokens=2000 --reviews=2 --optimizer=adamw",
    "tagger": f"--flagfile=tagger_demo {_TAGGING}",
    "active": f"--flagfile=active_demo {_TAGGING} --rounds=2",
}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """The scene that trains a task, in a workdir of its name."""
    tiny.write_bert(encoder := tmp_path_factory.mktemp("encoder"))
    words = itertools.product(["one", "two", "six", "ten"], repeat=2)
    rows = [f"{a} {b}\t{b.upper()} {a.upper()}\n" for a, b in words]
    (pairs := encoder / "pairs.tsv").write_text("".join(["source\ttarget\n", *rows]))
    return lambda task, *more: [
        "command",
        *(flag.format(encoder=encoder, pairs=pairs) for flag in TASKS[task].split()),
        *(f"--workdir={task}", *more),
    ]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Makes a folder by name. The processes of pytest-xdist share it, so as to play only once."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def make(name, **copies):
        with filelock.FileLock(root / "making.lock"):
            if not (root / name).exists():
                (root / name).mkdir()
                for target, source in copies.items():
                    shutil.copytree(source, root / name / target)
        return root / name

    return make


def play(*workers, devices=1):
    """Runs a process for each (folder, scenes), with the folder as its disk and its cache."""
    with filelock.FileLock(workers[0][0] / "playing.lock"):
        if not (workers[0][0] / "outcome.json").exists():
            _run(workers, devices)
    return [
        json.loads((folder / "outcome.json").read_text()) | {"folder": folder}
        for folder, _ in workers
    ]


def _run(workers, devices):
    usual = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    usual |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    started = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.slotmix.runtime.worker", folder, json.dumps(scenes)],
            cwd=Path(__file__).parents[3],
            env=usual | {"SLOTMIX_CACHE": str(folder / "cache")},
        )
        for folder, scenes in workers
    ]
    try:
        assert not any(process.wait(900) for process in started)
    finally:
        for process in started:
            process.kill()


@pytest.fixture(scope="module")
def one(train, folders):
    scenes = {task: train(task) for task in TASKS}
    scenes["begun"] = train("translate", "--workdir=begun", "--max_minutes=1e-9")
    scenes |= {"work": ["work_of_a_device", 1001], "joined": ["joined"]}
    return play((folders("one"), scenes))[0]


@pytest.fixture(scope="module")
def two_devices(one, train, folders):
    folder = folders("two_devices", translate=one["folder"] / "begun")
    scenes = {task: train(task) for task in TASKS} | {"work": ["work_of_a_device", 1001]}
    return play((folder, scenes), devices=2)[0]


@pytest.fixture(scope="module")
def two_hosts(one, train, folders):
    """Only the first has a checkpoint to resume, and only the second has a warm cache."""
    first = folders("host_0", translate=one["folder"] / "begun")
    second = folders("host_1", cache=one["folder"] / "cache")
    (first / "only_here.txt").write_text("a b\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        joining = f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--hosts=2"

    def scenes(host):
        return {
            "translate": train("translate", *joining, f"--host={host}"),
            **{task: train(task) for task in TASKS if task != "translate"},
            "other_flag": train("glove", f"--seed={host}"),
            "no_file": train("glove", "--train=only_here.txt"),
            "refused": train("glove", "--workdir=translate"),
            "other_data": ["fit_other_data"],
            **{event: ["fit", event, 1, event] for event in ("sigterm", "late", "mistake", "stop")},
            "first_stops": ["fit", "first_stops", 0, "stop"],
            "resumed": ["fit", "sigterm"],
            **{name: [name] for name in ("spread", "addresses")},
        }

    return play((first, scenes(0)), (second, scenes(1)))


def losses(worker, task):
    rows = (worker["folder"] / task / "metrics.jsonl").read_text().splitlines()
    found = [row["loss"] for row in map(json.loads, rows) if "loss" in row]
    assert len(found) >= 2
    return found


def bought(worker):
    return (worker["folder"] / "active/labelled.conll").read_text()


def assert_same_training(worker, one, task):
    assert losses(worker, task) == pytest.approx(losses(one, task), rel=1e-3, abs=1e-4)
    assert worker[task]["compiled"] <= 1 >= one[task]["compiled"]  # Whatever the batch or round.
    if task == "active":
        assert bought(worker) == bought(one)


@pytest.mark.parametrize("task", TASKS)
def test_two_devices_give_the_loss_of_one(task, one, two_devices):
    assert_same_training(two_devices, one, task)


@pytest.mark.parametrize("task", TASKS)
def test_two_hosts_give_the_loss_of_one_and_only_the_first_has_results(task, one, two_hosts):
    first, second = two_hosts
    assert_same_training(first, one, task)
    assert json.loads(first[task]["printed"])["finished"]
    assert not second[task]["printed"] and not (second["folder"] / task).exists()


def test_a_host_encodes_only_its_share_of_the_pool(one, two_hosts):
    def encoded(worker):
        (path,) = worker["folder"].glob("cache/states/*.sqlite")
        with contextlib.closing(sqlite3.connect(path)) as cache:
            return cache.execute("SELECT COUNT(*) FROM blobs").fetchone()[0]

    assert 0.3 < encoded(two_hosts[0]) / encoded(one) < 0.7


def test_a_checkpoint_resumes_on_another_number_of_devices(one, two_devices, two_hosts):
    def first_row(folder):  # It holds a time, so only a run that was resumed has the same.
        return (folder / "metrics.jsonl").read_text().splitlines()[0]

    whole = storage.load_model(one["folder"] / "translate", "translate")[0]
    for folder in (worker["folder"] / "translate" for worker in (two_devices, two_hosts[0])):
        assert first_row(folder) == first_row(one["folder"] / "begun")
        for name, weights in storage.load_model(folder, "translate")[0].items():
            np.testing.assert_allclose(weights, whole[name], atol=2e-3)


def test_an_odd_number_of_rows_is_shared_out_too(one, two_devices):
    assert two_devices["work"] < 0.6 * one["work"]


def test_hosts_share_out_items_and_all_get_every_value(two_hosts):
    first, second = (host["spread"] for host in two_hosts)
    assert first["sums"] == second["sums"] == [n**4 for n in range(40)]
    assert sorted(first["own"] + second["own"]) == list(range(40)) and 10 < len(first["own"]) < 30


def test_hosts_stop_at_the_same_step_and_resume_from_the_first_ones_disk(two_hosts):
    for host in two_hosts:
        assert host["sigterm"] == f"signal {signal.SIGTERM:d}"
        for scene, steps in {"late": 7, "first_stops": 10, "stop": 20, "resumed": 20}.items():
            assert host[scene]["step"] == steps
            np.testing.assert_allclose(host[scene]["weights"], toy.expected(steps)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ("mistake", "host 1: a bad line"),
        ("no_file", "host 1: only_here.txt: no such file"),
        ("refused", "host 0: translate: holds another run"),
        ("other_flag", "--seed is 0 on host 0 but 1 on host 1"),
        ("other_data", "the checksum of a batch is"),
    ],
)
def test_a_mistake_on_one_host_ends_the_job_on_both(scene, message, two_hosts):
    assert all(host[scene].startswith(message) for host in two_hosts)


def test_sigterm_still_reaches_a_host_that_has_just_joined(folders):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    scenes = [{"join": ["join", address, 2, host], "end": ["terminate"]} for host in (0, 1)]
    outcomes = play(*zip([folders("joining_0"), folders("joining_1")], scenes))
    assert [outcome["end"] for outcome in outcomes] == [f"signal {signal.SIGTERM:d}"] * 2


def test_only_a_job_with_a_coordinator_joins_and_on_loopback_it_stays_there(one, two_hosts):
    assert not one["joined"]
    assert [host["addresses"] for host in two_hosts] == [["127.0.0.1"]] * 2


@pytest.mark.parametrize(
    "flags",
    [
        {"hosts": 2, "host": 0},
        {"coordinator": "slurn"},
        {"coordinator": "127.0.0.1:8476"},
        {"coordinator": "127.0.0.1:8476", "hosts": 2, "host": 2},
    ],
)
def test_flags_that_cannot_join_are_refused_at_once(flags):
    with pytest.raises(InputError, match="--coordinator"):
        jobs.Job(workdir="run", **flags)
