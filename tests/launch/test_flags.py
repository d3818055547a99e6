import dataclasses
import json
import typing
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies

from slotmix.errors import InputError
from slotmix.settings import Settings, setting
from slotmix_launch import tasks
from slotmix_launch.flags import flagfiles, parsing


@dataclasses.dataclass(frozen=True, kw_only=True)
class Toy(Settings):
    max_steps: int = setting(1, "Steps.", at_least=1, at_most=99)
    rate: float = setting(0.5, "A rate.", above=0)
    fast: bool = setting(False, "Whether.")
    name: str | None = setting(None, "Any text.")
    kind: str = setting("a", "A variant.", choices=("a", "b"))
    sizes: tuple[int, ...] = setting((), "Numbers.")
    files: tuple[str, ...] = setting((), "Inputs.", reads=True)


def test_postponed_annotations_give_the_same_flags():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Postponed(Toy):  # As `from __future__ import annotations` leaves them.
        fast: "bool" = setting(False, "Whether.")
        name: "str | None" = setting(None, "Any text.")
        sizes: "tuple[int, ...]" = setting((), "Numbers.")

    assert list(Postponed.fields()) == list(Toy.fields())


def parse(*argv):
    return parsing.parse(list(flagfiles.expand(argv)), [Toy], "toy")[0]


@pytest.fixture
def typed(tmp_path):
    def typed(text, encoding="utf-8"):
        (tmp_path / "a.flags").write_bytes(text.encode(encoding))
        return parse(f"--flagfile={tmp_path / 'a.flags'}")

    return typed


@pytest.mark.parametrize(
    "text",
    [
        "--max_steps=7\n--fast\n--name=my file\n",
        "--max_steps=7\r\n--fast=true\r\n--name=my file",
        "--max_steps=7\r--fast=True\r--name=my file\r",
        "\n# why\n  --max_steps = 7  \n// how\n\t--fast true\n--name 'my file'\n\n",
        '--max_steps=7 # seven\n--fast   # on\n--name="my file"\t# it\'s "quoted"\n',
        "--max_steps=7 \\\n  --fast \\\n  --name=my file\n",
        "--name=my file --fast --max_steps 7\n",
        "-max-steps=7\n–fast\n—name=“my file”\xa0\n",
        "--max_steps='7'\n--nofast\n--fast=1\n--sizes=1,2\n--sizes=  # none\n--name=my file",
    ],
)
def test_a_flagfile_as_people_type_it(text, typed):
    assert typed(text) == Toy(max_steps=7, fast=True, name="my file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["é", "台北"])
def test_a_flagfile_in_any_unicode_encoding(name, encoding, typed):
    assert typed(f"--fast\r\n--name={name}\r\n", encoding) == Toy(fast=True, name=name)


@pytest.mark.parametrize("name", [r"C:\data\new", "a#1", "#", "o'neil", "a=b", "a - b", '"', "-1"])
def test_a_value_keeps_what_is_not_a_quote_or_a_comment(name, typed):
    assert typed(f"--name={name}\n").name == name


def test_a_line_that_is_no_flag_is_named(typed):
    with pytest.raises(InputError, match=r"a.flags:2: expected --name=value, not 'rate: 3'"):
        typed("--fast\nrate: 3\n")


def test_a_nested_flagfile_is_beside_its_parent_and_later_flags_win(tmp_path):
    (tmp_path / "base.flags").write_text("--max_steps=2\n--rate=2\n--kind=b\n--name=x")
    (tmp_path / "top.flags").write_text("--flagfile=base.flags\n--rate=3")
    found = parse("--max_steps=9", "--flagfile", str(tmp_path / "top.flags"), "--kind=a", "--name=")
    assert found == Toy(max_steps=2, rate=3, kind="a")
    (tmp_path / "base.flags").write_text("--flagfile=top.flags")
    with pytest.raises(InputError, match="includes itself"):
        parse(f"--flagfile={tmp_path / 'top.flags'}")


TEXTS = strategies.text(" \t'\"“”#\\-=,aé\u2028", min_size=1, max_size=8)


@hypothesis.settings(max_examples=200)
@hypothesis.given(TEXTS, strategies.floats(1e-30, 1e30), strategies.lists(strategies.integers()))
def test_a_dumped_flagfile_gives_the_same_settings(tmp_path_factory, name, rate, sizes):
    settings = Toy(name=name, rate=rate, sizes=sizes, fast=len(sizes) % 2)
    path = tmp_path_factory.getbasetemp() / "dumped.flags"
    path.write_text(flagfiles.dump("toy", [settings]), "utf-8")
    assert parse(f"--flagfile={path}") == settings


def test_a_file_with_a_comma_in_its_name(tmp_path):
    (path := tmp_path / "Smith, J.txt").touch()
    assert parse(f"--files={path}").files == (str(path),)
    assert parse(f'--files=a.txt, "{path}",').files == ("a.txt", str(path))


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("--max_step=3", "did you mean --max_steps"),
        ("--max_steps=0", "--max_steps=0: must be at least 1"),
        ("--max_steps=100", "at most 99"),
        ("--max_steps=2.5", "whole number"),
        ("--max_steps", "max_steps"),
        ("--rate=0", "above 0"),
        ("--rate=nan", "finite"),
        ("--fast=maybe", "fast"),
        ("--fast false", "--name=value"),
        ("--kind=c", "one of a, b"),
        ("--sizes=1,x", "whole number"),
        ("--flagfile=nowhere", "the bundled ones are .*slots_demo"),
    ],
)
def test_an_impossible_flag_is_named(argv, message):
    with pytest.raises(InputError, match=message):
        parse(*argv.split())


def test_settings_from_python_are_checked_and_fit_for_json():
    given = Toy(max_steps=np.int64(3), rate=np.float32(2), fast=np.True_, sizes=np.arange(2))
    given = given.replace(name=Path("a"), files=Path("b"), kind=sorted)
    assert json.loads(json.dumps(given.as_dict())) == {
        "max_steps": 3,
        "rate": 2,
        "fast": True,
        "sizes": [0, 1],
        "name": "a",
        "files": ["b"],
        "kind": "sorted",
    }
    for wrong in ({"fast": "false"}, {"max_steps": 2.5}, {"rate": None}, {"sizes": 1.5}):
        with pytest.raises(InputError, match=next(iter(wrong))):
            Toy(**wrong)


@pytest.mark.parametrize("path", sorted(flagfiles.BUNDLED.glob("*.flags")), ids=lambda p: p.stem)
def test_a_bundled_flagfile_opens_with_a_command_that_parses(path, tmp_path):
    opening = path.read_text("utf-8").replace("\\\n#", "").splitlines()[0].split()
    assert opening[:4] == ["#", "slotmix", "train", f"--flagfile={path.stem}"]
    own = list(flagfiles.expand([f"--flagfile={path.stem}"]))
    assert (parsing.peek(own, "train") is not None) == ("demo" in path.stem)
    argv = list(flagfiles.expand(opening[3:]))
    task = parsing.peek(argv, "task")
    *groups, _ = typing.get_type_hints(tasks.handlers("train")[task]).values()
    settings = parsing.parse([*argv, "--workdir=b"], groups, "train")
    (tmp_path / "run.flags").write_text(flagfiles.dump(task, settings))
    again = flagfiles.expand([f"--flagfile={tmp_path / 'run.flags'}", "--workdir=b"])
    assert parsing.parse(list(again), groups, "train") == settings
