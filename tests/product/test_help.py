import collections
import importlib.metadata
import re
import typing

import pytest

from slotmix_launch import cli, tasks

EVERY_TASK = [(command, task) for command in cli.COMMANDS for task in tasks.handlers(command)]


def listed(text):
    return re.findall(r"^  --(\w+)", text, re.MULTILINE)


@pytest.mark.parametrize(("command", "task"), EVERY_TASK)
def test_the_help_of_a_task_has_its_own_flags_once_and_an_example(command, task, slotmix):
    *groups, _ = typing.get_type_hints(tasks.handlers(command)[task]).values()
    text = slotmix(command, f"--task={task}", "--help").out
    assert sorted(listed(text)) == sorted(f.name for group in groups for f in group.fields())
    assert f"\n  slotmix {command} --" in text


def test_a_flagfile_narrows_the_help_to_its_task(slotmix):
    text = slotmix("train", "--flagfile=glove_demo", "--help").out
    assert text == slotmix("help", "train", "--task=glove").out
    assert "--flagfile=glove " in text and "--flagfile=slots" not in text


def test_what_tasks_share_is_listed_once(slotmix):
    counts = collections.Counter(listed(slotmix("train", "--help").out))
    assert [counts[name] for name in ("workdir", "seed", "encoding", "mixup")] == [1, 1, 1, 1]


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_each_command_is_in_the_overview_and_has_an_example(command, slotmix):
    assert f"\n  {command} " in slotmix().out
    assert f"\n  slotmix {command} --" in slotmix(command, "-h").out


def test_the_version_is_that_of_the_installed_package(slotmix):
    assert slotmix("--version").out.split()[:2] == [
        "slotmix",
        importlib.metadata.version("slotmix"),
    ]


def test_a_run_ends_with_its_result_and_report_beside_one_line_of_json(capsys):
    result = {"finished": False, "sentences": 1200, "f1": 81.26, "words": None, "report": "a.html"}
    cli.call(lambda: result, [], "train")
    out, err = capsys.readouterr()
    assert out.count("\n") == 1 and out.startswith('{"finished": false')
    assert err.startswith("out of time")
    assert err.endswith(": 1,200 labelled sentences, F1 81.3\nreport: a.html\n")
    result |= {"runs": [{}] * 3, "std": {"f1": 0.421, "sentences": 0}}
    cli.call(lambda: result, [], "train")
    assert "mean of 3 runs, 1,200 labelled sentences, F1 81.3 ± 0.42\n" in capsys.readouterr().err
