import dataclasses

import pytest

from slot_induction import curate, result, start_edits
from slot_induction.curation import edits_file, starter
from slot_induction.schema import matching
from slot_induction.schema.known import KnownSlot
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span


def values(curation):
    return {slot.name: {v.text: v.mentions for v in slot.values} for slot in curation.slots}


def test_the_started_file_changes_nothing_and_is_never_overwritten(trips, tmp_path):
    path = tmp_path / "edits.yml"
    assert start_edits(trips, path)
    assert curate(trips, path).tagged == trips.tagged
    path.write_text("mine")
    assert not start_edits(trips, path) and path.read_text() == "mine"


def test_the_started_file_holds_any_name_and_value(induction_of, awkward, tmp_path):
    texts = [*awkward, "two\nlines\x85\x07", "long" * 60]
    sentences = [Sentence.from_text(text) for text in texts]
    names = ["_".join(text.split()) for text in texts]
    induction = induction_of([s.with_spans([Span(0, len(s), k)]) for s, k in zip(sentences, names)])
    start_edits(induction, tmp_path / "edits.yml")
    assert curate(induction, tmp_path / "edits.yml").tagged == induction.tagged


def test_the_examples_in_the_started_file_work_once_uncommented(trips, tmp_path):
    start_edits(trips, path := tmp_path / "edits.yml")
    text = path.read_text().replace("\n#  ", "\n  ").replace("when: when", "when: date")
    for old, new in [("from", "origin"), ("to", "city"), ("verb", "day")]:
        text = text.replace(f"  {old}: {old}\n", f"  {old}: {new}\n")
    path.write_text(text)
    found = values(curate(trips, path))
    assert (found["time"], found["date"]) == ({"noon": 1}, {"tonight": 2})
    assert found["area"] == {"centre": 2, "north": 1}
    assert found["price"] == {"cheap": 1, "moderate": 0, "expensive": 0}


def test_others_stands_for_the_slots_that_are_not_listed(trips):
    edits = {"slots": {"others": "drop", "to": "city", "price": "price"}}
    assert set(values(curate(trips, edits))) == {"city", "price"}


def test_rename_merge_and_drop(trips):
    edits = {"slots": {"from": "city", "to": "city", "verb": "drop", "area": "part of town"}}
    found = values(curate(trips, edits))
    assert set(found) == {"city", "when", "price", "part_of_town"}
    assert found["city"] == {"New York": 2, "NYC": 2, "Boston": 1, "Paris": 1}


def test_names_can_be_swapped(trips):
    edits = {"slots": {"from": "to", "to": "from"}, "move": {"to": {"from": ["Boston"]}}}
    assert values(curate(trips, edits))["to"] == {"NYC": 1}


def test_a_move_takes_a_value_from_one_slot_only_and_does_not_chain(trips):
    moves = {"to": {"from": ["nyc"]}, "from": {"drop": ["NYC"]}, "when": {"time": "NOON"}}
    found = values(curate(trips, {"move": moves}))
    assert found["from"] == {"Boston": 1, "nyc": 1} and "nyc" not in found["to"]
    assert found["time"] == {"noon": 1} and "noon" not in found["when"]


def test_a_value_can_be_saved_from_a_dropped_slot_and_either_name_works(trips):
    edits = {
        "slots": {"when": "drop", "area": "place"},
        "move": {"when": {"area": ["noon"]}},
        "synonyms": {"area": {"middle": ["noon", "centre"]}},
    }
    found = values(curate(trips, edits))
    assert "when" not in found and found["place"] == {"middle": 2, "Center": 1, "north": 1}


def test_spellings_count_as_their_canonical_value_within_their_slot(trips):
    curation = curate(trips, {"synonyms": {"to": {"New York": ["ＮＹＣ", "big apple"]}}})
    to = next(slot for slot in curation.slots if slot.name == "to")
    assert to.values[0] == ("New York", 3, ["ＮＹＣ", "big apple"])
    assert curation.tagged[1].meta["slot_values"]["from"] == ["NYC"]
    assert curation.tagged[3].meta["slot_values"]["to"] == ["New York"]
    assert [s.text for s in curation.tagged] == [s.text for s in trips.tagged]


