"""Each dotted name and each source file that the prose sets in backticks exists."""

import collections
import functools
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "BUILD_NOTES.md", *sorted(ROOT.glob("docs/*.md"))]
PACKAGES = "slotmix", "slot_induction", "mixseq", "slotmix_launch"
FILE = (
    r".*\.(bin|conll|cor|csv|flags|gz|html|jsonl?|md|in|out|safetensors|sha256|tsv|txt|xml|ya?ml)$"
)
FIELDS = {"via.note", "comments.body"}  # Paths in a user's JSON.


@functools.cache
def scopes():
    """The modules and classes by their last name. A class also goes by its name in lower case."""
    found = collections.defaultdict(list)
    for package in map(importlib.import_module, PACKAGES):
        below = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for module in [package, *(importlib.import_module(info.name) for info in below)]:
            found[module.__name__.rpartition(".")[2]].append(module)
            for name, value in vars(module).items():
                if inspect.isclass(value) and value.__module__ == module.__name__:
                    found[name].append(value)
                    found[name.lower()].append(value)
    return found


def has(scope, name, *rest):
    if hasattr(scope, name):
        return not rest or has(getattr(scope, name), *rest)
    own = [c for c in getattr(scope, "__mro__", ()) if c.__module__.startswith(PACKAGES)]
    return any(re.search(rf"(^    |self\.){name}\b", inspect.getsource(c), re.M) for c in own)


def exists(name):
    head, *rest = name.split(".")
    if rest[-1] == "py":
        folders = ["slotmix", "slot_induction", "mixseq", "launch", "prior", "benchmarks", "tests"]
        return (ROOT / name).exists() or any(any((ROOT / f).rglob(name)) for f in folders)
    if "/" in name or name in FIELDS or re.search(FILE, name):
        return True
    if head not in scopes() and importlib.util.find_spec(head):  # A library.
        return has(importlib.import_module(head), *rest)
    return any(has(scope, *rest) for scope in scopes().get(head, ()))


def missing(text):
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    spans = re.findall(r"`([^`]*)`", prose)
    names = (re.fullmatch(r"([A-Za-z_][\w/]*(?:\.[A-Za-z_]\w*)+)(?:\(.*\))?", s) for s in spans)
    return [name[1] for name in names if name and not exists(name[1])]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_names_on_a_page_exist(page):
    assert missing(page.read_text("utf-8")) == []


def test_a_name_that_is_gone_is_noticed():
    there = "`joining.join`, `Run.open(folder)`, `run.history`, `optax.adam`, `formats/rasa.py`"
    assert missing(f"{there}, `a.txt`") == []
    gone = ["joining.glue", "Run.walk", "nowhere.join", "optax.eve", "formats/morse.py"]
    assert missing(" and ".join(f"`{name}`" for name in gone)) == gone
