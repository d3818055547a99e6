import collections
import csv
import dataclasses
import json
import os
import random
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from slot_induction import curate, result
from slot_induction.curation import ontology
from slot_induction.schema import known
from slot_induction.schema.matching import key_of
from slotmix import formats, value_types
from slotmix.errors import InputError
from slotmix.formats.offsets import marks_of
from slotmix.sentence import Sentence
from slotmix.spans import Span

EDITS = {
    "slots": {"verb": "drop", "to": "destination"},
    "synonyms": {"area": {"centre": ["center", "middle"]}, "price": {"cheap": ["inexpensive"]}},
    "closed": {"price": ["cheap", "dear"]},
    "descriptions": {"area": "A part of town."},
}
ROLES = """\
nlu:
- intent: faq/hours
  examples: |
    - from [NYC]{"entity": "city", "role": "start", "value": "New York"} to Paris
"""


@pytest.fixture
def awkward_curation(induction_of, awkward):
    """Each awkward text as a value, a synonym, a slot's name, an intent and an id."""
    tagged = []
    for index, text in enumerate(awkward):
        meta = {"intent": text, **({"id": text} if index % 2 else {})}
        sentence = Sentence.from_text(f"say {text}", meta=meta)
        name = "_".join(text.split()).replace("}", "")  # Rasa cannot mark such an entity.
        tagged.append(sentence.with_spans([Span(0, 1, name), Span(1, len(sentence), "thing")]))
    synonyms = {"thing": {text: [f"{text} too"] for text in awkward}}
    return curate(induction_of(tagged), {"synonyms": synonyms, "closed": {"thing": True}})


def rasa_files(folder):
    files = (folder / "rasa" / name for name in ("data/nlu.yml", "domain.yml"))
    return [yaml.safe_load(path.read_bytes()) for path in files]


def blocks(nlu, kind):
    listed = (block for block in nlu["nlu"] if kind in block)
    return {b[kind]: [line[2:] for line in b["examples"].splitlines()] for b in listed}


def test_the_schema_is_valid_and_accepts_just_the_slots(trips):
    curation = curate(trips, EDITS)
    schema = curation.json_schema()
    kind = jsonschema.validators.validator_for(schema, default=None)
    kind.check_schema(schema)
    valid = kind(schema).is_valid
    nothing = dict.fromkeys(schema["properties"])
    for sentence in curation.tagged:
        assert valid(nothing | {k: found[0] for k, found in sentence.meta["slot_values"].items()})
    assert valid(nothing | {"destination": "Oslo", "price": "dear"})
    assert not any(valid(nothing | bad) for bad in [{"price": "good"}, {"verb": "x"}, {"area": 3}])
    assert schema["properties"]["area"]["description"] == (
        'A part of town. For example "centre", "north". Write "centre" for "center", "middle".'
    )


def test_strict_function_calling_accepts_the_schema_whatever_the_names(induction_of):
    names = ["to:new_york/boston", "to_new_york_boston", "城市", "город", "slot_1", "día", "x" * 70]
    names += ["x" * 71, "check-in.date"]
    tagged = [Sentence.from_tokens(["a"], [f"B-{name}"]) for name in names]
    schema = curate(induction_of(tagged), {"closed": {"día": True}}).json_schema()
    keys = {body.get("title", key): key for key, body in schema["properties"].items()}
    assert list(keys) == names and schema["required"] == list(keys.values())
    assert all(re.fullmatch("[a-zA-Z0-9_.-]{1,64}", key) for key in keys.values())
    assert (keys["día"], keys["slot_1"], keys["check-in.date"]) == ("dia", *names[4::4])
    assert schema["additionalProperties"] is False
    for body in schema["properties"].values():
        assert set(body) <= {"type", "anyOf", "description", "title"}