def test_a_listed_slot_keeps_only_its_values_and_their_spellings(trips):
    edits = {
        "synonyms": {"price": {"cheap": "inexpensive"}},
        "closed": {"price": ["cheap", "dear"]},
    }
    assert values(curate(trips, edits))["price"] == {"cheap": 2, "dear": 0}


def test_a_list_is_the_whole_enum_and_a_marked_span_outside_it_stays(trips, caplog):
    own = trips.tagged[0].with_spans([Span(0, 1, "price")])
    curation = curate(trips, {"closed": {"price": ["cheap", "dear"]}}, [own])
    assert curation.json_schema()["properties"]["price"]["anyOf"][0]["enum"] == ["cheap", "dear"]
    assert own.spans[0] in curation.tagged[0].spans and own.tokens[0] in caplog.text


@pytest.mark.parametrize("spans", [(Span(5, 6, "to"),), ()])
def test_a_labelled_record_is_exported_as_it_is(trips, spans):
    own = dataclasses.replace(trips.tagged[0], spans=spans, meta={"id": 7})
    rest = [sentence.with_spans(None) for sentence in trips.tagged[1:]]
    first, second, *_ = curate(trips, {"slots": {"to": "drop"}}, [own, *rest]).tagged
    assert first == own and [span.label for span in second.spans] == ["from", "when"]


def test_a_list_finds_what_was_missed_under_any_spelling_and_relabels_nothing(trips):
    edits = {
        "lists": {"to": ["Boston", "Lima"], "vehicle": ["railway"]},
        "synonyms": {"vehicle": {"railway": ["train"]}},
    }
    curation = curate(trips, edits)
    found = values(curation)
    assert found["vehicle"] == {"railway": 1} and found["from"]["Boston"] == 1
    assert (found["to"]["Boston"], found["to"]["Lima"]) == (0, 0)
    assert [(s.label, s.normal) for s in curation.tagged[3].spans][0] == ("vehicle", "railway")


def test_a_pattern_mends_a_cut_value_but_not_in_an_agents_turn_or_a_labelled_record(induction_of):
    def turn(speaker, spans):
        return Sentence.from_text("is AB 1234 or CD 77 late", spans=spans, meta={"role": speaker})

    induction = induction_of([turn("user", (Span(2, 3, "n"),)), turn("bot", ()), turn("user", ())])
    vars(induction.model)["speaker"] = "user"
    given = [turn("user", None), turn("bot", None), turn("user", ())]
    tagged = curate(induction, {"patterns": {"flight": r"[A-Z]{2} \d+"}}, given).tagged
    assert [s.spans for s in tagged] == [((1, 3, "flight"), (4, 6, "flight")), (), ()]


def test_a_slow_pattern_is_refused_before_any_text_shows_it(trips, tmp_path, monkeypatch):
    monkeypatch.setattr(matching, "_SECONDS", 0.05)
    (path := tmp_path / "edits.yml").write_text("patterns:\n  id: '(z|zz)+!'")
    with pytest.raises(InputError, match="edits.yml:2: .* too long"):
        edits_file.read(path, trips.model)


def test_types_follow_merges_and_moves_and_give_normal_forms(induction_of, marked):
    text = "[7:30 pm](a) for [four people](b) or [a couple](b) or [6](b) at [noon](c), [soon](c)"
    induction = induction_of(marked(f"nlu:\n- intent: x\n  examples: |\n    - {text}"))

    def normal(**edits):
        return [span.normal for span in curate(induction, edits).tagged[0].spans]

    assert normal() == ["19:30", 4, None, 6, None, None]
    assert normal(slots={"c": "a"}, synonyms={"b": {"2": "a couple"}})[2:5] == [2, 6, "12:00"]
    assert normal(move={"c": {"lunch": "noon"}})[4] == "12:00"
    assert normal(types={"a": "text", "b": "text", "c": "time"}) == [*[None] * 4, "12:00", None]


