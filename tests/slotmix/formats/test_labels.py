"""Only a person makes a label, and none is dropped in silence. The inputs are model-written."""

import csv
import json
from pathlib import Path

import pytest
import yaml

from slotmix import formats
from slotmix.errors import InputError
from slotmix.formats import Reading, Writing, read_sentences, write_sentences
from slotmix.sentence import Sentence
from slotmix.spans import Span

INPUTS = Path(__file__).with_name("inputs")
OSLO = {"start": 3, "end": 7, "label": "city"}


def summary(path, reading=Reading(), **options):
    """Each record's values, or None if it is not labelled, and then its intent if it has one."""
    found = []
    for s in read_sentences(path, reading, **options):
        values = None if s.spans is None else list(map(s.value, s.spans))
        found.append((values, s.meta["intent"]) if "intent" in s.meta else values)
    return found


def task(text, *values):
    return {"data": {"text": text}, "annotations": [{"result": [{"value": v} for v in values]}]}


@pytest.mark.parametrize(
    "name, expected",
    [
        (
            "slots_column_edited.csv",
            [["Denver"], ["Lisbon", "Tokyo"], ["Boston"], ["Berlin", "Tokyo"]],
        ),
        ("doccano_after_plain_jsonl.jsonl", [["Boston"]]),
        ("prodigy_span_reject.jsonl", [["Boston"]]),
        ("prodigy_binary.jsonl", [None]),
        ("prodigy_textcat.jsonl", [(None, "BOOK"), None]),
        ("value_mismatch.jsonl", [["Boston"]]),
        ("emoji_python_offsets.jsonl", [["Boston"]]),
        ("doccano_grapheme.jsonl", [["दिल्ली"]]),
        ("emoji_label_studio.json", [["Oslo"]]),
        ("doccano_cats.jsonl", [(["Boston"], "book")]),
        ("doccano_cls.jsonl", [(None, "book"), None]),
        ("ls_per_region.json", [(["Boston"], "book")]),
        ("ls_min.json", [["Boston"], [], None]),
        ("gliner.json", [["Ada Lee", "New York"], ["Bo", "Rome"]]),
    ],
)
def test_exports(name, expected):
    assert summary(INPUTS / name) == expected


@pytest.mark.parametrize(
    "record, expected",
    [
        ({"slots": "place: oslo"}, ["Oslo"]),
        ({"slots": {"city": "Oslo", "day": None}}, ["Oslo"]),
        ({"mentions": [OSLO]}, ["Oslo"]),
        ({"predictions": [OSLO]}, None),
        ({"iob": ["O", "B-city", "O"]}, ["Oslo"]),
        ({"entities": "[(3, 7, 'city')]"}, ["Oslo"]),
        (
            {"spans": [[0, 2, "x"]], "entities": [[3, 7, "y"]], "cats": ["go"], "Comments": []},
            (["Oslo"], "go"),
        ),
        ({"spans": [OSLO], "label": [], "Comments": []}, None),
        ({"spans": [OSLO | {"answer": "reject"}], "answer": "accept"}, []),
        ({"spans": [OSLO | {"answer": "ignore"}], "answer": "accept"}, None),
        ({"spans": [OSLO], "_view_id": "ner_manual", "answer": "accept"}, ["Oslo"]),
        ({"accept": ["go"], "_view_id": "choice", "answer": "accept"}, (None, "go")),
        ({"label": ["go", "ask"]}, (None, "go+ask")),
        ({"cats": {"go": 1.0, "ask": 0.0}, "entities": [[3, 7, "x"]]}, (["Oslo"], "go")),
        ({"spans": [OSLO | {"end": 6, "text": "Oslo"}]}, ["Oslo"]),
        ({"spans": [OSLO | {"value": "Christiania"}]}, ["Oslo"]),
        ({"text": "🎉🎉 to Oslo now", "spans": [[8, 12, "city"]]}, ["Oslo"]),
        ({"text": "🎉 in Lima today", "labels": [[5, 9, "city"]]}, ["Lima"]),
        ({"text": "👩‍👩‍👧 to Oslo with Ada", "label": [[5, 9, "city"]]}, ["Oslo"]),
        ({"text": "दिल्ली से मुंबई तक", "label": [[6, 9, "city"]]}, ["मुंबई"]),
        ({"text": "제주에 가요", "spans": [[0, 2, "city"]]}, ["제주"]),
        ({"text": "Ivan's car", "spans": [[0, 4, "who"]]}, ["Ivan"]),
    ],
)
def test_records(save, record, expected):
    assert summary(save("a.jsonl", [{"text": "to Oslo now"} | record])) == [expected]