def test_the_schema_has_each_slots_type_and_takes_its_normal_forms(induction_of, marked):
    said = {"date": "4 March 2027", "time": "7 pm", "number": "4 people", "amount": "€5"}
    said |= {"email": "a@example.org", "phone": "+44 20 7946 0958", "text": "Oslo"}
    example = " ".join(f"[{text}]({kind})" for kind, text in said.items())
    curation = curate(induction_of(marked(f"nlu:\n- intent: x\n  examples: |\n    - {example}")))
    assert [slot.type for slot in curation.slots] == list(said)
    schema = curation.json_schema()
    formats_of = {
        key: body["format"] for key, body in schema["properties"].items() if "format" in body
    }
    assert formats_of == {kind: kind for kind in ("date", "time", "email")}
    filled = {span.label: span.normal for span in curation.tagged[0].spans}
    jsonschema.validate(filled, schema)
    for key in ("number", "amount"):
        assert not jsonschema.Draft202012Validator(schema).is_valid(filled | {key: said[key]})
    read_back = {slot.name: value_types.named(slot.type) for slot in known.read(schema)}
    assert read_back == {kind: None if kind in ("phone", "text") else kind for kind in said}


def test_the_rasa_project_is_whole_and_takes_no_name_of_rasas(induction_of, tmp_path):
    names = ["requested_slot", "slot_requested_slot", "language", "city"]
    tagged = [Sentence.from_tokens(["北京"], [f"B-{name}"]) for name in names]
    curate(induction_of(tagged)).save(out := tmp_path / "out")
    domain = rasa_files(out)[1]
    filled = {name: slot["mappings"][0]["entity"] for name, slot in domain["slots"].items()}
    assert filled == dict(zip([f"slot_{names[1]}", names[1], "slot_language", "city"], names))
    config, rules = (
        yaml.safe_load((out / "rasa" / n).read_bytes()) for n in ("config.yml", "data/rules.yml")
    )
    assert config["language"] == "zh" and config["pipeline"][0]["name"] == "JiebaTokenizer"
    assert rules["rules"][0]["steps"] == [{"intent": "inform"}, {"action": "utter_noted"}]
    assert list(domain["responses"]) == ["utter_noted"]


def test_counts_decide_what_is_closed_unless_the_user_does(trips, induction_of):
    often = induction_of(trips.tagged * 15)
    closed = lambda *args: {s.name for s in curate(*args).slots if s.closed}  # noqa: E731
    assert not closed(trips)
    assert closed(often, {"closed": {"to": False}}) == {"from", "when", "price", "area"}
    assert not ontology.looks_closed([30, 20, 1, 1]) and not ontology.looks_closed([5] * 13)


def test_slots_that_look_closed_seldom_meet_a_new_value(data):
    slots = mentions = unseen = 0
    for corpus in ("atis", "snips", "mit_restaurant", "mit_movie", "cais_zh"):
        sentences = formats.read_sentences(data / "slots" / corpus / "train.conll")
        random.Random(0).shuffle(sentences)
        first, second = (collections.defaultdict(collections.Counter) for _ in range(2))
        for index, sentence in enumerate(sentences):
            half = first if index < len(sentences) // 2 else second
            for span in sentence.spans:
                half[span.label][key_of(sentence.value(span))] += 1
        for name, counts in first.items():
            if ontology.looks_closed(list(counts.values())):
                slots, mentions = slots + 1, mentions + second[name].total()
                unseen += sum(n for value, n in second[name].items() if value not in counts)
    print(f"{slots} slots look closed; {unseen} of their {mentions} later mentions are new")
    assert slots >= 10 and unseen < 0.01 * mentions


