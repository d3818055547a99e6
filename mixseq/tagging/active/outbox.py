"""Drafts the files that go to a person, and puts them in place, but never over an edit."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mixseq.tagging.active.store import LABELLED_FILES
from mixseq.tagging.active.workdir import Workdir, digest
from slotmix import corpora, formats, storage
from slotmix.errors import InputError, note
from slotmix.formats import Writing, label_studio
from slotmix.run import FILES
from slotmix.sentence import Sentence


class Draft(NamedTuple):
    target: storage.PathLike
    contents: bytes
    digest: str


def draft_labelled(
    workdir: Workdir, labelled: Sequence[Sentence], whole_edits: Mapping[str, str]
) -> Iterator[Draft]:
    """The lists of every label. An edit that was read whole is first copied beside its file."""
    for path in workdir.labelled_files:
        with tempfile.TemporaryDirectory() as drafts:
            formats.write_sentences(file := Path(drafts, path.name), labelled)
            draft = _draft(file, path)
        if workdir.is_edited(path) and (edit := digest(path)) != draft.digest:
            if edit != whole_edits.get(path.name):  # It is newer, or has a mistake to mend.
                continue
            place(_draft(path, path.with_stem(f"labelled.edited-{edit[:6]}")))
        yield draft


def draft_batch(
    workdir: Workdir,
    path: storage.PathLike,
    batch: Sequence[Sentence],
    types: Sequence[str],
    writing: Writing,
) -> tuple[list[Draft], str | None]:
    """Also gives the path of the labelling config, if the batch is for Label Studio."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, Path(path).name)
        formats.write_sentences(file, batch, writing.replace(suggestions=True))
        check_output(workdir, path)  # Training took time, in which someone may have begun.
        drafts = [_draft(file, path)]
        if not (file := file.with_suffix(".config.xml")).exists():
            return drafts, None
        config = os.fspath(path).removesuffix(Path(path).name) + file.name
        if workdir.is_edited(config):
            note(f"{config}: has been edited, so it is left alone")
        else:  # The batch's own spans may lack some of the types.
            file.write_text(label_studio.config(types), "utf-8")
            drafts.append(_draft(file, config))
        if not types:
            note(f"{config}: has no types to label with; name them, as in --types=city,date")
        return drafts, config


def check_output(workdir: Workdir, path: storage.PathLike) -> None:
    if workdir.folder and workdir.name(path) in FILES.union(LABELLED_FILES):
        raise InputError(f"--output={path} belongs to the workdir; choose another file")
    if Path(path).expanduser().is_dir():
        raise InputError(f"--output={path} is a folder; name a file, such as batch.json")
    if workdir.is_edited(path) and corpora.locate(path).stat().st_size:
        raise InputError(
            f"{path}: has been edited, or is not a batch of this workdir, so it is left alone; "
            "choose another --output, and give this as --labelled if it holds your labels"
        )


def place(draft: Draft) -> None:
    with storage.replacing(draft.target) as scratch:
        scratch.write_bytes(draft.contents)


def _draft(file: Path, target: storage.PathLike) -> Draft:
    return Draft(target, file.read_bytes(), digest(file))
