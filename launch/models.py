"""Opens any folder that tags text, under its edits. The two halves meet here."""

from typing import Any

import slot_induction
from mixseq import tagging
from slotmix import corpora, storage


def load(
    folder: storage.PathLike, edits: storage.PathLike | None = None, **changes: Any
) -> "slot_induction.CuratedModel":
    """Opens a workdir of slots, of a tagger or of `query`, or the output of `curate`.

    `changes` are to a tagger's settings, such as where its `encoder` now is.
    """
    folder = corpora.locate(folder)
    is_tagger = storage.model_task(folder) == "tagger"
    tagger = tagging.Tagger.load(folder, **changes) if is_tagger else None
    return slot_induction.CuratedModel.load(folder, edits, tagger)