def test_the_sheet_has_each_value_and_no_formula(awkward_curation, awkward, tmp_path):
    awkward_curation.save(out := tmp_path / "out")
    with (out / "values.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["slot", "value", "count", "synonym_1"]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)
    found = [[cell.removeprefix("'") for cell in row[1:]] for row in rows if row[0] == "thing"]
    assert found == [[text, "1", f"{text} too"] for text in awkward]
    assert "<script>" not in (out / "report.html").read_text("utf-8")


def test_rasa_data_has_examples_synonyms_lookups_and_a_domain(trips, tmp_path):
    curation = curate(trips, EDITS)
    curation.save(out := tmp_path / "out")
    back = formats.read_sentences(out / "rasa/data/nlu.yml")
    assert [(s.text, s.spans, s.meta["intent"]) for s in back] == [
        (s.text, s.spans, s.meta["intent"]) for s in curation.tagged
    ]
    nlu, domain = rasa_files(out)
    assert blocks(nlu, "synonym") == {"centre": ["center", "middle"], "cheap": ["inexpensive"]}
    assert blocks(nlu, "lookup")["area"] == ["centre", "center", "middle", "north"]
    assert domain["intents"] == ["travel", "dine"]
    assert domain["entities"] == list(domain["slots"]) == list(blocks(nlu, "lookup"))
    assert domain["slots"]["price"] == {
        "type": "categorical",
        "values": ["cheap", "dear"],
        "mappings": [{"type": "from_entity", "entity": "price"}],
    }


def test_ids_roles_and_values_reach_rasa(induction_of, marked, tmp_path):
    (own,) = marked(ROLES)
    induction = induction_of([own.with_spans([Span(1, 2, "from"), Span(3, 4, "to")])])
    own = dataclasses.replace(
        own, meta={**own.meta, "id": "007", "previous_turn": "Is it 4155550134?"}
    )
    curate(induction, None, [own]).save(out := tmp_path / "out")
    nlu, domain = rasa_files(out)
    (example,) = nlu["nlu"][0]["examples"]
    assert example["metadata"] == {"id": "007"}
    assert '"role": "start", "value": "New York"' in example["text"]
    assert blocks(nlu, "synonym") == {"New York": ["NYC"]}
    assert domain["intents"] == ["faq"] and {"city": {"roles": ["start"]}} in domain["entities"]


def test_only_the_speakers_turns_are_rasa_examples(induction_of, tmp_path):
    turns = {"where to?": "agent", "to Oslo": "customer"}
    tagged = [Sentence.from_text(t, spans=(), meta={"sender": who}) for t, who in turns.items()]
    for out in (tmp_path / "first", tmp_path / "from_the_saved_text"):
        induction = induction_of(tagged)
        vars(induction.model)["speaker"] = "user"
        curate(induction).save(out)
        examples = formats.read_sentences(out / "rasa/data/nlu.yml")
        assert [example.text for example in examples] == ["to Oslo"]
        tagged = result.read_state(out / "curation.json")[0]


def test_rasa_gets_awkward_text_as_text(awkward_curation, awkward, tmp_path):
    awkward_curation.save(out := tmp_path / "out")
    nlu, domain = rasa_files(out)
    assert list(blocks(nlu, "synonym")) == domain["slots"]["thing"]["values"] == awkward
    assert domain["slots"]["slot_台北"]["mappings"][0]["entity"] == "台北"


def test_what_rasa_would_misread_is_left_out_and_counted(induction_of, tmp_path):
    tagged = [Sentence.from_text(t, spans=()) for t in ("see [a](b)", "x[1][2]", "", "fine")]
    summary = curate(induction_of(tagged)).save(out := tmp_path / "out")
    assert summary["left_out_of_rasa"] == 2
    assert blocks(rasa_files(out)[0], "intent") == {"inform": ["fine"]}
    assert len((out / "tagged.jsonl").read_text().splitlines()) == 4


def test_a_spelling_with_two_meanings_is_no_rasa_synonym(trips, tmp_path, caplog):
    synonyms = {"to": {"New York": ["NY", "Gotham"]}, "from": {"New York State": ["ny"]}}
    synonyms["price"] = {"dear": ["North"]}  # Rasa would make the area `north` into `dear` too.
    curate(trips, {"synonyms": synonyms}).save(out := tmp_path / "out")
    assert blocks(rasa_files(out)[0], "synonym") == {"New York": ["Gotham"]}
    assert "leave out ny, NY, North," in caplog.text


def test_only_an_earlier_curation_is_written_over(trips, tmp_path):
    curate(trips).save(out := tmp_path / "out")
    curate(trips, EDITS).save(out)
    assert "destination" in json.loads((out / "schema.json").read_bytes())["properties"]
    with pytest.raises(InputError, match="holds other files"):
        curate(trips).save(tmp_path)


@pytest.fixture
def loaded_by_rasa():
    """What Rasa's own importer makes of a project, with its warnings. See docs/curation.md."""
    if not (python := os.environ.get("SLOTMIX_RASA_PYTHON")):
        pytest.skip("SLOTMIX_RASA_PYTHON does not name a Python that has Rasa")

    def load(project, *more):
        argv = [python, Path(__file__).with_name("rasa_loader.py"), project, *more]
        quiet = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")}  # Its JAX is old.
        quiet["RASA_TELEMETRY_ENABLED"] = "false"
        done = subprocess.run(argv, capture_output=True, text=True, env=quiet)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return load


@pytest.mark.parametrize("case", ["trips", "awkward", "ascii", "roles", "no slots", "public"])
def test_rasas_own_loader_reads_what_was_meant(
    loaded_by_rasa, case, trips, marked, induction_of, awkward_curation, request, tmp_path
):
    if case == "public":
        folder = request.getfixturevalue("data")
        own = formats.read_sentences(folder / "formats" / "rasa.nlu.yml")
        own += formats.read_sentences(folder / "slots" / "snips" / "original" / "test")
        curation = curate(induction_of(own))
    else:
        own = marked(ROLES)
        curation = {
            "trips": curate(trips, EDITS),
            "awkward": awkward_curation,
            "ascii": curate(induction_of([Sentence.from_text(r"in C:\users\u0041", spans=())])),
            "roles": curate(induction_of([own[0].with_spans(())]), None, own),
            "no slots": curate(trips, {"slots": {slot.name: "drop" for slot in trips.slots}}),
        }[case]
    assert curation.save(tmp_path / "out")["left_out_of_rasa"] == 0
    loaded = loaded_by_rasa(tmp_path / "out" / "rasa", "validate")
    # Rasa says this of every domain that has a slot.
    assert all("auto-fill has been removed" in warning for warning in loaded["warnings"])
    meant = {
        json.dumps(
            [s.text, s.meta["intent"] if s.meta else "inform", s.meta.get("id"), marks_of(s)]
        )
        for s in curation.tagged
    }
    assert set(map(json.dumps, loaded["examples"])) == meant
    values = [(slot.name, value) for slot in curation.slots for value in slot.values]
    assert loaded["synonyms"] == {other: v.text for _, v in values for other in v.synonyms}
    assert {(k, text) for k, texts in loaded["lookups"].items() for text in texts} == {
        (name, text) for name, value in values for text in (value.text, *value.synonyms)
    }
    assert loaded["slots"] == {
        slot.name: [value.text.lower() for value in slot.values if slot.closed]
        for slot in curation.slots
    }
    assert set(loaded["entities"]) == set(loaded["slots"])
    assert not loaded["intents_not_in_domain"]


def test_rasas_own_loader_reads_what_convert_writes(loaded_by_rasa, awkward, tmp_path):
    """The texts are all ASCII, which is when Rasa decodes escapes."""
    texts = [*filter(str.isascii, awkward), r"\u0041", "[a] [b]", "faq/hours"]
    kept = [
        Sentence.from_text(f"say {text}", spans=(Span(0, 1, "verb"),), meta={"intent": text})
        for text in texts
    ]
    misread = [Sentence.from_text(text) for text in ("x[1][2]", "[a][]", "[a](b)", "[a]{b}")]
    assert formats.write_sentences(tmp_path / "data" / "nlu.yml", kept + misread).left_out == 4
    (tmp_path / "domain.yml").write_text('version: "3.1"\n')
    assert loaded_by_rasa(tmp_path)["examples"] == [
        [s.text, s.meta["intent"], None, [[0, 3, "verb"]]] for s in kept
    ]


def test_a_value_with_a_newline_stays_one_entry_of_a_lookup_table(induction_of, marked, tmp_path):
    own = marked(ROLES.replace("New York", r"New\nYork"))
    curate(induction_of([own[0].with_spans(())]), None, own).save(out := tmp_path / "out")
    assert blocks(rasa_files(out)[0], "lookup") == {"city": ["New York", "NYC"]}
