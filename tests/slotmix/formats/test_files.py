"""Files as people have them are read whole, or refused by name. The inputs are model-written."""

import csv
import datetime
import json
import re
from pathlib import Path

import fsspec
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from mixseq.translation.data import records
from slotmix import formats, storage
from slotmix.formats import Reading, Writing, read_pairs, read_sentences
from slotmix.sentence import Pair

INPUTS = Path(__file__).with_name("inputs")


@pytest.fixture
def path(save, name, text):
    return INPUTS / name if text is None else save(name, text)


@pytest.mark.parametrize(
    "name, text, texts",
    [
        ("commas.txt", None, ["message,please", "yes,thanks", "no,thanks"]),
        ("a.txt", "text;me\nwhen;home\n", ["text;me", "when;home"]),
        ("like_tags.txt", None, ["plan B-day", "vitamin O", "big O"]),
        ("a.txt", "type O\nthe I-95\n", ["type O", "the I-95"]),
        ("mwt.conllu", None, ["Voy al parque."]),
        ("a.conllu", "# text = du thé\n1-2 du _ _\n1 de _ _\n2 le _ _\n3 thé _ _\n", ["du thé"]),
        ("zendesk.csv", None, ["My order is late.\nPlease help", "I want a refund for my shoes"]),
        ("zendesk.json", None, ["My order is late"]),
        ("a.json", '{"next": null, "hits": [{"body": "hi"}, {"body": "bye"}]}', ["hi", "bye"]),
        ("a.jsonl", [{"id": 1, "event": {"message": {"text": "hi"}}}], ["hi"]),
        ("utterances.xlsx", None, ["fly to Boston", "rain in Oslo"]),
        ("utterances.parquet", None, ["fly to Boston", "rain in Oslo"]),
    ],
)
def test_texts(path, texts):
    assert (formats.holds(path), [s.text for s in read_sentences(path)]) == ("sentences", texts)


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("one_bad_byte.txt", None, ":31: not utf-8"),
        ("one_bad_byte_ru.txt", None, ":21: not utf-8 text; correct the line$"),
        pytest.param("a.txt", "台北\n".encode() * 200_000 + b"\xe9\n", ":200001: not", id="late"),
        ("cut_utf8.vec", None, ":3: not utf-8 text; correct the line$"),
        ("a.vec", b"a 0.5 1\n\xd0 0.5 1\n", ":2: not utf-8 text; correct the line$"),
        ("comma_utterances.csv", None, "--input_format=text"),
        ("a.csv", "well now, I need a cab\nno thanks, I will walk\n", "--input_format=text"),
        ("tab_intents.txt", None, "seems to hold tsv"),
        ("a.log", [{"text": "hi"}], "seems to hold json"),
        ("subs.srt", None, "SubRip"),
        ("a.txt", "1\n00:00:01,000 --> 00:00:02,000\nHi\n", "subtitles"),
        ("pairs.xliff", None, "XLIFF"),
        ("a.xml", "<xliff><file/></xliff>", "<xliff> and not TMX"),
        ("a.parquet", "text\nhi\n", "as Parquet"),
    ],
)
def test_refusals(command, tmp_path, path, message):
    assert re.search(message, command.fails("convert", input=path, output=tmp_path / "o.jsonl"))


TMX = '<tmx><tu><tuv lang="en"><seg>{}</seg></tuv><tuv lang="de"><seg>x</seg></tuv></tu></tmx>'


@pytest.mark.parametrize(
    "name, text, sources",
    [
        ("glossary.tsv", None, ["house", "dog", "English", "cat", "tree"]),
        ("a.csv", "one,un\ntwo,deux\n\nFrench,français\n", ["one", "two", "French"]),
        ("title_pairs4.csv", None, ["Good morning.", "The dog runs.", "I like tea."]),
        ("a.tsv", "Menu\n\na b\tc\nd e\tf\ng h\ti\n", ["a b", "d e", "g h"]),
        ("break.tmx", None, ["Open the door Close the lid", "You have {0} files", "a big dog"]),
        ("a.tmx", TMX.format("Stop<ph/>Go<ph>&lt;img/></ph>!"), ["Stop Go!"]),
    ],
)
def test_pairs(path, sources):
    assert [pair.source for pair in read_pairs(path)] == sources


def test_the_other_columns_of_pairs_are_counted(command, save, tmp_path):
    path = save("a.csv", "id,en,de\n1,a,b\n2,c,d\n")
    assert command.succeeds("convert", input=path, output=tmp_path / "o.tsv")["lost"] == {"id": 2}


def test_a_folders_files_may_be_in_any_letter_case(save):
    save("a/SEQ.IN", "to Oslo\n")
    for folder in INPUTS / "caps_seq", save("a/seq.Out", "O B-city\n").parent:
        assert read_sentences(folder)[0].tags[-1] == "B-city"


def turns(path, reading=Reading()):
    found = read_sentences(path, reading, keep_blank=True)
    return [(s.meta["dialogue"], s.meta["speaker"], s.text) for s in found]


def test_a_chat_gives_a_record_for_each_turn(save):
    found = turns(INPUTS / "openai_messages.jsonl")
    assert [turn[:2] for turn in found] == [
        (d, s) for d in "12" for s in ("system", "user", "assistant")
    ]
    parts = [{"type": "image_url"}, {"type": "text", "text": "hi"}]
    chats = [
        {"id": "a", "conversations": [{"from": "human", "value": "yo"}]},
        [{"role": "user", "content": parts}, {"role": "assistant", "tool_calls": [{"id": 1}]}],
    ]
    expected = [("a", "human", "yo"), ("2", "user", "hi"), ("2", "assistant", "")]
    assert turns(save("a.json", json.dumps(chats))) == expected