def test_a_models_own_schema_stands_where_the_edits_say_nothing(trips):
    own = KnownSlot("price", "How dear.", values=("Cheap", "dear")), KnownSlot("area", "Where.")
    vars(trips.model)["schema"] = own
    curation = curate(trips, {"slots": {"price": "cost"}, "descriptions": {"area": "Mine."}})
    slots = {slot.name: slot for slot in curation.slots}
    assert (slots["cost"].closed, slots["cost"].description) == (True, "How dear.")
    assert slots["area"].description == "Mine." and values(curation)["cost"]["dear"] == 0
    assert curation.tagged[4].spans[0].normal == "Cheap"


def test_edits_carried_over_to_a_model_of_the_new_names_do_the_same(trips, induction_of, tmp_path):
    renaming = {"slots": {"from": "city", "to": "city", "verb": "drop"}}
    rest = {
        "move": {"when": {"time": ["noon"], "drop": ["instead"]}, "city": {"drop": ["Paris"]}},
        "lists": {"vehicle": ["train"]},
        "patterns": {"thanks": r"(?i)thank\w+"},
        "synonyms": {"to": {"New York": ["NYC", "no"]}, "price": {"cheap": ["inexpensive"]}},
        "closed": {"price": ["cheap", "007"], "area": False},
        "types": {"time": "time"},
        "descriptions": {"from": "A city: any."},
    }
    first = curate(trips, renaming | rest)
    later = induction_of(curate(trips, renaming).tagged)
    later = dataclasses.replace(later, edits=starter.carried_over(first.model.edits))
    start_edits(later, tmp_path / "edits.yml")
    second = curate(later, tmp_path / "edits.yml")
    assert (second.tagged, second.json_schema()) == (first.tagged, first.json_schema())


def test_a_score_survives_edits_and_saving(trips, induction_of, tmp_path):
    scored = [s.with_spans(span.scored(0.25) for span in s.spans) for s in trips.tagged]
    curate(induction_of(scored), {"slots": {"to": "city"}}).save(tmp_path / "out")
    tagged, _ = result.read_state(tmp_path / "out" / "curation.json")
    assert {span.score for s in tagged for span in s.spans} == {0.25}


def test_edits_for_another_induction_are_refused_until_the_user_says_so(
    trips, induction_of, tmp_path
):
    start_edits(trips, path := tmp_path / "edits.yml")
    other = induction_of(trips.tagged[:-1])  # The same names, from other text.
    with pytest.raises(InputError, match=r"edits.yml:4: .* another induction") as error:
        curate(other, path)
    lines = path.read_text().splitlines()
    lines[3] = str(error.value).split("`")[1]
    path.write_text("\n".join(lines))
    assert curate(other, path).tagged == other.tagged


def test_likely_typos_in_a_move_are_noted_with_their_line(trips, tmp_path, caplog):
    (path := tmp_path / "e.yml").write_text("move:\n  to:\n    from: [Pariss]\n    aera: [Paris]")
    curate(trips, path)
    assert [message.split(": ")[0][-7:] for message in caplog.messages] == ["e.yml:3", "e.yml:4"]
    assert "did you mean area" in caplog.messages[1]


