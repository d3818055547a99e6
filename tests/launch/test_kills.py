"""Kills each task at random moments. SLOTMIX_KILLS sets how many runs of each; the default is 1."""

import json
import multiprocessing
import os
import random
import signal
import time

import numpy as np
import pytest

from slotmix import run, storage
from slotmix.runtime import overwriting
from slotmix_launch import cli, tasks, train

from .. import tiny

KILLS = int(os.environ.get("SLOTMIX_KILLS", 1))
_TAGGING = "--encoder={encoder} --perplexity_model= --head_width=16 --batch_size=128"
SMALL = {
    "slots": "--flagfile=slots_demo --max_utterances=200 --rounds=5 --steps=25 --clusters=16",
    "glove": "--flagfile=glove_demo --width=8 --epochs=40",
    "translate": "--task=translate --train=sample:en_de_dev.tsv --dev={pairs} --beam=1 "
    "--layers=1 --width=16 --hidden=16 --heads=2 --batch_tokens=256 --max_tokens=8000 --reviews=2 "
    "--vocabulary_size=400",
    "tagger": f"--flagfile=tagger_demo {_TAGGING} --steps=200",
    "active": f"--flagfile=active_demo {_TAGGING} --steps=60 --rounds=2",
}
TIMES = {"seconds", "train_seconds"}


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    tiny.write_bert(folder)
    (folder / "dev.tsv").write_text("source\ttarget\nThe dog runs.\tDer Hund rennt.\n")
    files = {"encoder": folder, "pairs": folder / "dev.tsv"}
    return lambda task, workdir, seconds=0: [
        *(flag.format(**files) for flag in SMALL[task].split()),
        *(f"--workdir={workdir}", f"--checkpoint_seconds={seconds}"),
    ]


@pytest.fixture(scope="module")
def start():
    """Starts `train` in a new process, forked from one that has already imported the libraries."""
    context, started = multiprocessing.get_context("forkserver"), []
    context.set_forkserver_preload(
        [f"{package}.training" for package in ("mixseq.tagging", "mixseq.translation")]
        + ["slot_induction.induction", "slotmix_launch.train", "matplotlib.figure", "pytest"]
    )

    def start(argv):
        started.append(context.Process(target=cli.run, args=(train.main, argv)))
        started[-1].start()
        return started[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_PLATFORMS", "cpu")
        # The server imports JAX before a command can choose its devices.
        patch.setenv("JAX_NUM_CPU_DEVICES", "2")
        yield start
    for process in started:
        process.kill()


def progress(workdir):
    """0 until the workdir is taken, then 1 more than its rows of metrics."""
    metrics = workdir / "metrics.jsonl"
    return metrics.read_bytes().count(b"\n") + 1 if metrics.exists() else int(workdir.exists())


def wait_for(mark, workdir, process):
    while process.is_alive() and progress(workdir) < mark:
        time.sleep(0.002)


def exit_code(process):
    process.join()
    return process.exitcode


def untimed(value):
    if isinstance(value, dict):
        return {name: untimed(item) for name, item in value.items() if name not in TIMES}
    return list(map(untimed, value)) if isinstance(value, list) else value


def outcome(workdir):
    """Every file that a run leaves, but for how long it took."""
    found = {}
    for path in workdir.iterdir():
        if path.suffix == ".safetensors":
            arrays, about = storage.read_arrays(path)
            found[path.name] = untimed(about), {name: a.tobytes() for name, a in arrays.items()}
        elif path.suffix in (".json", ".jsonl"):
            text = path.read_text("utf-8")
            rows = text.splitlines() if path.suffix == ".jsonl" else [text]
            found[path.name] = untimed(list(map(json.loads, rows)))
        elif path.name not in (".lock", "checkpoints", overwriting.LOG):
            found[path.name] = path.name == "report.html" or path.read_bytes()
    return found


def test_every_task_is_killed():
    assert set(SMALL) == set(tasks.handlers("train"))


@pytest.mark.parametrize("task", SMALL)
def test_a_killed_run_ends_as_an_uninterrupted_one(task, flags, start, tmp_path):
    whole = start(flags(task, tmp_path / "whole"))
    reached = {}  # When the run got to each mark.
    while whole.is_alive():
        reached.setdefault(progress(tmp_path / "whole"), time.monotonic())
        time.sleep(0.01)
    assert whole.exitcode == 0
    expected, marks = outcome(tmp_path / "whole"), list(reached)
    lasted = dict(zip(marks, np.diff([*reached.values(), time.monotonic()])))
    assert run.FILES <= set(expected) <= run.FILES.union(tasks.outputs(task))

    # Moments drawn evenly in time would nearly all fall while a small run starts or compiles.
    rng = random.Random(task)
    for number in range(KILLS):
        mark = {1: marks[1], 2: marks[-1]}.get(number % 5) or rng.choice(marks[2:])
        for delay in (rng.random() * lasted[mark] / 4**attempt for attempt in range(5)):
            workdir = tmp_path / f"{number}_{delay}"
            process = start(flags(task, workdir))
            wait_for(mark, workdir, process)
            process.join(delay)
            process.kill()
            if exit_code(process):  # Otherwise the run had ended, so try sooner.
                break
        assert process.exitcode == -signal.SIGKILL
        print(
            f"{task}: killed {delay:.3f} s after mark {mark} of {marks[-1]}:", os.listdir(workdir)
        )
        assert exit_code(start(flags(task, workdir))) == 0
        assert outcome(workdir) == expected


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["sigterm", "ctrl-c"])
def test_a_signal_saves_and_gives_the_shells_exit_code(number, flags, start, tmp_path):
    if signal.getsignal(number) is signal.SIG_IGN:
        pytest.skip("a background job ignores Ctrl-C")
    process = start([*flags("glove", tmp_path, seconds=1000), "--epochs=1000000"])
    wait_for(3, tmp_path, process)
    os.kill(process.pid, number)
    assert exit_code(process) == 128 + number
    saved = storage.read_arrays(tmp_path / "checkpoints/glove.safetensors")[1]
    assert saved["at"]["step"] == progress(tmp_path) - 1 >= 2
