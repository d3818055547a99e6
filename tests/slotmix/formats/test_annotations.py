import json
import zipfile
from xml.etree import ElementTree

import pytest
import yaml

from slotmix.errors import InputError
from slotmix.formats import Reading, Writing, read_sentences, split_document, write_sentences
from slotmix.sentence import Sentence
from slotmix.spans import Span

OSLO = Sentence.from_text("😀 to Oslo", spans=(Span(2, 3, "city"),))
DOCCANO = Writing(output_format="doccano")


def region(start, end, text, label="city"):
    value = {"start": start, "end": end, "text": text, "labels": [label]}
    return {"type": "labels", "origin": "prediction", "value": value}


def task(*annotations, text=OSLO.text, **more):
    return {"data": {"text": text}, "annotations": list(annotations), **more}


@pytest.mark.parametrize(
    "record",
    [
        {"text": OSLO.text, "label": [[6, 10, "city"]]},
        {"text": OSLO.text, "label": [["6", 10.0, "city"], [6, 10, "city"]]},
        {"data": OSLO.text, "labels": [[6, 10, "city"]]},
        {"text": OSLO.text, "entities": [{"start_offset": 6, "end_offset": 10, "label": "city"}]},
        {"text": OSLO.text, "spans": [{"start": 5, "end": 9, "label": "city"}], "answer": "accept"},
        {"text": OSLO.text, "entities": [{"start": 5, "end": 9, "entity": "city"}]},
        {"text": OSLO.text, "label": [region(5, 9, "Oslo")["value"]]},
        [OSLO.text, {"entities": [[5, 9, "city"]]}],
        {"tokens": ["😀", "to", "Oslo"], "ner_tags": ["O", "O", "B-city"]},
        {"Sentence": OSLO.text, "tags": "O O B-city"},
        task({"result": [region(5, 9, "Oslo")]}),
    ],
)
@pytest.mark.parametrize(
    "name, template",
    [("a.jsonl", "{0}\n"), ("a.json", "[\n{0}\n]"), ("a.json", '{{"data": [{0}]}}')],
)
def test_each_tools_offsets(save, record, name, template):
    if isinstance(record, list) and name == "a.jsonl":
        template = "{0}\n{0}\n"
    path = save(name, template.format(json.dumps(record)))
    assert read_sentences(path)[0] == OSLO
    assert read_sentences(path, labels="ignored")[0] == OSLO.with_spans(None)


def test_written_offsets_are_each_tools_own(tmp_path):
    write_sentences(tmp_path / "a.jsonl", [OSLO], DOCCANO)
    assert json.loads((tmp_path / "a.jsonl").read_bytes())["label"] == [[6, 10, "city"]]
    write_sentences(tmp_path / "a.json", [OSLO])
    [written] = json.loads((tmp_path / "a.json").read_bytes())
    assert written["annotations"][0]["result"][0]["value"] == region(5, 9, "Oslo")["value"]


@pytest.mark.parametrize(
    "text, mark, tokens, value",
    [
        ("to Oslo now", [2, 8], ["to", "Oslo", "now"], "Oslo"),
        ("Oslo's port", [0, 4], ["Oslo", "'s", "port"], "Oslo"),
        ("at 10am", [3, 5], ["at", "10", "am"], "10"),
        (
            "我想吃泰式料理，在台北101附近",
            [9, 14],
            [*"我想吃泰式料理，在台北", "101", *"附近"],
            "台北101",
        ),
        ("cafe\u0301 Oslo", [6, 10], ["cafe\u0301", "Oslo"], "Oslo"),
    ],
)
def test_spans_that_do_not_fit_words_are_not_lost(save, values, text, mark, tokens, value):
    path = save("a.jsonl", [{"text": text, "label": [[*mark, "x"]]}])
    [sentence] = read_sentences(path)
    assert (sentence.text, sentence.tokens, values(sentence)) == (text, tokens, [(value, "x")])
    for labels in "ignored", "withheld":  # Cut words would give the spans away.
        assert read_sentences(path, labels=labels) == [Sentence.from_text(text)]


