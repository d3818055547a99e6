"""Huge pages for XLA's scratch memory, which on a CPU is mapped afresh at every training step."""

import os
import sys
from pathlib import Path

_POLICY = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def use_huge_pages(script: str) -> None:
    """Starts the command again, since glibc reads its settings only as a process starts.

    Does nothing unless Linux gives such pages only on request, the user has no settings of their
    own, and Python was given just `script`: not a debugger, a notebook or a user's wrapper.
    """
    on_request = _POLICY.exists() and "[madvise]" in _POLICY.read_text()
    plain = sys.orig_argv[1:] == sys.argv and Path(sys.argv[0]).name == script
    if on_request and plain and "GLIBC_TUNABLES" not in os.environ:
        tuned = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
        # The option prevents a third start, should glibc remove the variable.
        os.execve(sys.executable, [sys.executable, "-Xrestarted", *sys.argv], tuned)