def test_a_path_names_a_nested_field_or_goes_into_a_list(save):
    ticket = {"id": 7, "description": "x", "via": {"said": "a"}}
    path = save("a.jsonl", [ticket | {"comments": [{"role": "agent", "body": "b"}]}])
    assert [s.text for s in read_sentences(path, Reading(text_column="via.said"))] == ["a"]
    assert turns(path, Reading(text_column="comments.body")) == [(7, "agent", "b")]


def test_a_tables_own_names_for_conversation_and_speaker_stay(save):
    [sentence] = read_sentences(save("a.csv", "ticket_id,author_role,body\n7,agent,hi\n"))
    assert sentence.meta == {"ticket_id": "7", "author_role": "agent"}


def test_a_workbook_with_a_cover_sheet_a_title_and_numbers(tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Exported on Monday")
        sheet = book.add_worksheet("Log")
        for number, row in enumerate([["March"], [], ["ID", "Message"], [7, "hi\nyou"], [8, 42]]):
            sheet.write_row(number, 1, row)
    found = [(s.text, s.meta, s.origin[-2:]) for s in read_sentences(tmp_path / "a.xlsx")]
    assert found == [("hi\nyou", {"id": "7"}, ":4"), ("42", {"id": "8"}, ":5")]
    assert "and not 'About'" in caplog.text


def test_parquet_with_lists_dates_and_pairs(tmp_path):
    def saved(row):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "a.parquet")
        return tmp_path / "a.parquet"

    row = {
        "tokens": ["Oslo"],
        "ner_tags": ["B-x"],
        "on": datetime.date(2026, 1, 2),
        "n": float("nan"),
    }
    [sentence] = read_sentences(saved(row))
    assert (sentence.tags, sentence.meta) == (["B-x"], {"on": "2026-01-02"})
    path = saved({"translation": {"en": "cat", "de": "Katze"}})
    assert (formats.holds(path), next(read_pairs(path)).target) == ("pairs", "Katze")


@pytest.mark.parametrize("name", ["o.xlsx", "o.parquet", "o.spacy", "o.DOCX"])
@pytest.mark.parametrize("source", ["uneven.csv", "glossary.tsv"])
def test_text_is_never_written_under_another_formats_name(command, tmp_path, source, name):
    assert "cannot write" in command.fails("convert", input=INPUTS / source, output=tmp_path / name)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name, gap", [("o.csv", ","), ("o.tsv", "\t")])
def test_translations_beside_other_columns_run_no_formula(tmp_path, name, gap):
    given = records.read(str(INPUTS / "formula_translate.csv"), Reading(), side=0)
    rows = [fields | {"n": -5, "source": text, "target": "@x"} for text, fields in given]
    records.writer(name, Writing(), 1)(path := str(tmp_path / name), rows)
    cells = list(csv.reader(Path(path).read_text("utf-8-sig").splitlines(), delimiter=gap))
    assert cells[1:] == [
        ["1", "'=cmd|x", "-5", "The dog runs.", "'@x"],
        ["2", "ok", "-5", "'=1+1", "'@x"],
    ]
    assert [pair[:2] for pair in read_pairs(path)] == [("The dog runs.", "@x"), ("=1+1", "@x")]


def test_two_writers_at_once_leave_one_whole_file(tmp_path):
    with storage.replacing(tmp_path / "a") as first, storage.replacing(tmp_path / "a") as second:
        first.write_text("one")
        second.write_text("two")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "one")]


@pytest.mark.parametrize("name", ["run[1]/a.txt", "what/a*[b].txt"])
def test_a_url_is_not_a_pattern(tmp_path, name):
    formats.write_lines(url := f"memory://{tmp_path.name}/{name}", ["hi"])
    assert formats.read_lines(url) == ["hi"]
    assert fsspec.filesystem("memory").find(tmp_path.name) == [f"/{tmp_path.name}/{name}"]


HI = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "yes?"}]


@pytest.mark.parametrize(
    "name, text, column",
    [
        ("a.jsonl", [{"history": HI}], None),
        ("a.jsonl", [{"messages": HI}], "messages"),
        ("a.jsonl", [{"request": {"messages": HI}}], "request.messages"),
        ("a.jsonl", [{"request": {"messages": HI}}], "request.messages.content"),
        ("a.csv", f'id,messages\n1,"{HI}"\n', None),
        ("a.jsonl", [{"event": "start"}, {"say": "hi"}, {"event": "wait"}, {"say": "yes?"}], "say"),
        ("a.txt", "Frage;Art\nhi;a\nyes?;b\n", "Frage"),
    ],
)
def test_turns_wherever_a_log_keeps_them(path, column):
    assert [s.text for s in read_sentences(path, Reading(text_column=column))] == ["hi", "yes?"]


def test_a_first_document_of_one_pair_is_not_written_like_a_title(tmp_path):
    pairs = [Pair(f"{n} cats", f"{n} Katzen", "ab"[n > 0]) for n in range(4)]
    formats.write_pairs(path := tmp_path / "a.tsv", pairs)
    assert [pair.source for pair in read_pairs(path)] == [pair.source for pair in pairs]
