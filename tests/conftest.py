import contextlib
import gc
import importlib.metadata
import io
import json
import logging
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import hypothesis
import pytest

from slotmix_launch import cli, compilation
from slotmix_launch.flags import flagfiles

ROOT = Path(__file__).parent.parent

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
hypothesis.settings.load_profile("seeded")

# GPUs round the inputs of a float32 matmul, which no NumPy oracle does.
os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")
os.environ.setdefault("SLOTMIX_PRECISION", "float32")  # So does a CPU that has bfloat16.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# The tests' models are tiny, so compiling them takes far longer than running them.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "true")
if importlib.metadata.version("jaxlib").startswith("0.10."):  # XLA aborts at a flag that it lacks.
    _QUICK = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
    os.environ.setdefault("XLA_FLAGS", _QUICK)
os.fsync = lambda _: None  # No test cuts the power, and thousands of files would wait for the disk.
gc.set_threshold(100_000)  # As every command does.


def pytest_configure(config):
    """Workers, the commands that they start, and later sessions all share compiled programs."""
    config.addinivalue_line("filterwarnings", "ignore:Error .* persistent compilation cache")
    os.environ["SLOTMIX_CACHE"] = str(ROOT / "build/test_cache")
    compilation.use_cache()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SLOTMIX_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora."""
    folder = os.environ.get("SLOTMIX_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SLOTMIX_DATA does not name a folder of corpora")
    return Path(folder)


class Commands:
    """Runs a command, with keywords as flags. Only `run` starts a process, which takes seconds."""

    def argv(self, name, *arguments, **flags):
        script = ROOT / "launch" / f"{name}.py"
        return [sys.executable, str(script), *arguments, *(f"--{k}={v}" for k, v in flags.items())]

    def run(self, *arguments, **flags):
        return subprocess.run(self.argv(*arguments, **flags), capture_output=True, text=True)

    def succeeds(self, name, *arguments, **flags):
        """Returns the JSON that the command printed, if any."""
        main = importlib.import_module(f"slotmix_launch.{name}").main
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            cli.run(main, self.argv(name, *arguments, **flags)[2:])
        return json.loads(printed.getvalue() or "null")

    def fails(self, *arguments, **flags):
        """Returns the one line that the command gave as its error."""
        stderr, logger = io.StringIO(), logging.getLogger("slotmix")
        with (
            mock.patch.object(logger, "handlers", [logging.StreamHandler(stderr)]),
            contextlib.redirect_stderr(stderr),
            pytest.raises(SystemExit, match="^error: .*$") as stop,
        ):
            self.succeeds(*arguments, **flags)
        assert not stderr.getvalue()
        return stop.value.code


@pytest.fixture(scope="session")
def command():
    return Commands()


@pytest.fixture
def call(capsys):
    """As `command.succeeds`, but a mistake raises InputError."""

    def call(name, *arguments, **flags):
        argv = flagfiles.expand(Commands().argv(name, *arguments, **flags)[2:])
        importlib.import_module(f"slotmix_launch.{name}").main(list(argv))
        return json.loads(capsys.readouterr().out)

    return call
