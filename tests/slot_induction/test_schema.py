"""Starting from a schema or an earlier model, with no encoder."""

import json
from concurrent import futures

import pytest

import slot_induction
from slot_induction import CuratedModel, Induction, SlotModel
from slot_induction.schema import known, rules
from slot_induction.schema.known import KnownSlot
from slot_induction.schema.matching import Matcher
from slotmix import span_scores
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span

from . import toys

SCHEMA = {
    "week day": ["monday", "tuesday", "friday"],
    "airline": {"values": ["delta", "united", "Air Canada"]},
    "code": {"pattern": r"^[A-Z]{2}-\d{3}$"},
    "nonsense": ["xqzzy"],
}


def labelled(sentence):
    return [(sentence.value(span), span.label) for span in sentence.spans]


def marked(text, **labels):
    """The text, with each of the values that `labels` gives as a span."""
    sentence = Sentence.from_text(text)
    found = ((at, name) for name, v in labels.items() for at in Matcher([v]).find(sentence))
    return sentence.with_spans(sorted(Span(*at, name) for at, name in found))


def test_yaml_has_a_short_form_for_a_description_and_for_examples(tmp_path):
    text = "date: The day\nanswer: [no, 007]\nname:\nsize:\n\tenum: [S, M]\n\ttype: list\n"
    (tmp_path / "s.yml").write_text(text, encoding="utf-8-sig")
    assert known.read(tmp_path / "s.yml") == (
        KnownSlot("date", "The day"),
        KnownSlot("answer", examples=("no", "007")),
        KnownSlot("name"),
        KnownSlot("size", values=("S", "M"), type="list"),
    )


def test_a_json_schema_may_be_a_tools_and_have_references(tmp_path):
    properties = {
        "size": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}], "description": "Cup ☕🙂"},
        "day": {"type": ["string", "null"], "format": "date", "pattern": r"^\d{4}-"},
        "codes": {"type": "array", "items": {"type": "string", "pattern": r"\d+"}},
        "guests": {"type": "integer", "examples": [2, 4], "minimum": 1},
        "price": {"type": "object", "properties": {"amount": {}, "currency": {}}},
    }
    schema = {"properties": properties, "$defs": {"Size": {"enum": ["small", "large", None]}}}
    (tmp_path / "s.json").write_text(json.dumps({"name": "order", "parameters": schema}))
    expected = (
        KnownSlot("size", "Cup ☕🙂", values=("small", "large")),
        KnownSlot("day", type="date"),
        KnownSlot("codes", pattern=r"\d+", type="string"),
        KnownSlot("guests", examples=("2", "4"), type="integer"),
        KnownSlot("price", type="amount"),
    )
    assert known.read(tmp_path / "s.json") == known.read(schema) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("slots: {a: The day}", KnownSlot("a", "The day")),
        ("properties: {description: Houses}", KnownSlot("properties", "Houses")),
        ("a: {pattern: null, description: ~, values: [null]}", KnownSlot("a", values=("null",))),
        ("[{function: {parameters: {properties: {a: {}}}}}]", KnownSlot("a")),
        ("{name: f, inputSchema: {properties: {a: {pattern: null}}}}", KnownSlot("a")),
        ("json_schema: {name: f, schema: {properties: {a: {}}}}", KnownSlot("a")),
        ("{$ref: '#/$defs/A', $defs: {A: {properties: {a: {}}}}}", KnownSlot("a")),
        (
            "properties: {a: {anyOf: [{enum: [x]}, {type: string}]}}",
            KnownSlot("a", examples=("x",), type="string"),
        ),
    ],
)
def test_a_schema_is_read_as_it_was_meant(text, expected, tmp_path):
    (tmp_path / "s.yml").write_text(text)
    assert known.read(tmp_path / "s.yml") == (expected,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a line for each slot"),
        ("a: x\nb: y\na: z", "s.yml:3: .*a comes twice"),
        ("a b: x\na_b: y", "'a_b': is given twice"),
        ("a: [b", "not YAML"),
        ("a: {exmples: [b]}", "write examples"),
        ("a: {pattern: '(b'}", "'a': .*not a regular expression"),
        ("a: {pattern: [A-Z]}", "put single quotes"),
        ("properties: {a: {type: object}}", "slots of their own"),
        ("properties: {a: {properties: {b: {}}}}", "slots of their own"),
        ("{type: object, title: Order}", "has no slots"),
        ("a: {type: Date}", "write date"),
    ],
)
def test_a_bad_schema_gets_one_line(text, message, tmp_path):
    (tmp_path / "s.yml").write_text(text)
    with pytest.raises(InputError, match=message):
        known.read(tmp_path / "s.yml")


def test_matches_are_whole_tokens_and_the_longest():
    sentence = Sentence.from_text("to NEW YORK city or Yorkshire, AB-12 and XAB-123")
    found = Matcher(["york", "new york"], r"^[A-Z]{2}-\d+$|z*").find(sentence)
    assert [sentence.value(Span(*at, "")) for at in found] == ["NEW YORK", "AB-12"]


