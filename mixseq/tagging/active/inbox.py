"""Reads the labels that came back from a person. It changes nothing."""

import json
import os
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from mixseq.tagging.active.store import Source, from_json, to_json
from mixseq.tagging.active.workdir import Workdir, digest
from mixseq.tagging.model import tags as tags_lib
from slotmix import conversations, formats, hosts, privacy, storage
from slotmix.errors import note
from slotmix.formats import Reading
from slotmix.formats.records import SKIPPED
from slotmix.sentence import Sentence, as_sentences


class LabelFile(NamedTuple):
    path: storage.PathLike
    reading: Reading = Reading()


Labelled = Iterable[Sentence | storage.PathLike | LabelFile]


def read(
    workdir: Workdir, labelled: Labelled, keep_columns: Collection[str], speaker: str | None
) -> tuple[list[Source], dict[str, str]]:
    """The records of each file, of the workdir's own if edited, and of the loose sentences.

    Also, by name, the digest of each such edit in which every record has labels.
    """
    given: list[Any] = [labelled] if isinstance(labelled, str | os.PathLike) else list(labelled)
    given = [LabelFile(one) if isinstance(one, str | os.PathLike) else one for one in given]
    sentences = as_sentences(one for one in given if not isinstance(one, LabelFile))
    tags_lib.require_labels([s for s in sentences if s.spans is not None], "labelled")

    sources, whole_edits = [], {}
    for path, reading in (one for one in given if isinstance(one, LabelFile)):
        if (name := workdir.name(path)) not in map(workdir.name, workdir.labelled_files):
            records = formats.read_sentences(path, reading, keep_blank=True)
            records = _own_turns(records, speaker)
            marked = formats.marks_review(path, reading)
            sources.append(Source(name, records, marked or reading.approved_only, str(path)))
    for name, edit, rows in json.loads(hosts.once(lambda: _edits(workdir))):
        sources.append(Source(name, records := from_json(rows), reviewed=True, path=name))
        if all(record.spans is not None for record in filter(len, records)):
            whole_edits[name] = edit
    sources.append(Source("", _own_turns(sentences, speaker), reviewed=True))
    keep = *keep_columns, SKIPPED
    sources = [s._replace(records=privacy.without_unused(s.records, keep)) for s in sources]
    return sources, whole_edits


def _own_turns(records: list[Sentence], speaker: str | None) -> list[Sentence]:
    """Of whole conversations, the speaker's turns in context. A batch's are in no order."""
    turns = conversations.in_context(records, speaker)
    if others := [r for r, turn in zip(records, turns) if turn is None and r.spans]:
        note(f"left out {len(others):,} labelled turns not by `{speaker}`; see --speaker")
    return [turn for turn in turns if turn is not None] if None in turns else records


def _edits(workdir: Workdir) -> str:
    """As JSON, since of several hosts only the first has the folder."""
    edits = [
        (path.name, digest(path), to_json(formats.read_sentences(path, keep_blank=True)))
        for path in filter(workdir.is_edited, workdir.labelled_files)
    ]
    return json.dumps(edits)
