import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import json, os, pathlib, sys
from slotmix_launch import memory

memory._POLICY = pathlib.Path("policy")
memory.use_huge_pages("command.py")
print(json.dumps([os.environ.get("GLIBC_TUNABLES"), sys.argv[1:], sys.stdin.read()]))
"""


@pytest.mark.parametrize(
    ("policy", "start", "own", "expected"),
    [
        ("always [madvise] never", "command.py", None, "glibc.malloc.hugetlb=1"),
        ("[always] madvise never", "command.py", None, None),
        ("always [madvise] never", "-m cProfile -o profile command.py", None, None),
        ("always [madvise] never", "wrapper.py", None, None),
        (
            "always [madvise] never",
            "command.py",
            "glibc.malloc.hugetlb=0",
            "glibc.malloc.hugetlb=0",
        ),
    ],
)
def test_a_command_starts_again_on_huge_pages_with_its_arguments_and_input(
    tmp_path, policy, start, own, expected
):
    (tmp_path / "policy").write_text(policy)
    (tmp_path / "command.py").write_text(SCRIPT)
    (tmp_path / "wrapper.py").write_text("import command")
    given = {name: value for name, value in os.environ.items() if name != "GLIBC_TUNABLES"}
    printed = subprocess.check_output(
        [sys.executable, *start.split(), "--train=a b"],
        input=b"text",
        cwd=tmp_path,
        env=given | ({"GLIBC_TUNABLES": own} if own else {}),
    )
    assert json.loads(printed) == [expected, ["--train=a b"], "text"]