def test_the_other_records_settle_a_count_that_fits_in_two_ways(save):
    doubtful = {"text": "😀😀😀 to NY at ten", "label": [[7, 9, "x"]]}
    assert summary(save("a.jsonl", [doubtful])) == [["to"]]
    plain = {"text": "😀 to Lima now", "label": [[5, 9, "x"]]}
    assert summary(save("a.jsonl", [doubtful, plain])) == [["NY"], ["Lima"]]


def test_only_label_studio_and_prodigy_mark_a_review():
    names = "ls_min.json", "ls_per_region.json", "prodigy_binary.jsonl"
    others = "gliner.json", "doccano_cats.jsonl", "uneven.csv"
    assert [name for name in names + others if formats.marks_review(INPUTS / name)] == [*names]


def test_label_studio(save):
    place = {"start": 6, "end": 10, "text": "Lima"}
    values = place | {"labels": ["city"]}, {"choices": ["go"]}, place | {"choices": ["unsure"]}
    assert summary(save("a.json", [task("🎉 to Lima now", *values)])) == [(["Lima"], "go")]
    assert summary(save("a.json", [task("hi", {"choices": ["greet"]})])) == [(None, "greet")]
    short = [{"text": "to Oslo", "ner": [OSLO]}, {"text": "hi", "annotation_id": 4}]
    assert summary(save("a.json", short)) == [["Oslo"], []]


@pytest.mark.parametrize(
    "given, message",
    [
        ("inclusive_ends.jsonl", "'Bosto' lacks its 'n'.* add 1"),
        ([{"text": "at gate 12", "entities": [[3, 9, "place"]]}], "lacks its '2'"),
        ([{"text": "to Oslo now", "spans": [OSLO | {"start": 4, "value": "Oslo"}]}], "should be"),
        (
            [{"text": "to Rome or Oslo", "spans": [OSLO | {"value": "Oslo"}]}],
            "'Rome' but should be",
        ),
        ("ls_url.json", "a file's address"),
        ([task("s3://b/doc.txt", {"start": 0, "end": 2, "labels": ["x"]})], "a file's address"),
        ([{"tokenized_text": ["a", "b"], "ner": [[0, 2, "x"]]}], "may count tokens"),
        ([{"text": "to Oslo", "slots": "city: Rome"}], "'Rome' is in the text 0 times"),
        ([{"text": "Oslo or Oslo", "slots": "city: Oslo"}], "in the text 2 times"),
        ([{"text": "to Oslo", "slots": "Oslo", "spans": []}], "as `city: Oslo"),
    ],
)
def test_refusals(save, given, message):
    with pytest.raises(InputError, match=message):
        read_sentences(INPUTS / given if isinstance(given, str) else save("a.jsonl", given))