@pytest.mark.parametrize(
    "records, message",
    [
        ([{"text": "a", "label": [[0, 3, "x"]]}], "jsonl:1: .* does not fit"),
        ([{"text": "a b", "label": [[1, 2, "x"]]}], "holds no word"),
        ([{"text": "a", "label": [[0, None, "x"]]}], "is not a span"),
        ([{"tokens": ["a", "b"], "tags": ["O"]}], "2 tokens but 1 tags"),
        ([{"tokens": ["a"], "ner_tags": [3]}], "--tag_names"),
        ([{"text": "a", "tags": ["B-x"], "spans": [[0, 1, "y"]]}], "disagree"),
        ([task({"result": [region(2, 6, "Oslo")]})], "should be 'Oslo'"),
        ([task({"result": [region(5, 9, "Oslo")]}, {"result": []})], "annotations differ"),
    ],
)
def test_bad_labels_are_named_unless_ignored(save, records, message):
    path = save("a.jsonl", records)
    with pytest.raises(InputError, match=message):
        read_sentences(path)
    for labels in "ignored", "withheld":
        assert [s.spans for s in read_sentences(path, labels=labels)] == [None] * len(records)


def test_conflicts_can_be_kept(save):
    path = save("a.jsonl", [{"text": "a", "label": [[0, 1, "x"]]}, {"text": "a", "label": []}])
    assert [s.tags for s in read_sentences(path, Reading(keep_conflicts=True))] == [["B-x"], ["O"]]


def test_what_nobody_labelled_is_not_all_o(save, caplog):
    result = {"result": [region(5, 9, "Oslo")]}
    records = [
        {"text": "a", "spans": [], "answer": "ignore"},
        {"text": "b", "spans": [{"start": 0, "end": 1, "label": "x"}], "answer": "reject"},
        task(predictions=[result], drafts=[result]),
        task({**result, "was_cancelled": True}),
        {"text": "c", "label": "greet"},
        {"text": "d", "label": [], "Comments": []},
        {"text": "accepted", "answer": "accept"},
        task({"result": []}, text="submitted"),
    ]
    path = save("a.jsonl", records)
    assert [s.spans for s in read_sentences(path)] == [None] * 6 + [()] * 2
    assert [s.text for s in read_sentences(path, labels="required")] == ["accepted", "submitted"]
    assert "left out 6 records" in caplog.text


def test_fields_are_found_and_carried(save):
    path = save("a.jsonl", [{"ID": 7, "frage": "hi", "category": "greet", "more": {"a": [1]}}])
    with pytest.raises(InputError, match="2 'frage'.* --text_column"):
        read_sentences(path)
    [sentence] = read_sentences(path, Reading(text_column="frage"))
    assert sentence.meta == {"id": 7, "intent": "greet", "more": {"a": [1]}}


def test_tokens_that_are_not_the_text(save):
    path = save("a.jsonl", [{"text": "To Oslo", "tokens": ["to", "oslo"], "tags": ["O", "B-x"]}])
    [sentence] = read_sentences(path)
    assert (sentence.tokens, sentence.meta) == (["to", "oslo"], {"original_text": "To Oslo"})


def test_ignored_tags_do_not_shape_the_tokens(save):
    for path in (
        save("a.jsonl", [{"text": "hi!", "tags": ["O"]}]),
        save("a.csv", "text,tags\nhi!,O"),
    ):
        assert read_sentences(path)[0].tokens == ["hi!"]
        assert read_sentences(path, labels="ignored") == [Sentence.from_text("hi!")]


@pytest.mark.parametrize("name", ["utterances", "text", "data"])
def test_a_json_list_of_utterances(save, name):
    path = save("a.json", json.dumps({name: ["hi you", "see you"]}))
    assert [sentence.text for sentence in read_sentences(path)] == ["hi you", "see you"]