@pytest.mark.parametrize(
    "text, line, says",
    [
        ("slots:\n  to: city\n  form: city", 3, "did you mean from"),
        ("slots:\n  to: a\n  to: b", 3, "twice"),
        ("slots:\n  to: a\nslots:\n  from: b", 3, "twice"),
        ("slots:\n  to:\n  from: b", 2, "drop"),
        ("slots:\n  to: null", 2, "drop"),
        ("slots:\n  to: [a, b]", 2, "expected text"),
        ('slots:\n  to: "a\\0"', 2, "control"),
        ('slots:\n  to: "\\ud83d"', 2, "escapes"),
        ("slots:\n  to:city", 2, "expected entries"),
        ("slots:\n\tto: city", 2, "spaces"),
        ("slots:\n  to: a\n   from: b", 3, "YAML"),
        ("slots:\n  to: a\x07", 2, "control"),
        ("\nsynonym:\n  to: {}", 2, "did you mean synonyms"),
        ("- to", 1, "expected entries"),
        ("move:\n  to:\n    from: [a, b\n\n\nclosed:\n  to: no", 3, "YAML"),
        ("move:\n  to:\n    from: a, b", 3, "a list"),
        ("move:\n  to:\n    from: [Paris]\n    drop: [paris]", 4, "already goes to from"),
        ("move:\n  to:\n    Paris:", 3, "values"),
        ("move:\n  nowhere:\n    to: [a]", 2, "no slot"),
        ("synonyms:\n  to:\n    a: [b]\n    c:\n    - B", 5, "already under 'a'"),
        ("synonyms:\n  to:\n    a: [b]\n    b: [c]", 4, "already under 'a'"),
        ("synonyms:\n  centre: [center]", 2, "no slot"),
        ("slots: {to: drop}\nclosed:\n  to: yes", 3, "dropped"),
        ("slots: {to: c, from: c}\nclosed:\n  to: yes\n  from: no", 4, "already has"),
        ("closed:\n  to: perhaps", 2, "`yes`"),
        ("types:\n  when: data", 2, "did you mean date"),
        ("lists:\n  to:", 2, "a list"),
        ("slots: {to: drop}\nlists:\n  to: [Oslo]", 3, "dropped"),
        ("patterns:\n  id: '(a'", 2, "not a regular expression"),
        ("patterns:\n  id: [A-Z]", 2, "single quotes"),
        ("patterns:\n  id: [A-Z]+", 2, "single quotes"),
        ("patterns:\n  id: #\\d+", 2, "single quotes"),
        ('patterns:\n  id: "\\d+"', 2, "single quotes"),
        ('patterns:\n  id: "\\bx"', 2, "single quotes"),
        ("closed: {to: [Oslo]}\npatterns:\n  to: x", 3, "no pattern"),
        ("slots: &a\n  to: *a", 1, "expected text"),
    ],
)
def test_a_mistake_gets_its_line(trips, tmp_path, text, line, says):
    (path := tmp_path / "edits.yml").write_text(text)
    with pytest.raises(InputError) as error:
        curate(trips, path)
    message = str(error.value)
    assert message.startswith(f"{path}:{line}: ") and says in message and "\n" not in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_keeps_numbers_as_text(trips, tmp_path, encoding):
    text = "synonyms:\r\n  when:\r\n    12:00: [noon, 007, no, null]\r\n"
    (path := tmp_path / "edits.yml").write_bytes(text.encode(encoding))
    when = next(slot for slot in curate(trips, path).slots if slot.name == "when")
    assert ("12:00", 1, ["noon", "007", "no", "null"]) in when.values


@pytest.mark.parametrize(
    "text, says", [("[" * 900, "nested"), ("#" * (edits_file.MAX_CHARACTERS + 1), "limit")], ids=len
)
def test_a_file_that_cannot_be_edits_is_refused(trips, tmp_path, text, says):
    (path := tmp_path / "edits.yml").write_text(text)
    with pytest.raises(InputError, match=says):
        curate(trips, path)


def test_a_mistake_in_a_mapping_is_an_input_error(trips):
    with pytest.raises(InputError, match="^edits: no induced slot 'form'"):
        curate(trips, {"slots": {"form": "origin"}})
    with pytest.raises(InputError, match="is not text"):
        curate(trips, {"slots": {"to": object()}})