@pytest.mark.parametrize(
    "edit, expected",
    [
        ({}, None),
        ({"slots": "city: Oslo; city: Rome"}, ["Oslo", "Rome"]),
        ({"slots": ""}, []),
        ({"spans": "[]"}, []),
        ({"spans": '[[11, 15, "city"]]'}, ["Rome"]),
    ],
)
def test_whichever_cell_of_a_batch_was_edited_is_read(tmp_path, edit, expected):
    path, sentence = tmp_path / "a.csv", Sentence.from_text("to Oslo or Rome")
    write_sentences(path, [sentence.with_spans([Span(1, 2, "city")])], Writing(suggestions=True))
    assert summary(path, Reading(approved_only=True)) == [["Oslo"]]
    [row] = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(zip(*(row | edit).items()))
    assert summary(path) == [expected]


@pytest.mark.parametrize(
    "name, text, origin",
    [
        ("a.jsonl", [{"text": t, "spans": [OSLO]} for t in ("to Oslo", "hi", "in Oslo")], ":2"),
        (
            "a.jsonl",
            [{"text": "to Oslo", "spans": [OSLO]}, {"id": 2}, {"text": "in Oslo", "spans": [OSLO]}],
            ":2",
        ),
        ("a.conll", "Oslo\tB-x\n\nhi\tX-y\n\nOslo\tB-x\n", ":3"),
        ("a.csv", "text,slots\nto Oslo,x: Oslo\nhi,x: Oslo\nin Oslo,x: Oslo\n", ":3"),
    ],
)
def test_one_odd_record_is_named_and_keeps_its_place(save, caplog, name, text, origin):
    path = save(name, text)
    assert summary(path, labels="required") == [["Oslo"], ["Oslo"]]
    assert name + origin in caplog.text
    assert len(read_sentences(path, labels="withheld", keep_blank=True)) == 3


@pytest.mark.parametrize(
    "name, kept", [("o.jsonl", 5), ("o.json", 5), ("o.csv", 5), ("o.conll", 4), ("o.yml", 4)]
)
def test_spans_that_overlap_are_kept_or_counted(command, tmp_path, name, kept):
    counts = command.succeeds("convert", input=INPUTS / "nested.jsonl", output=tmp_path / name)
    back = read_sentences(tmp_path / name)
    assert sum(len(formats.marks_of(sentence)) for sentence in back) == kept
    assert counts["lost"].get("spans", 0) == 5 - kept


def test_training_goes_without_overlaps_and_conflicts_and_names_them(save, caplog):
    assert summary(INPUTS / "nested.jsonl", labels="required") == [["Bo", "Rome"]]
    assert "nested.jsonl:1: its spans overlap" in caplog.text
    records = [
        {"text": t, "spans": s} for t, s in [("to Oslo", [OSLO]), ("hi", []), ("to Oslo", [])]
    ]
    path = save("a.jsonl", records)
    assert (summary(path, labels="required"), len(summary(path))) == ([[]], 3)
    assert f"{path}:1 and {path}:3 label 'to Oslo' differently" in caplog.text
    turns = [record | {"dialogue": number} for number, record in enumerate(records)]
    assert len(summary(save("b.jsonl", turns), labels="required")) == 3


def test_every_record_for_doccano_has_every_key(save, tmp_path):
    mixed = save("a.jsonl", [{"text": "a", "n": 1, "spans": []}, {"text": "b", "filename": "x"}])
    for path in INPUTS / "uneven.csv", mixed:
        write_sentences(tmp_path / "o", read_sentences(path), Writing(output_format="doccano"))
        first, second = map(json.loads, (tmp_path / "o").read_text().splitlines())
        assert first.keys() == second.keys() and "filename" not in first
        assert None not in [*first.values(), *second.values()]


def test_a_score_is_written_to_three_places_and_outlives_a_split(tmp_path):
    spans = [Span(0, 1, "x").scored(0.12345), Span(2, 3, "x").scored(1.0)]
    write_sentences(tmp_path / "a.jsonl", [Sentence.from_text("Lima. Oslo").with_spans(spans)])
    parts = formats.split_document(*read_sentences(tmp_path / "a.jsonl"))
    assert [span.score for part in parts for span in part.spans] == [0.123, 1.0]