def test_a_name_is_cut_only_if_the_schema_has_both_parts():
    slots = [KnownSlot("given", nearest="first_name"), KnownSlot("family", nearest="last_name")]
    sentence = marked("Mary-Jo van Dijk and Dr. Wu", family="Mary-Jo van Dijk", given="Dr. Wu")
    expected = [("Mary-Jo", "given"), ("van Dijk", "family"), ("Wu", "family")]
    assert labelled(rules.Rules(slots)(sentence)) == expected
    assert rules.Rules(slots[:1])(sentence) == sentence


def test_examples_show_where_a_value_ends():
    tagged = [marked(f"for {n} people", size=n) for n in "235"]
    slots = list(rules.with_affixes([KnownSlot("size", examples=("4 people", "6"))], tagged))
    widened = rules.Rules(slots)(marked("for nine People", size="nine"))
    assert labelled(widened) == [("nine People", "size")]


def test_the_model_chooses_among_slots_that_share_a_list():
    slots = [KnownSlot(name, values=("oslo",)) for name in ("start", "end")]
    apply = rules.Rules([*slots, KnownSlot("code", pattern=r"\w?\d+"), KnownSlot("time")])
    sentence = marked("oslo rome at 7, A1", start="oslo", end="rome", time="7", other="A1")
    assert labelled(apply(sentence)) == [("oslo", "start"), ("7", "time"), ("A1", "code")]


def test_a_schema_gives_its_own_names_and_suggests_the_rest(few, quick, tmp_path):
    slot_induction.induce(few, quick, schema=SCHEMA).save(tmp_path)
    result = Induction.load(tmp_path)
    values = {slot.name: set(dict(slot.values)) for slot in result.slots}
    assert values.keys() == {"week_day", "airline"} and "sunday" in values["week_day"]
    assert values["airline"] == {"delta", "united", "air canada"}
    assert result.summary["empty_slots"] == "code, nonsense"
    assert any("sushi" in dict(slot.values) for slot in result.suggested)
    assert "sushi" in result.html().partition("the schema lacks")[2]
    assert result.predict(few) == result.tagged
    (new,) = result.predict(["fly on sunday serving sushi XY-123"])
    assert labelled(new) == [("sunday", "week_day"), ("XY-123", "code")]

    model = CuratedModel.load(tmp_path)
    with futures.ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: model.tag(text).spans, few[:12]))
    assert found == [sentence.spans for sentence in result.tagged[:12]]


def test_next_month_keeps_the_edits_and_reports_a_new_slot(planted, quick, call, tmp_path):
    texts, old = [s.text for s in planted + toys.flights(1000, seed=1)], tmp_path / "old"
    (first := slot_induction.induce(texts[:1000], quick)).save(old)
    of = {value: slot.name for slot in first.slots[::-1] for value, _ in slot.values}
    names = {of["monday"]: "day", of["delta"]: "wish", of["sushi"]: "wish", of["boston"]: "drop"}
    edits = {"slots": names, "synonyms": {"day": {"Monday": ["monday"]}}}
    (old / "edits.yml").write_text(json.dumps(edits))
    more = [f"{text} coupon x{n * 37 % 1000}q" for n, text in enumerate(texts[1000:1150])]
    (tmp_path / "new.txt").write_text(
        "\n".join([*more, *texts[1150:]]).replace("qantas", "finnair")
    )

    flags = {"task": "slots", "rounds": 5, "steps": 4, "min_quality": 0}
    summary = call("train", **flags, train=tmp_path / "new.txt", init=old, workdir=tmp_path / "new")
    before, after = (CuratedModel.load(tmp_path / name) for name in ("old", "new"))
    assert span_scores.score(before.predict(texts[:1000]), after.predict(texts[:1000]))["f1"] > 95
    assert set(before.edits.slots) <= set(SlotModel.load(tmp_path / "new").labels)
    assert after.tag("flights on monday from boston").meta["slot_values"]["day"] == ["Monday"]
    result = Induction.load(tmp_path / "new")
    new = [slot for slot in result.slots if slot.name in summary["new_slots"].split(", ")]
    assert len(new) == 1 and "x37q" in str(new[0].values)
    assert "finnair" in dict(result.news["values"]["wish"])
    assert ("qantas", 0) in [(row["value"], row["after"]) for row in result.news["shares"]]
    assert result.html().index("What is new") < result.html().index("best first")


def test_a_schemas_types_hold_and_next_months_schema_may_change_its_lists(few, quick, tmp_path):
    day = {"examples": SCHEMA["week day"], "type": "text"}
    first = slot_induction.induce(few, quick, schema=SCHEMA | {"week day": day})
    first.save(tmp_path / "old")
    types = {slot.name: slot.type for slot in slot_induction.curate(first).slots}
    assert types == {"week_day": "text", "airline": "list"}
    renamed = CuratedModel.load(tmp_path / "old", {"slots": {"code": "id", "nonsense": "drop"}})
    assert renamed.known == ["week_day", "airline", "id"]

    schema = {"airline": {"values": ["delta", "qantas"]}}
    slot_induction.induce(few, quick, schema=schema, init=tmp_path / "old").save(tmp_path / "new")
    model = CuratedModel.load(tmp_path / "new")
    assert [span.normal for span in model.tag("qantas").spans] == ["qantas"]
    assert model.edits.canonical("airline", "united") is None


def test_an_earlier_model_needs_its_utterances(few, sketch, tmp_path):
    sketch.model.save(tmp_path)
    with pytest.raises(InputError, match="not its utterances"):
        slot_induction.induce(few, init=tmp_path)