def test_broken_json_names_its_line(save):
    with pytest.raises(InputError, match="a.jsonl:3: not valid JSON"):
        read_sentences(save("a.jsonl", '{"text": "a"}\n\n{"text": "b"\n'))
    with pytest.raises(InputError, match="a.json:3: not valid JSON"):
        read_sentences(save("a.json", '[\n"a"\n"b"]'))


def test_half_an_emoji_keeps_the_offsets(save, values):
    [sentence] = read_sentences(save("a.jsonl", [{"text": "\ud83d Oslo", "label": [[2, 6, "x"]]}]))
    assert (sentence.text, values(sentence)) == ("\ufffd Oslo", [("Oslo", "x")])


def test_label_studio_suggestions_match_their_config(tmp_path):
    sentence = OSLO.with_spans([Span(2, 3, 'a<"b')])
    write_sentences(tmp_path / "a.json", [sentence], Writing(suggestions=True))
    [written] = json.loads((tmp_path / "a.json").read_bytes())
    [result] = written["predictions"][0]["result"]
    labels, text = ElementTree.parse(tmp_path / "a.config.xml").getroot()
    assert (result["from_name"], result["to_name"]) == (labels.get("name"), text.get("name"))
    assert [label.get("value") for label in labels] == ['a<"b']
    assert read_sentences(tmp_path / "a.json")[0].spans is None


def test_an_unchanged_doccano_suggestion_is_a_label_only_if_approved(tmp_path, save):
    write_sentences(tmp_path / "a.jsonl", [OSLO], DOCCANO.replace(suggestions=True))
    assert read_sentences(tmp_path / "a.jsonl") == [OSLO.with_spans(None)]
    assert read_sentences(tmp_path / "a.jsonl", Reading(approved_only=True)) == [OSLO]
    changed = {**json.loads((tmp_path / "a.jsonl").read_bytes()), "label": []}
    assert read_sentences(save("b.jsonl", [changed])) == [OSLO.with_spans(())]


def test_doccanos_zip_has_a_file_for_each_annotator(tmp_path, caplog):
    def export(**marks):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            for name, labels in marks.items():
                rows = [{"id": i, "text": "ab"[i], "label": x} for i, x in enumerate(labels)]
                archive.writestr(f"{name}.jsonl", "\n".join(map(json.dumps, rows)))
        return [sentence.tags for sentence in read_sentences(tmp_path / "a.zip")]

    x, y = [[0, 1, "x"]], [[0, 1, "y"]]
    assert export(one=[x, []], two=[x, y]) == [["B-x"], ["B-y"]]
    assert export(one=[x, []], two=[y, y]) == [["B-x"], ["B-y"], ["B-y"]]
    assert "one.jsonl:1 and" in caplog.text and "two.jsonl:1 label 'a' differently" in caplog.text


def test_an_idle_annotator_does_not_make_a_suggestion_reviewed(tmp_path):
    suggested = [[0, 1, "x"]]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, marks in {"idle": [], "importer": suggested}.items():
            row = {"id": 0, "text": "a", "label": marks, "slotmix_suggested": suggested}
            archive.writestr(f"{name}.jsonl", json.dumps(row))
    assert [sentence.spans for sentence in read_sentences(tmp_path / "a.zip")] == [None]


RASA = """version: "3.1"
nlu:
- intent: no
  examples: |
    - no
    - to [Oslo](city) or [NYC](city:New York)
    - from [Rome]{"entity": "city", "role": "from"}, [x][{"entity": "y"}]
- synonym: New York
  examples: |
    - NYC
- intent: bye
  examples:
  - text: |
      see [you](who)
    metadata: {mood: good}
"""