RASA = """nlu:
- intent: a
  metadata: {mood: no, level: 2}
  examples:
  - text: to [NYC](city:New York)
    metadata: {seen: true, code: "7"}
- lookup: city
  metadata: {by: Ada}
  examples: |
    - Oslo
"""


@pytest.mark.parametrize("by_way_of", ["b.yml", "b.jsonl", "b.csv"])
@pytest.mark.parametrize(
    "name, kept",
    [
        ("roles.yml", ['"role": "from"', '"group": "2"', "- Gotham", r"- \d{5}", "- lookup: city"]),
        ("rasa_old.json", ['"role": "to", "value": "New York"', 'synonym: "New York"', "- NY\n"]),
        ("rasa_synonyms.yml", ["- NYC\n", "- Oslo\n", "regex: zip", 'responses: {"utter_hi"']),
        ("rasa_metadata.yml", ['metadata: {"when": "2026-01-02"}']),
        (None, ['{"mood": "no", "level": 2}', '{"seen": true, "code": "7"}', '"by": "Ada"']),
    ],
)
def test_rasa_keeps_all_that_it_had(save, tmp_path, name, kept, by_way_of):
    write_sentences(
        tmp_path / by_way_of, read_sentences(INPUTS / name if name else save("a.yml", RASA))
    )
    written = write_sentences(tmp_path / "o.yml", read_sentences(tmp_path / by_way_of))
    text = (tmp_path / "o.yml").read_text()
    assert yaml.safe_load(text)["nlu"] and written.lost == {}
    assert [piece for piece in kept if piece not in text] == []


@pytest.mark.parametrize("originals", [True, False])
def test_augment_keeps_rasas_data(call, tmp_path, monkeypatch, originals):
    tokens, tags = ["fly", "from", "LA", "to", "Oslo"], ["O", "O", "B-city", "O", "B-city"]
    mix = Sentence.from_tokens(tokens, tags, meta={"parents": [0, 1]})
    monkeypatch.setattr("mixseq.tagging.augment", lambda *arguments: [mix])
    files = {"input": INPUTS / "roles.yml", "output": tmp_path / "o.yml"}
    call("augment", task="tagger", originals=originals, **files)
    text = files["output"].read_text()
    assert (text.count("- Gotham"), text.count("- Porto")) == (1, 1)
    assert (  # A role goes with its place, and a value with its text.
        'fly from [LA]{"entity": "city", "role": "from", "value": "Los Angeles"} to '
        '[Oslo]{"entity": "city", "role": "to"}'
    ) in text


@pytest.mark.parametrize(
    "fields",
    [
        {"mentions": [{"begin": 3, "end": 7, "type": "city"}]},
        {"ents": [{"start_char": 3, "end_char": 7, "label_": "city"}]},
        {"Entities": [{"BeginOffset": 3, "EndOffset": 7, "Type": "city"}]},
        {"entities": [{"start": 3, "end": 7, "entity_group": "city"}]},
        {"slots": "city=Oslo"},
        {"slots": "城市：Oslo；"},
        {"slots": "to:rome/paris: Oslo"},
    ],
)
def test_other_spellings_of_a_span(save, fields):
    assert summary(save("a.jsonl", [{"text": "to Oslo", **fields}])) == [["Oslo"]]


@pytest.mark.parametrize(
    "fields",
    [
        {"annotation": {"entities": [OSLO]}},
        {"label": {"city": {"Oslo": [[3, 6]]}}},
        {"ner": [["city", 3, 7]]},
    ],
)
def test_spans_in_an_unknown_shape_are_refused(save, fields):
    with pytest.raises(InputError, match="is not a span.* --tag_column"):
        summary(save("a.jsonl", [{"text": "to Oslo", **fields}]))


def test_nested_spans_are_read_by_their_path(save):
    path = save("a.jsonl", [{"text": "to Oslo", "annotation": {"entities": [OSLO]}}])
    assert summary(path, Reading(tag_column="annotation.entities")) == [["Oslo"]]


