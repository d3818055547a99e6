import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from slot_induction.settings import GloveSettings
from slotmix_launch import cli, compilation

ROOT = Path(__file__).parents[2]
MAY_IMPORT = {
    "slotmix": {"slotmix"},
    "slot_induction": {"slotmix", "slot_induction"},
    "mixseq": {"slotmix", "mixseq"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way_and_only_launch_knows_flags(package):
    forbidden = {*MAY_IMPORT, "slotmix_launch", "launch", "absl", "pickle"} - MAY_IMPORT[package]
    assert (paths := [*(ROOT / package).rglob("*.py"), *(ROOT / package).rglob("*.pyi")])
    for path in paths:
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            # That module reads PyTorch's checkpoints, with an unpickler that builds only arrays.
            allowed = {"pickle"} if path == ROOT / "slotmix/pretrained/weights.py" else set()
            assert forbidden & {name.split(".")[0] for name in names} <= allowed, path


def test_help_and_flag_errors_import_nothing_slow():
    script = """
import json, sys
from slotmix_launch import cli
errors = []
for sys.argv[1:] in json.loads(sys.argv[1]):
    try:
        cli.main()
    except SystemExit as exit:
        errors.append(exit.code)
print(json.dumps([errors, sorted({"jax", "scipy", "matplotlib"} & set(sys.modules))]))
"""
    helps = [[], *([name, "--help"] for name in cli.COMMANDS)]
    mistakes = {
        "trian": "no command",
        "train": "--task or --flagfile",
        "train --task=slots --train=a": "--workdir is required",
        "train --flagfile=slots --train=missing.txt --workdir=a": "missing.txt: no such file",
        "train --flagfile=active_demo --workdir=a --rounds=-1": "--rounds=-1",
        "train --flagfile=translate_demo --workdir=a --mixx=none": "did you mean --mix",
        "predict --model=. --input=a --output=b": "no model.safetensors",
        "augment --task=glove": "has no `augment`",
    }
    calls = json.dumps(helps + [line.split() for line in mistakes])
    printed = subprocess.check_output([sys.executable, "-c", script, calls], text=True)
    errors, slow = json.loads(printed.splitlines()[-1])
    assert not slow and "--max_minutes" in printed
    assert f"--epochs={GloveSettings().epochs}" in printed
    for error, message in zip(errors, mistakes.values(), strict=True):
        assert error.startswith("error: ") and message in error and "\n" not in error


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_each_command_is_a_script_too(name, command):
    assert f"slotmix {name} --" in command.run(name, "--help").stdout


def test_pruning_drops_empty_entries_and_the_least_recently_read(tmp_path):
    for when, (name, size) in enumerate({"old": 4, "middle": 4, "new": 4, "empty": 0}.items()):
        (tmp_path / f"{name}-cache").write_bytes(b"x" * size)
        os.utime(tmp_path / f"{name}-cache", (when, 0))
    compilation.prune(tmp_path, max_bytes=10)
    assert sorted(os.listdir(tmp_path)) == ["middle-cache", "new-cache"]


def test_a_compilation_cache_that_is_cut_off_or_unwritable_is_harmless(tmp_path):
    script = """
from slotmix_launch import compilation
compilation.use_cache()
import jax
print(jax.jit(lambda x: 2 * x)(21))
"""

    def compute(cache):
        env = {name: value for name, value in os.environ.items() if "COMPILATION" not in name}
        env |= {"SLOTMIX_CACHE": str(cache), "JAX_PLATFORMS": "cpu"}
        done = subprocess.run(
            [sys.executable, "-c", script], env=env, capture_output=True, text=True
        )
        assert done.stdout == "42\n" and "cache" not in done.stderr, done.stderr

    compute(tmp_path)
    (entry,) = tmp_path.glob("jax/*-cache")
    entry.write_bytes(entry.read_bytes()[:100])
    compute(tmp_path)
    compute(entry / "not a folder")
