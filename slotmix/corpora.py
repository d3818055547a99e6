"""Inputs that go by a name instead of a path: bundled samples, and public corpora."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from slotmix.errors import InputError
from slotmix.runtime import caches, remote
from slotmix.storage import PathLike

_SAMPLES = Path(__file__).parent / "samples"
_REGISTRY = Path(__file__).with_name("corpora.txt")
_HOST = "https://raw.githubusercontent.com"


class Corpus(NamedTuple):
    """Where a public corpus is pinned, and whom to credit for it."""

    repository: str
    commit: str
    credit: str
    licence: str


CORPORA = {
    "snips": Corpus(
        "monologg/JointBERT",
        "00324f60dda4a491b2913bc3065ae93966caea3f",
        "Coucke et al. 2018, Snips Voice Platform; split of Goo et al. 2018",
        "the repository is Apache-2.0, and states no separate licence for the data",
    ),
    "wnut17": Corpus(
        "leondz/emerging_entities_17",
        "e52a2d2a71ac1a051ca2d532eef28653c5c02603",
        "Derczynski et al. 2017, Results of the WNUT2017 Shared Task on Novel and Emerging "
        "Entity Recognition",
        "CC-BY 4.0",
    ),
    "multi30k": Corpus(
        "multi30k/dataset",
        "a3d2e0d26b56f3846f66a952536ffed4e401d05a",
        "Elliott, Frank, Sima'an and Specia 2016, Multi30K: Multilingual English-German Image "
        "Descriptions",
        "none is stated; it derives from Flickr30K, which is for non-commercial research and "
        "education",
    ),
}


def locate(name: PathLike) -> Path:
    """The local file or folder meant by a path, a URL, `sample:NAME` or `corpus:NAME`."""
    if url := remote.url_of(name):
        folder, _, file = url.rpartition("/")  # A seq.in is read with the files beside it.
        if not ("seq.in" in file.lower() and (path := remote.fetch(folder) / file).exists()):
            path = remote.fetch(url)
        return path
    kind, colon, rest = str(name).partition(":")
    if colon and kind == "corpus":
        return _download(rest)
    path = _SAMPLES / rest if colon and kind == "sample" else Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{name}: no such file")
    return path


def parts(path: Path) -> tuple[Path, Path, Path] | None:
    """For a seq.in or its folder: the files of the text, the tags and the intents, if any."""
    folder, name = (path, "seq.in") if path.is_dir() else (path.parent, path.name.lower())
    if not (name := name.removesuffix(".gz")).endswith("seq.in"):
        return None
    there = {file.name.lower().removesuffix(".gz"): file for file in sorted(folder.iterdir())[::-1]}
    names = [name.removesuffix("seq.in") + kind for kind in ("seq.in", "seq.out", "label")]
    text, tags, intents = (there.get(name, folder / name) for name in names)
    return text if path.is_dir() else path, tags, intents


def _download(name: str) -> Path:
    import pooch  # It brings in requests, which would slow the start of every command.

    rows = [line.split() for line in _REGISTRY.read_text("utf-8").splitlines()[1:]]
    # A folder of seq.in, seq.out and label goes by one name.
    names = [row[0].removesuffix("/seq.in").removesuffix("/seq.out") for row in rows]
    names = [known.removesuffix("/label") for known in names]
    wanted = [row[1:] for row, known in zip(rows, names) if known == name]
    if not wanted:
        known = ", ".join(dict.fromkeys(names))
        raise InputError(f"corpus:{name}: no such corpus; the names are {known}")
    corpus = CORPORA[family := name.partition("/")[0]]
    folder = caches.folder("corpora") / family / corpus.commit[:12]
    host = (os.environ.get("SLOTMIX_CORPUS_HOST") or _HOST).rstrip("/")
    is_new = not all((folder / path).exists() for path, _ in wanted)
    pooch.get_logger().setLevel("WARNING")
    for path, digest in wanted:
        url, file = f"{host}/{corpus.repository}/{corpus.commit}/{path}", folder / path
        try:
            pooch.retrieve(url, digest, file.name, file.parent)
        except OSError as error:
            raise InputError(
                f"corpus:{name}: cannot download {url} ({type(error).__name__}); try again, or "
                f"save that file as {file}"
            ) from error
        except ValueError as error:
            raise InputError(
                f"corpus:{name}: what came from {url} is not the pinned file; try again"
            ) from error
    if is_new:
        print(f"corpus:{name} is by {corpus.credit}. Licence: {corpus.licence}.", file=sys.stderr)
    return file.parent if len(wanted) > 1 else file