def test_rasa(save, values, tmp_path):
    sentences = read_sentences(save("a.yml", RASA))
    assert [(s.text, s.meta["intent"], values(s), s.origin.split(":")[-1]) for s in sentences] == [
        ("no", "no", [], "5"),
        ("to Oslo or NYC", "no", [("Oslo", "city"), ("NYC", "city")], "6"),
        ("from Rome, x", "no", [("Rome", "city"), ("x", "y")], "7"),
        ("see you", "bye", [("you", "who")], "13"),
    ]
    write_sentences(tmp_path / "b.yml", sentences)
    assert read_sentences(tmp_path / "b.yml") == sentences
    assert '[Rome]{"entity": "city", "role": "from"}' in (tmp_path / "b.yml").read_text()


def test_rasa_output_stays_text_and_leaves_out_what_it_cannot_hold(tmp_path):
    texts = [
        "no",
        "=1+1",
        "<script>alert(1)</script>",
        "a: #b\nc",
        "see [a](b)",
        "x[1][2]",
        "bell\a",
    ]
    sentences = [Sentence.from_text(text, meta={"intent": "no"}) for text in texts]
    written = write_sentences(tmp_path / "a.yml", [*sentences, Sentence.from_text("hi")])
    assert (written.records, written.respaced, written.left_out) == (5, 1, 3)
    assert yaml.safe_load((tmp_path / "a.yml").read_text()) == {
        "version": "3.1",
        "nlu": [
            {"intent": "no", "examples": "- no\n- =1+1\n- <script>alert(1)</script>\n- a: #b c\n"},
            {"intent": "inform", "examples": "- hi\n"},
        ],
    }


def test_rasa_output_is_not_all_ascii_since_rasa_would_decode_its_backslashes(tmp_path, caplog):
    sentence = Sentence.from_text(r"in C:\users\u0041", spans=(), meta={"intent": "open"})
    write_sentences(tmp_path / "a.yml", [sentence])
    assert not (tmp_path / "a.yml").read_bytes().isascii()
    assert read_sentences(tmp_path / "a.yml") == [sentence] and not caplog.text


@pytest.mark.parametrize(
    "intent, written",
    [
        *[(name, name) for name in ("book_table", "faq/hours", "nothing")],
        *[(name, f'"{name}"') for name in ("1e3", "0o7", "${X}", "a${X}", "No", "a: b", "台北")],
        ("a\x85b\n", r'"a\u0085b\n"'),
        ("a/b/c", "a/b_c"),
    ],
)
def test_an_intent_is_written_as_rasa_can_read_it(tmp_path, intent, written):
    write_sentences(tmp_path / "a.yml", [Sentence.from_text("hi", meta={"intent": intent})])
    assert f"\n- intent: {written}\n" in (tmp_path / "a.yml").read_text("utf-8")


@pytest.mark.parametrize(
    "name, contents",
    [
        ("a.jsonl", [{"text": "at 9 a.m. ok?", "tags": "O B-time I-time O"}]),
        ("a.jsonl", [{"text": "台北 車站\u200b 附近", "tags": ["B-place", "I-place", "O"]}]),
        ("a.jsonl", [{"text": "Won't", "tokens": ["will", "not"], "tags": ["O", "B-x"]}]),
        ("a.csv", "text,tags\nat 9 a.m. ok?,O B-time I-time O\nnot yet?,\n"),
    ],
)
def test_withholding_tags_changes_nothing_but_the_spans(save, name, contents):
    labelled = read_sentences(path := save(name, contents))
    assert labelled[0].spans
    assert read_sentences(path, labels="withheld") == [s.with_spans(None) for s in labelled]


def test_withheld_tags_that_do_not_fit_have_no_say_in_the_tokens(save):
    path = save("a.jsonl", [{"text": "去台北", "tags": "O B-city I-city"}])
    assert read_sentences(path, labels="withheld") == [Sentence.from_text("去台北")]


