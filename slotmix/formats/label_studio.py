"""Label Studio's tasks, whose offsets count code points."""

import dataclasses
import html
from collections.abc import Iterable
from typing import Any

from slotmix import storage
from slotmix.errors import InputError
from slotmix.formats import files, json_values, offsets, records, tags
from slotmix.formats.options import UNREAD, Labels, Reading, Writing
from slotmix.sentence import Sentence

# Label Studio pre-fills only the first model version that it saw, so this never changes.
MODEL_VERSION = "slotmix"
_CONFIG = """<View>
  <Labels name="label" toName="text">
{}  </Labels>
  <Text name="text" value="$text"/>
</View>
"""


def is_task(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("data"), dict) and "text" not in value


def parse(task: dict[str, Any], origin: str, reading: Reading, labels: Labels) -> Sentence:
    """Labels are the annotations that were not cancelled; predictions and drafts are not."""
    data = dict(task["data"])
    if "id" in task:
        data.setdefault("id", task["id"])
    texts = [name for name, value in data.items() if isinstance(value, str) and name != "id"]
    if len(texts) == 1 and not reading.text_column:
        data["text"] = data.pop(texts[0])
    sentence, _ = records.parse(data, origin, reading, "ignored", tags.Spellings((), reading))
    if labels in UNREAD:
        return sentence
    annotations = _objects(task.get("annotations", task.get("completions")), origin)
    versions = [
        _annotated(sentence, annotation)
        for annotation in annotations
        if not annotation.get("was_cancelled")
    ]
    differ = any(offsets.marks_of(v) != offsets.marks_of(versions[0]) for v in versions)
    if differ and not reading.keep_conflicts:
        raise InputError(
            f"{origin}: the task's annotations differ; keep one, or give --keep_conflicts to "
            "take the last"
        )
    if annotations and not versions:
        return dataclasses.replace(sentence, meta={**sentence.meta, records.SKIPPED: True})
    return versions[-1] if versions else sentence


def write(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    """Writes the tasks, and beside them the labelling config that they need."""
    kinds: set[str] = set()
    sink.file.write("[")
    for sentence in records.numbered(sentences):
        task: dict[str, Any] = {"data": records.fields(sentence)}
        result = [
            {
                "id": f"span{index}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "value": {"start": a, "end": b, "text": sentence.text[a:b], "labels": [label]},
            }
            for index, (a, b, label) in enumerate(offsets.marks_of(sentence))
        ]
        if sentence.spans is not None and writing.suggestions:
            score = {"score": sentence.meta["score"]} if "score" in sentence.meta else {}
            task["predictions"] = [{"model_version": MODEL_VERSION, **score, "result": result}]
        elif sentence.spans is not None:
            task["annotations"] = [{"result": result}]
        kinds.update(span.label for span in sentence.spans or ())
        sink.file.write((",\n" if sink.written.records else "\n") + json_values.dumps(task))
        sink.written.records += 1
    sink.file.write("\n]\n")
    if files.suffix(sink.path):  # Not such as /dev/stdout.
        storage.write_text(sink.path.with_suffix(".config.xml"), config(kinds))


def config(labels: Iterable[str]) -> str:
    """The labelling config for tasks written here."""
    return _CONFIG.format(
        "".join(f'    <Label value="{html.escape(label)}"/>\n' for label in sorted(labels))
    )


def _annotated(sentence: Sentence, annotation: dict[str, Any]) -> Sentence:
    origin = sentence.origin
    results = _objects(annotation.get("result"), origin)
    values = _objects([result["value"] for result in results if "value" in result], origin)
    placed = [value for value in values if "start" in value]
    # Regions of another kind, such as a taxonomy's, are refused rather than read as all O.
    regions = [value for value in placed if "labels" in value] or placed
    labelled = offsets.with_marks(sentence, records.marks(regions, sentence.text, origin))
    choices = [value["choices"] for value in values if "choices" in value]
    if len(choices) == 1 and isinstance(choices[0], list) and len(choices[0]) == 1:
        return dataclasses.replace(labelled, meta={**sentence.meta, "intent": choices[0][0]})
    return labelled


def _objects(value: Any, origin: str) -> list[dict[str, Any]]:
    if value is None or (isinstance(value, list) and all(isinstance(v, dict) for v in value)):
        return value or []
    raise InputError(f"{origin}: {value!r:.60} is not as Label Studio exports it; export as JSON")
