"""Label Studio's tasks."""

import html
import re
from collections.abc import Iterable
from typing import Any

from slotmix import storage
from slotmix.errors import InputError
from slotmix.formats import annotations, files, json_values, placing, records
from slotmix.formats.annotations import Given, Record
from slotmix.formats.options import UNREAD, Labels, Reading, Writing
from slotmix.sentence import Sentence

# Label Studio pre-fills only the first model version that it saw, so this never changes.
MODEL_VERSION = "slotmix"
# In the `meta` of a task whose annotation was written here, and so may be an unread suggestion.
# Label Studio exports a task's `meta` as it was imported.
_CONVERTED = {"annotated_by": "slotmix"}
_CONFIG = """<View>
  <Labels name="label" toName="text">
{}  </Labels>
  <Text name="text" value="$text"/>
</View>
"""
_ADDRESS = re.compile(r"(/data/|[a-z\d-]+://)\S+")


def is_task(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("data"), dict) and "text" not in value


def marks_review(values: Iterable[Any]) -> bool:
    """Whether records are from a tool that says which of them a person submitted."""
    found = [value for value in values if isinstance(value, dict)]
    marked = any(is_task(v) or "annotation_id" in v or annotations.is_prodigy(v) for v in found)
    return marked and all(value.get("meta") != _CONVERTED for value in found)


def data(task: Record) -> Record:
    """A task's own fields. Its only text is the text, whatever it is called."""
    record = {"id": task.get("id"), **task["data"]}
    texts = [name for name, value in record.items() if isinstance(value, str) and name != "id"]
    if len(texts) == 1:
        record["text"] = record[texts[0]] if texts == ["text"] else record.pop(texts[0])
    return record


def annotated(
    task: Record, record: Record, sentence: Sentence, reading: Reading, labels: Labels
) -> Given:
    """The spans of the annotations that were not cancelled. Other answers go into `record`."""
    origin, versions = sentence.origin, []
    made = _objects(task.get("annotations", task.get("completions")), origin)
    for annotation in [] if labels in UNREAD else made:
        if not annotation.get("was_cancelled"):
            versions.append(_spans(_objects(annotation.get("result"), origin), record, origin))
    items = [item for given in versions for item in given.spans["label"]]
    elsewhere = sentence.text.startswith("/data/") or any("text" not in item for item in items)
    if elsewhere and _ADDRESS.fullmatch(sentence.text):
        raise InputError(f"{origin}: has a file's address for a text; import the text itself")
    if made and not versions and labels not in UNREAD:
        record[annotations.SKIPPED] = True
    readings = (placing.labelled(sentence, given, reading) for given in versions)
    several = versions[1:] and not reading.keep_conflicts
    if several and len({str(annotations.marks_of(sentence)) for sentence in readings}) > 1:
        raise InputError(
            f"{origin}: the task's annotations differ; keep one, or give --keep_conflicts to take "
            "the last"
        )
    return versions[-1] if versions else Given()


def _spans(results: list[Record], record: Record, origin: str) -> Given:
    values = _objects([result.get("value", result) for result in results], origin)
    places = [(value.get("start"), value.get("end")) for value in values if "labels" in value]
    given, others = Given(spans={"label": []}), dict[str, list[Record]]()
    for result, value in zip(results, values):
        choices, placed = value.get("choices"), "start" in value
        # A region of another kind, such as a taxonomy's, is refused rather than read as all O.
        if "labels" in value or (placed and (value["start"], value.get("end")) not in places):
            given.spans["label"].append(value | {"score": result.get("score")})
        elif isinstance(choices, list) and not placed and not given.classified:
            record["intent"], given.classified = "+".join(map(str, choices)), True
        else:
            others.setdefault(f"answers_{result.get('from_name', 'other')}", []).append(value)
    record |= others
    return given


def _objects(value: Any, origin: str) -> list[Record]:
    if value is None or value == [] or json_values.is_records(value):
        return value or []
    raise InputError(f"{origin}: {value!r:.60} is not as Label Studio exports it; export as JSON")


def write(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    """Writes the tasks, and beside them the labelling config that they need."""
    kinds: set[str] = set()
    sink.file.write("[")
    for sentence in sentences:
        task: Record = {"data": records.fields(sentence)}
        result = []
        for index, span in enumerate(records.quoted_spans(sentence)):
            kinds.add(label := span.pop("label"))
            score = {"score": span.pop("score")} if "score" in span else {}
            names = {"id": f"span{index}", "from_name": "label", "to_name": "text"}
            result.append(names | score | {"type": "labels", "value": span | {"labels": [label]}})
        if (labelled := annotations.marks_of(sentence) is not None) and writing.suggestions:
            score = {"score": sentence.meta["score"]} if "score" in sentence.meta else {}
            task["predictions"] = [{"model_version": MODEL_VERSION, **score, "result": result}]
        elif labelled:
            task |= {"annotations": [{"result": result}], "meta": _CONVERTED}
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