def test_old_tags_in_a_task_do_not_move_its_annotations(save, values):
    data = {"text": "I'm in Oslo", "tokens": ["I", "am", "in", "Oslo"], "tags": ["O"] * 4}
    path = save("a.jsonl", [{"data": data, "annotations": [{"result": [region(7, 11, "Oslo")]}]}])
    assert values(read_sentences(path)[0]) == [("Oslo", "city")]


def test_a_document_splits_into_sentences_and_its_spans_go_back(save, values):
    line = 'Mr. Lee flew to St. Louis. He said "Go home!" Then left for New\nYork\n'
    text, marks = line * 30, []
    for start in range(0, len(text), len(line)):
        marks += [[start + 16, start + 25, "city"], [start + 60, start + 68, "city"]]
    [document] = read_sentences(save("a.jsonl", [{"text": text, "label": marks}]))
    parts = split_document(document)
    assert [(part.text, values(part)) for part in parts] == 30 * [
        ("Mr. Lee flew to St. Louis.", [("St. Louis", "city")]),
        ('He said "Go home!"', []),
        ("Then left for New\nYork", [("New\nYork", "city")]),
    ]
    assert [tag for part in parts for tag in part.tags] == document.tags
    assert [[*document.extent(span), span.label] for span in document.spans] == marks


def test_spans_with_no_text_to_count_in_are_refused(save):
    record = {"tokens": ["to", "New", "York"], "entities": [{"type": "x", "start": 1, "end": 3}]}
    with pytest.raises(InputError, match="a.jsonl:1: the spans may count tokens or characters"):
        read_sentences(save("a.jsonl", [record]))


def test_fields_in_another_letter_case(save, values):
    records = [{"Text": "to Oslo", "Label": [[3, 7, "x"]]}, {"Tokens": ["Oslo"], "Tags": ["B-x"]}]
    assert list(map(values, read_sentences(save("a.jsonl", records)))) == [[("Oslo", "x")]] * 2


@pytest.mark.parametrize(
    "entry",
    [
        "examples: >\n    - hi\n    - you",
        "example: |\n    - hi",
        "examples: |\n    - hi\n  intent: b\n  examples: |\n    - you",
    ],
)
def test_a_slip_in_rasa_yaml_loses_no_example(save, entry):
    with pytest.raises(InputError, match="a.yml:[23]: expected"):
        read_sentences(save("a.yml", f"nlu:\n- intent: a\n  {entry}\n"))


def test_spans_that_count_tokens_are_not_taken_for_characters(save, values):
    span = {"start": 1, "end": 3, "type": "city"}
    record = {"text": "to New York", "tokens": ["to", "New", "York"], "entities": [span]}
    with pytest.raises(InputError, match="a.jsonl:1: the spans may count tokens"):
        read_sentences(save("a.jsonl", [record]))
    [sentence] = read_sentences(save("a.jsonl", [record]), Reading(input_format="prodigy"))
    assert values(sentence) == [("o", "city")]


def test_doccanos_intent_and_slot_export_counts_utf16_but_spacy_does_not(save, values):
    for cats, start in (["go"], 6), ({"go": 1.0}, 5):
        record = {"text": "😀 to Oslo now", "cats": cats, "entities": [[start, start + 4, "city"]]}
        assert values(read_sentences(save("a.jsonl", [record]))[0]) == [("Oslo", "city")]


def test_a_region_of_another_kind_does_not_make_a_task_all_o(save):
    value = {"start": 3, "end": 7, "text": "Oslo", "taxonomy": [["place", "city"]]}
    task = {"data": {"text": "to Oslo"}, "annotations": [{"result": [{"value": value}]}]}
    with pytest.raises(InputError, match="is not a span with a start, end and label"):
        read_sentences(save("a.json", [task]))


def test_the_examples_of_an_intent_are_not_joined_into_one(save):
    records = [{"intent": name, "examples": ["hi you", "see you"]} for name in "ab"]
    with pytest.raises(InputError, match="a.jsonl:1: `examples` holds several texts"):
        read_sentences(save("a.jsonl", records))
