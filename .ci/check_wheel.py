"""Builds the wheel, checks that it holds every file of every package, and runs it elsewhere.

To save a download, the wheel borrows its dependencies from the environment that runs this.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def source_files() -> list[Path]:
    """What git has or would add, so that nothing left by an earlier build can hide a gap."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [Path(name) for name in names if (ROOT / name).is_file()]


def build(files: list[Path], folder: Path) -> Path:
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, folder / file)
    subprocess.check_call([*PIP, "wheel", "--no-deps", "--wheel-dir=dist", "."], cwd=folder)
    (wheel,) = folder.glob("dist/*.whl")
    return wheel


def missing(files: list[Path], wheel: Path) -> list[str]:
    packages = {file.parts[0] for file in files if file.parts[1:] == ("__init__.py",)}
    wanted = {file.as_posix() for file in files if file.parts[0] in packages}
    held = zipfile.ZipFile(wheel).namelist()
    return sorted(wanted - {name.replace("slotmix_launch/", "launch/") for name in held})


def install(wheel: Path, folder: Path) -> Path:
    """Returns the `slotmix` script of a new environment."""
    venv.create(folder, symlinks=True)
    python = f"--python={folder / 'bin/python'}"
    subprocess.check_call([*PIP, python, "install", "--no-deps", "--no-compile", wheel])
    # Python runs no .pth file of a folder that a .pth file adds, so the checkout stays hidden.
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/slotmix"


def main() -> None:
    files = source_files()
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build(files, Path(scratch, "source"))
        if lacking := missing(files, wheel):
            sys.exit(f"{wheel.name} lacks {', '.join(lacking)}; see package_dir in setup.cfg")
        slotmix = install(wheel, Path(scratch, "venv"))
        command = [slotmix, "train", "--flagfile=slots_demo", "--workdir=demo"]
        result = json.loads(subprocess.check_output(command, cwd=scratch))
        if not (result["slots"] and Path(scratch, result["report"]).is_file()):
            sys.exit(f"{wheel.name} gave no slots or no report: {result}")
    print(f"{wheel.name} is whole, and runs outside the checkout")


if __name__ == "__main__":
    main()
