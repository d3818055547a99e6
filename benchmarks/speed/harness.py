"""Runs and measures fresh processes: our commands, and functions of workers/ in any environment.

A child's peak memory is never reported below its parent's, so this process holds no data.
"""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
PEERS = tuple(sorted(path.stem for path in HERE.glob("requirements/*.txt")))

Figures = dict[str, Any]


class Case(NamedTuple):
    """One measurement. It runs in an empty folder, where slotmix's caches start empty too."""

    name: str
    measure: Callable[["Bench"], Figures]
    is_peer: bool = False  # If so, its figures hold for every commit.


class Failed(Exception):
    """A case that gave no figures. The others go on."""


@dataclasses.dataclass(frozen=True)
class Bench:
    """What cases need: the command line's options, with every path absolute."""

    data: Path
    folder: Path
    scale: float
    pythons: dict[str, Path]
    stanford: Path | None
    translator: Path | None

    def sized(self, count: int, at_least: int = 1) -> int:
        return max(round(count * self.scale), at_least)

    def command(self, name: str, *, status: int = 0, **flags: Any) -> Figures:
        """Measures `python launch/NAME.py`. A flag that is True is given bare."""
        argv = [f"--{k}" if v is True else f"--{k}={v}" for k, v in flags.items()]
        return run(sys.executable, HERE.parent.parent / f"launch/{name}.py", *argv, status=status)

    def call(self, function: str, *arguments: Any) -> Figures:
        """Measures `module.function` of workers/. A module `with_PEER` runs in that environment."""
        module = function.partition(".")[0]
        peer = module.removeprefix("with_")
        given = json.loads(json.dumps(arguments, default=str))
        code = f"import json, {module}; print(json.dumps({function}(*{given!r}) or {{}}))"
        return run(self.python(peer) if peer in PEERS else sys.executable, "-c", code)

    def python(self, peer: str) -> Path:
        """A peer's interpreter: the one given, or one made from its pinned requirements."""
        if peer in self.pythons:
            return self.pythons[peer]
        folder, wanted = self.folder / "peers" / peer, HERE / f"requirements/{peer}.txt"
        python, installed = folder / "bin/python", folder / "installed.txt"
        if not installed.exists() or installed.read_text() != wanted.read_text():
            run(sys.executable, "-m", "venv", "--clear", folder)
            alone = ["--no-deps"] * ("--no-deps" in wanted.read_text())
            run(python, "-m", "pip", "install", *alone, "--requirement", wanted)
            installed.write_text(wanted.read_text())
        return python

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file or folder that several cases read. The first to ask has it made, untimed."""
        path = self.folder / "inputs" / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                make(Path(scratch, name))
                Path(scratch, name).rename(path)
        return path


def run(*argv: Any, status: int = 0) -> Figures:
    """The seconds and peak memory of a process, with the numbers of its last line if it is JSON."""
    environment = os.environ | {"PYTHONPATH": str(HERE / "workers"), "SLOTMIX_CACHE": "cache"}
    for name in "PYTHONDONTWRITEBYTECODE", "JAX_COMPILATION_CACHE_DIR", "JAX_NUM_CPU_DEVICES":
        environment.pop(name, None)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(map(str, argv), stdout=output, stderr=errors, env=environment)
        _, ending, used = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ending)
        output.seek(0), errors.seek(0)
        if child.returncode != status:
            words = " ".join(map(str, argv))
            raise Failed(f"{words} exited with {child.returncode}:\n{errors.read()[-2000:]}")
        last = ["", *output.read().splitlines()][-1]
    printed = json.loads(last) if last.startswith("{") else {}
    numbers = {name: value for name, value in printed.items() if type(value) in (int, float)}
    unit = 1 if sys.platform == "darwin" else 1024
    return numbers | {"seconds": seconds, "peak_gb": used.ru_maxrss * unit / 1e9}


def cold_and_warm(measure: Callable[[int], Figures]) -> Figures:
    """Measures twice, the second time with the caches that the first has filled."""
    cold, warm = measure(0), measure(1)
    return cold | {f"warm_{name}": value for name, value in warm.items()}


def float_types() -> list[str]:
    """Those that this processor multiplies natively."""
    flags = Path("/proc/cpuinfo").read_text().split()
    return ["float32", *["bfloat16"] * bool({"avx512_bf16", "amx_bf16"}.intersection(flags))]


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