@pytest.mark.parametrize(
    "fields", [{"model_output": [OSLO]}, {"entities": {"hashtags": [], "urls": []}}]
)
def test_what_no_person_marked_is_no_label(save, fields):
    assert summary(save("a.jsonl", [{"text": "to Oslo", **fields}])) == [None]


def test_an_empty_list_beside_spans_of_any_name_is_all_o(save):
    path = save("a.jsonl", [{"text": "hi", "gold": []}, {"text": "to Oslo", "gold": [OSLO]}])
    assert summary(path) == [[], ["Oslo"]]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("i fly to Boston now", None),
        ("fy to Boston now", None),
        ("fly too Boston now", None),
        ("fly to Bostonians", ["Boston"]),
    ],
)
def test_a_span_that_an_edit_of_the_text_has_moved_is_named(save, caplog, text, expected):
    others = [{"text": "to Oslo", "spans": [OSLO]}] * 2
    path = save("a.jsonl", [{"text": text, "label": [[7, 13, "city"]]}, *others])
    assert summary(path)[0] == expected and ("out of step" in caplog.text) == (not expected)


def test_a_text_that_was_corrected_beside_its_old_tokens_is_read_as_corrected(tmp_path):
    sentence = Sentence.from_tokens(["to", "Oslo", "tomorow"], ["O", "B-city", "O"])
    write_sentences(path := tmp_path / "a.jsonl", [sentence])
    path.write_text(path.read_text().replace("tomorow", "tomorrow", 1))
    assert read_sentences(path)[0].text == "to Oslo tomorrow" and summary(path) == [["Oslo"]]


def test_a_cleared_slots_cell_is_not_filled_again_from_its_offsets(save, caplog):
    rows = 'to Rome,,"[[3,7,""city""]]"\nto Oslo,city: Oslo,"[[3,7,""city""]]"\nhi,,[]\nyo,,\n'
    assert summary(save("a.csv", "text,slots,spans\n" + rows)) == [None, ["Oslo"], [], None]
    assert "a.csv:2: its `tags`, `slots` or `spans` disagree" in caplog.text


@pytest.mark.parametrize("name", ["label", "tags", "Slots", "spans", "answer", "cats", "note"])
def test_a_table_gives_what_the_same_records_give_as_json(save, name):
    for cell in "book", "O B-city", "O city", "city: Oslo", '["a"]', '[[3, 7, "c"]]', "reject", "":
        with open(table := save("a.csv", ""), "w", newline="") as file:
            csv.writer(file).writerows([["text", name], ["to Oslo", cell]])
        paths = table, save("a.jsonl", [{"text": "to Oslo", name: cell}])
        ours, theirs = (read_sentences(path)[0] for path in paths)
        assert (ours.tokens, ours.spans, ours.meta) == (theirs.tokens, theirs.spans, theirs.meta)


def test_offsets_mistyped_in_a_batch_are_refused(save):
    with pytest.raises(InputError, match="a.csv:2: '3-7 city' is not a span"):
        summary(save("a.csv", "text,slots,spans,slotmix_suggested\nto Oslo,,3-7 city,[]\n"))


def test_a_value_may_be_another_name_that_the_text_also_has(save):
    renamed = {"start": 3, "end": 6, "entity": "city", "value": "New York"}
    path = save("a.jsonl", [{"text": "to NYC, yes New York", "entities": [renamed]}])
    assert summary(path) == [["NYC"]]


def test_converting_a_batch_to_label_studio_does_not_vouch_for_it(command, save, tmp_path):
    command.succeeds("convert", input=save("a.conll", "Oslo\tB-city\n"), output=tmp_path / "a.json")
    assert summary(tmp_path / "a.json") == [["Oslo"]]
    assert not formats.marks_review(tmp_path / "a.json")
    assert formats.marks_review(save("b.jsonl", [task("to Oslo")]))
