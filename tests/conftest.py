import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

from slotmix_launch.flags import flagfiles

ROOT = Path(__file__).parent.parent

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
hypothesis.settings.load_profile("seeded")

# GPUs round the inputs of a float32 matmul, which no NumPy oracle does.
os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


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
    """Runs `python launch/NAME.py`, with keywords as flags."""

    def argv(self, name, *arguments, **flags):
        script = ROOT / "launch" / f"{name}.py"
        return [sys.executable, str(script), *arguments, *(f"--{k}={v}" for k, v in flags.items())]

    def run(self, *arguments, **flags):
        return subprocess.run(self.argv(*arguments, **flags), capture_output=True, text=True)

    def succeeds(self, *arguments, **flags):
        """Returns the JSON that the command printed, if any."""
        done = self.run(*arguments, **flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if done.stdout.strip() else None

    def fails(self, *arguments, **flags):
        """Returns the one line that the command gave as its error."""
        done = self.run(*arguments, **flags)
        assert done.returncode != 0 and "Traceback" not in done.stderr, done.stderr
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr


@pytest.fixture(scope="session")
def command():
    return Commands()


@pytest.fixture
def call(capsys):
    """Runs a command in this process, which saves importing JAX. A mistake raises InputError."""

    def call(name, *arguments, **flags):
        argv = flagfiles.expand(Commands().argv(name, *arguments, **flags)[2:])
        importlib.import_module(f"slotmix_launch.{name}").main(list(argv))
        return json.loads(capsys.readouterr().out)

    return call
