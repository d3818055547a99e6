"""Only a person makes a label, and nothing of theirs is lost or passed on."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from mixseq import tagging
from slotmix import formats, storage
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.sentence import Sentence

INPUTS = Path(__file__).parent / "inputs"


def labels():
    kept = formats.read_sentences("run/labelled.jsonl", keep_blank=True)
    return [[(s.value(span), span.label) for span in s.spans] for s in kept]


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))


@pytest.fixture
def six(query):
    """The command, once the six sentences of half_done_batch.conll are handed out."""
    flags = {"pool": INPUTS / "half_done_batch.as_issued.conll", "text_column": ""}
    query(**flags, output="batch.conll")
    return lambda **more: query(**flags, **more)


def test_a_half_done_batch_gives_one_label_from_any_folder(six, caplog):
    printed = six(labelled=INPUTS / "half_done_batch.conll")
    assert (printed["sentences"], printed["waiting"]) == (1, 5)
    assert labels() == [[("Oslo", "city"), ("Berlin", "city")]]
    assert "left out 5 of 6 records" in caplog.text
    assert six(labelled=INPUTS / "half_done_batch.conll", approved_only=True)["sentences"] == 6


@pytest.mark.parametrize("name", ["done.conll", "done.txt", "done.jsonl", "done.csv"])
def test_an_unread_copy_gives_no_label_in_any_format(query, gold, name):
    formats.write_sentences("start.conll", [*gold.values()][:20])
    query(labelled="start.conll", output="batch.conll")
    formats.write_sentences(name, batch := formats.read_sentences("batch.conll"))
    Path(name).write_bytes(Path(name).read_bytes().replace(b"\n", b"\r\n"))
    assert any(sentence.spans for sentence in batch) and query(labelled=name)["new"] == 0


def test_a_json_file_that_no_tool_marked_is_no_review(six):
    records = [{"text": s.text, "spans": []} for s in formats.read_sentences("batch.conll")]
    Path("done.json").write_text(json.dumps(records))
    assert six(labelled="done.json")["sentences"] == 0


def test_the_only_label_can_be_withdrawn_and_its_tagger_goes_with_it(six):
    done = INPUTS / "half_done_batch.conll"
    six(labelled=done)
    Path("run/labelled.conll").write_text("")
    assert [six(labelled=done)[name] for name in ("withdrawn", "sentences")] == [1, 0]
    assert labels() == [] and not Path("run/model.safetensors").exists()
    assert six(labelled=shutil.copy(done, "copy.conll"))["sentences"] == 0
    assert six(output="again.conll", reissue=True)["asked"] == 6
    assert six(labelled=shutil.copy(done, "again_done.conll"))["sentences"] == 1


@pytest.mark.parametrize("name", ["labelled.conll", "labelled.jsonl"])
def test_a_sentence_deleted_from_the_workdirs_labels_is_unlearned(query, gold, name):
    wrong = Sentence.from_tokens(["wrong"], ["B-mistake"])
    formats.write_sentences("start.conll", [wrong, *(right := [*gold.values()][:4])])
    query(labelled="start.conll")
    formats.write_sentences(f"run/{name}", formats.read_sentences(f"run/{name}")[1:])
    assert query(labelled="start.conll")["withdrawn"] == 1
    assert query(labelled="start.conll")["sentences"] == 4
    result = tagging.Result.load("run")
    assert result.labelled == right and "mistake" not in result.tagger.labels


def test_a_label_deleted_from_its_own_file_is_kept_and_the_way_to_withdraw_it_told(
    query, gold, caplog
):
    for count in (4, 3):
        formats.write_sentences("start.conll", [*gold.values()][:count])
        assert query(labelled="start.conll")["sentences"] == 4
    assert "1 labels that it gave are gone from it" in caplog.text


def test_what_else_a_person_typed_in_the_workdirs_labels_is_kept(six):
    six(labelled=INPUTS / "half_done_batch.conll")
    edit("run/labelled.conll", "fly\tO", "# note = ask Ada\nfly\tB-verb")
    typed = Path("run/labelled.conll").read_text()
    assert six()["corrected"] == 1
    assert typed in [path.read_text() for path in Path("run").glob("labelled*.conll")]


def test_a_mistyped_tag_in_the_workdirs_labels_is_named_and_stays_to_be_mended(query, gold, caplog):
    formats.write_sentences("start.conll", [*gold.values()][:4])
    query(labelled="start.conll")
    edit("run/labelled.conll", "\tB-", "\tX-my")
    assert query()["sentences"] == 3 and "labelled.conll:" in caplog.text
    edit("run/labelled.conll", "\tX-my", "\tB-my")
    assert query()["sentences"] == 4 and labels()[0][0][1].startswith("my")


def test_the_slots_column_of_a_csv_batch_is_read(query):
    with (edited := INPUTS / "slots_column_edited.csv").open(encoding="utf-8-sig") as file:
        formats.write_lines("four.txt", [row["text"] for row in csv.DictReader(file)])
    query(pool="four.txt", text_column="", output="batch.csv")
    query(pool="four.txt", text_column="", labelled=edited)
    cities = [["Denver"], ["Lisbon", "Tokyo"], ["Boston"], ["Berlin", "Tokyo"]]
    assert labels() == [[(city, "city") for city in row] for row in cities]


def test_a_suggestion_replaced_in_the_slots_column_is_the_only_label(query, gold):
    formats.write_sentences("start.conll", [*gold.values()][:20])
    query(labelled="start.conll", output="batch.csv")
    with open("batch.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    row = next(row for row in rows if row["slots"] and row["text"].count("Oslo") == 1)
    row["slots"] = "capital: Oslo"
    with open("batch.csv", "w", newline="") as file:
        csv.writer(file).writerows([list(row), *(each.values() for each in rows)])
    assert query(labelled="batch.csv")["new"] == 1 and labels()[-1] == [("Oslo", "capital")]


def test_odd_and_conflicting_records_are_named_and_the_rest_is_learned(query, caplog):
    records = [
        {"text": "Bank of Oslo", "label": [[0, 12, "bank"], [8, 12, "city"]]},
        {"text": "to Rome", "label": [[3, 7, "city"]]},
        {"text": "to Paris", "label": [[3, 8, "city"]]},
        {"text": "to Paris", "label": [[3, 8, "person"]]},
    ]
    formats.write_lines("export.jsonl", map(json.dumps, records))
    assert query(labelled="export.jsonl")["conflicts"] == 1 and labels() == [[("Rome", "city")]]
    assert all(f"export.jsonl:{line}" in caplog.text for line in (1, 3, 4))
    formats.write_lines("export.jsonl", map(json.dumps, records[:3]))
    assert query(labelled="export.jsonl")["sentences"] == 2


def test_an_edited_batch_or_config_is_not_written_over(query):
    query(output="a.json", types="city")
    edit("a.config.xml", "city", "town")
    query(output="a.json", types="date")
    assert "town" in Path("a.config.xml").read_text()
    edit("a.json", "ask", "tell")
    with pytest.raises(InputError, match="a.json: has been edited"):
        query(output="a.json")
    assert "tell" in Path("a.json").read_text()


def holding(secret, *inputs):
    files = (path for path in Path().rglob("*") if path.is_file() and path.name not in inputs)
    return {path.name for path in files if secret in path.read_bytes()}


@pytest.mark.parametrize("batch", ["a.json", "a.jsonl", "a.csv"])
def test_unused_columns_reach_no_file_unless_they_are_named(query, batch):
    flags = {"pool": INPUTS / "private.csv", "text_column": "", "size": 4}
    query(**flags, output=batch)
    record = {"text": "to Rome", "label": [[3, 7, "city"]], "agent": "hidden agent"}
    formats.write_lines("export.jsonl", [json.dumps(record)])
    query(**flags, labelled="export.jsonl", output=f"b{batch}")
    assert holding(b"hidden", "export.jsonl") == holding(b"55555555555") == set()
    query(**flags, keep_columns="customer_email", output=f"c{batch}")
    assert f"c{batch}" in holding(b"hidden") and not holding(b"55555555555")
    assert "hidden" not in str(storage.read_arrays("run/model.safetensors")[1])


def test_unused_fields_of_sentences_given_in_python_are_not_kept(pool, settings, tmp_path):
    private = [Sentence(s.text, s.offsets, s.spans, {"id": 1, "card": "x"}) for s in pool]
    result = tagging.query(private, private[:5], settings, run=Run(tmp_path))
    assert all(sentence.meta == {"id": 1} for sentence in [*result.labelled, *result.batch])


@pytest.mark.parametrize("batch", ["a.conll", "a.jsonl", "a.csv"])
def test_an_approved_batch_stays_approved_when_it_is_given_again(query, batch):
    query(output=batch, size=4)
    counts = [
        query(labelled=batch, approved_only=flag)["sentences"] for flag in (False, True, False)
    ]
    assert counts == [0, 4, 4]


def test_a_batch_that_excel_saved_in_its_code_page_is_read_as_the_refusal_advises(query):
    formats.write_lines(
        "pool.txt", ["fly to the city of Zürich", "rain in Rome all of the day", "a cafe in Oslo"]
    )
    flags = {"pool": "pool.txt", "text_column": ""}
    query(**flags, output="batch.csv")
    saved = "text;slots;spans;slotmix_suggested\r\nfly to the city of Zürich;city: Zürich;;[]\r\n"
    Path("done.csv").write_bytes(saved.encode("cp1252"))
    printed = query(**flags, labelled="done.csv", encoding="cp1252")
    assert labels() == [[("Zürich", "city")]] and (printed["waiting"], printed["left"]) == (2, 0)
