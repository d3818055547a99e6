"""Huge pages for XLA's scratch memory, which on a CPU is mapped afresh at every training step."""

import os
import sys
from pathlib import Path

_POLICY = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def use_huge_pages() -> None:
    """Starts the command again, since glibc reads its settings only as a process starts.

    Does nothing unless Linux gives such pages only on request, or if the user has settings of
    their own, or under a program such as a debugger or a notebook.
    """
    on_request = _POLICY.exists() and "[madvise]" in _POLICY.read_text()
    if on_request and "GLIBC_TUNABLES" not in os.environ and sys.orig_argv[1:] == sys.argv:
        tuned = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
        os.execve(sys.executable, [sys.executable, *sys.argv], tuned)
