import csv
import gzip
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slotmix import tokenizing
from slotmix.errors import InputError
from slotmix.formats import (
    Reading,
    Writing,
    holds,
    read_lines,
    read_sentences,
    write_lines,
    write_sentences,
)
from slotmix.sentence import Sentence
from slotmix.spans import Span

EXPECTED = [("book a table, please", "book"), ('play "Help"', "play"), ("hello", "greet")]
BODY = '"book a table, please",book\n"play ""Help""",play\nhello,greet\n'


def utterances(path, reading=Reading(), **options):
    return [(s.text, s.meta.get("intent")) for s in read_sentences(path, reading, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "text,intent\n" + BODY,
        "\ufeff Utterance , CATEGORY \r\n" + BODY.replace("\n", "\r\n"),
        "text,intent\r\r\n" + BODY.replace("\n", "\r\r\n"),
        ("text,intent\n" + BODY).replace("\n", "\r"),
        "Support log,\n,\ntext,intent\n,\n" + BODY + "\n,\n",
        "Exported,2024-01-05\nBy,Ann\n\ntext,intent\n" + BODY,
        "user_query,label,\n" + BODY.replace("\n", ",\n"),
        'text;intent\nbook a table, please;book\n"play ""Help""";play\nhello;greet',
        'sep=|\ntext|intent\nbook a table, please|book\nplay "Help"|play\nhello|greet',
        'intent\ttext\nbook\tbook a table, please\nplay\tplay "Help"\ngreet\thello\n',
        'intent, text\nbook, "book a table, please"\nplay, "play ""Help"""\ngreet, hello\n',
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "A.CSV"])
def test_tables_as_they_are_saved_and_typed(save, text, name):
    assert utterances(save(name, text)) == EXPECTED


def test_a_spreadsheets_unicode_text_is_a_table(save):
    text = (
        'Text\tIntent\r\n"book a table, please"\tbook\r\n"play ""Help"""\tplay\r\nhello\tgreet\r\n'
    )
    assert utterances(save("a.txt", text, "utf-16"), Reading(input_format="tsv")) == EXPECTED


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("a café in Zürich – it’s “nice” 😀", "utf-8-sig"),
        ("a café in Zürich – it’s “nice” 😀", "utf-16"),
        ("a café in Zürich – it’s “nice” 😀", "utf-16-be"),
        ("a café in Zürich – it’s “nice”", "cp1252"),
        ("Duë Bîsä-Giçtébö", "cp1252"),
        ("añade esta canción a mi lista de reproducción", "cp1252"),
        ("забронируй столик на двоих на завтра", "cp1251"),
        ("我想吃泰式料理，帮我订一个两个人的位子", "gbk"),
        ("我想吃泰式料理，在台北101附近", "big5"),
        ("明日の東京の天気を教えてください。傘は必要ですか。", "shift_jis"),
    ],
)
def test_encodings(save, text, encoding):
    path = save("a.csv", f"text,intent\r\n{text},x\r\n", encoding)
    assert utterances(path, Reading(encoding=encoding)) == [(text, "x")]
    if encoding.startswith("utf"):
        assert utterances(path) == [(text, "x")]
    else:
        with pytest.raises(InputError, match="a.csv:2: not utf-8 text.* --encoding") as refusal:
            read_sentences(path)
        advised = Reading(encoding=str(refusal.value).rpartition("=")[2])
        assert utterances(path, advised) == [(text, "x")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["it’s", "€5", "ok 😀", "mañana"])
def test_an_encoding_given_for_another_input_leaves_unicode_alone(save, text, encoding):
    path = save("a.csv", f"text,intent\n{text},x\n", encoding)
    assert utterances(path, Reading(encoding="cp1252")) == [(text, "x")]


@pytest.mark.parametrize(
    "text", ["GIF89a is old", "a +AGE- b", "\x1b$B x", "é # coding: latin-1", "it’s"]
)
def test_utf8_is_never_taken_for_something_else(save, text):
    assert read_lines(save("a.txt", text + "\n")) == [text]


def test_a_binary_file_is_refused(save):
    for name, message in ("a.xlsx", "cannot read"), ("a.csv", "not utf-8 text"):
        with pytest.raises(InputError, match=f"{name}.*{message}"):
            read_sentences(save(name, b"PK\3\4\x14\0" + bytes(range(256)) + bytes(99)))


def test_gzip_is_read_and_a_cut_off_one_refused(save):
    packed = gzip.compress(("text,intent\n" + BODY).encode())
    assert utterances(save("a.csv.gz", packed)) == EXPECTED
    with pytest.raises(InputError, match="cannot read"):
        read_sentences(save("b.csv.gz", packed[:-9]))


def test_an_unclear_text_column_is_asked_for(save):
    path = save("a.csv", "Frage,Antwort\nwo ist es,es ist da\nwie geht es,es geht gut\n")
    with pytest.raises(InputError, match="1 'Frage', 2 'Antwort'; give --text_column"):
        read_sentences(path)
    first, _ = read_sentences(path, Reading(text_column="antwort"))
    assert (first.text, first.meta) == ("es ist da", {"Frage": "wo ist es"})
    assert len(read_sentences(path, Reading(text_column="1"))) == 3
    assert len(read_sentences(path, Reading(text_column="1", header=True))) == 2
    with pytest.raises(InputError, match="--text_column=nope is not among"):
        read_sentences(path, Reading(text_column="nope"))


@pytest.mark.parametrize(
    "text",
    [
        "text\nhi, you\nso, what\n",
        "hi, you\nso, what\nyes\nno\nwell\n",
        'Log\n\nText\n"hi, you"\nso, what',
    ],
)
def test_one_column_typed_without_quotes(save, text):
    assert [s.text for s in read_sentences(save("a.csv", text))][:2] == ["hi, you", "so, what"]


def test_without_a_header_a_number_names_the_text(save):
    sentences = read_sentences(
        save("a.tsv", "1\thi you\tgreet\n2\tsee you\tbye\n"), Reading(text_column="2")
    )
    assert [s.text for s in sentences] == ["hi you", "see you"]


def test_spaces_count_inside_a_quoted_cell_but_not_after_it(save):
    assert utterances(save("a.csv", 'text\n"a ""b"" \nc\rd" \n')) == [('a "b" \nc\rd', None)]


def test_a_column_of_tags(save, values):
    path = save("a.tsv", "text\tslots\tID\nto New York\tO B-city I-city\t7\nhi\t\t8\n")
    first, second = read_sentences(path)
    assert (values(first), first.meta, second.spans) == ([("New York", "city")], {"id": "7"}, None)
    assert read_sentences(path, labels="ignored") == [first.with_spans(None), second]


@pytest.mark.parametrize(
    "text, message",
    [
        ("text,intent\na,x\nb, c,y\n", "a.csv:3: the row has 3 columns"),
        ('text,intent\n"a\nb",x\n"c,y\nd,z\n', "a.csv:4: a quoted cell does not close"),
        ("text,intent\n", "holds no text"),
        ("word,tag\nto,O\nOslo,B-x\nnow,X-y\n", "a.csv:2: unknown tag 'X-y'"),
        ("word,tag\nto,O\nOslo,B-x\nnow,\n", "a.csv:2: unknown tag ''"),
        ("Message,Notes,Intent\n1,seen by Bo,a\n2,not yet seen,b\n", "cannot tell which column"),
        ("intent\ngreet\n", "cannot tell which column"),
    ],
)
def test_bad_tables_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_sentences(save("a.csv", text))


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.txt", "a\n\nb\n"),
        ("a.csv", "text\na\n\nb\n"),
        ("a.csv", "id,text\n1,a\n2,\n,\n3,b\n"),
        ("a.jsonl", [{"text": "a"}, {"text": None}, "b"]),
    ],
)
def test_blank_records_can_be_kept(save, name, text):
    assert [s.text for s in read_sentences(save(name, text), keep_blank=True)] == ["a", "", "b"]
    assert [s.text for s in read_sentences(save(name, text))] == ["a", "b"]


def test_composed_and_decomposed_are_the_same_word(save):
    forms = [unicodedata.normalize(form, "Ìfọ̀rọ̀wọ́rọ̀") for form in ("NFC", "NFD")]
    sentences = read_sentences(save("a.txt", "\n".join(forms)))
    assert [s.text for s in sentences] == forms
    assert [s.words for s in sentences] == [[forms[0]]] * 2


@settings(max_examples=500)
@given(st.text("aB1_'&-.,:/ \t\x1c\x7f#", max_size=12) | st.text(st.characters(max_codepoint=127)))
def test_ascii_text_is_cut_as_any_other(text):
    assert Sentence.from_text(text).offsets == Sentence.from_text(text + " é").offsets[:-1]


@settings(max_examples=200)
@given(st.lists(st.text("aB1_'’-.,: \n\x1c#é我๑٣\u0301\u200d\u200b\u0600😀🇩가ᄀ") | st.text()))
def test_texts_are_cut_together_as_alone(texts):
    assert list(tokenizing.cut_each(texts)) == list(map(tokenizing.cut, texts))


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.csv", "Question #,Question,Intent\n1,hi you,a\n2,see you,b\n"),
        ("a.csv", "Training Phrase,Intent Name\nhi you,a\nsee you,b\n"),
        ("a.csv", "text,intent\nhi you,a\ntext,intent\nsee you,b\n"),
        ("a.json", '{"text": ["hi you", "see you"], "intent": ["a", "b"], "version": 1}'),
    ],
)
def test_headers_and_ids_are_not_utterances(save, name, text):
    path = save(name, text)
    assert (holds(path), utterances(path)) == ("sentences", [("hi you", "a"), ("see you", "b")])


def test_a_typed_quotation_may_open_a_cell(save):
    path = save("a.csv", 'text,intent\n"Help" by the Beatles,play\n')
    assert utterances(path) == [('"Help" by the Beatles', "play")]


def test_rows_above_a_doubtful_header_are_not_lost_in_silence(save, caplog):
    path = save("a.csv", "hi you\n\nquestion\nsee you\n")
    read_sentences(path)
    assert "a.csv:1: taken for a title" in caplog.text
    assert len(read_sentences(path, Reading(header=False))) == 3


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.csv", 'Sentence #,Word,POS,Tag\ns1,to,X,O\n,Oslo,N,B-city\ns2,",",X,O\n'),
        ("a.csv", 'sentence,word,tag\n1,to,O\n1,Oslo,B-city\n2,",",O\n'),
        ("a.csv", 'text,label\nto,O\nOslo,B-city\n,\n",",O\n'),
        ("a.csv", 'word,tag\nto,O\nOslo,city\n,\n",",O\n'),
        ("a.csv", ',word,tag\n0,to,O\n1,Oslo,B-city\n2,,\n3,",",O\n'),
        ("a.conll", "to;O\nOslo;B-city\n;\n,;O\n"),
    ],
)
def test_a_table_with_a_token_in_each_row(save, name, text):
    path = save(name, text)
    expected = [(["to", "Oslo"], ["O", "B-city"]), ([","], ["O"])]
    assert [(s.tokens, s.tags) for s in read_sentences(path)] == expected
    assert [s.spans for s in read_sentences(path, labels="ignored")] == [None, None]


def test_label_studios_csv_export_keeps_its_spans(save, values):
    cell = '"[{""start"":3,""end"":7,""text"":""Oslo"",""labels"":[""city""]}]"'
    first, second = read_sentences(save("a.csv", f"id,label,text\n1,{cell},to Oslo\n2,,hi\n"))
    assert (values(first), first.meta, second.spans) == ([("Oslo", "city")], {"id": "1"}, None)


def test_a_sheet_for_people_runs_no_formula_but_training_text_is_not_escaped(tmp_path):
    texts = ["=1+1", "@home", "'-1", "no", "<script>alert(1)</script>"]
    sentences = [Sentence.from_text(t, spans=(Span(0, 1, "+x"),), meta={"=k": "=v"}) for t in texts]
    write_sentences(tmp_path / "a.csv", sentences)
    with open(tmp_path / "a.csv", encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"]
    assert read_sentences(tmp_path / "a.csv") == sentences
    write_sentences(tmp_path / "a.txt", sentences, Writing(output_format="text"))
    assert read_lines(tmp_path / "a.txt") == texts


@pytest.mark.parametrize(
    "edit",
    [
        lambda row: [*row, ""],
        lambda row: row[::-1],
        lambda row: [row[0], row[2]],
        lambda row: [cell.title() if cell in ("slots", "spans") else cell for cell in row],
    ],
)
def test_a_sheet_that_was_rearranged_keeps_its_spans(tmp_path, edit):
    path = tmp_path / "a.csv"
    sentences = [Sentence.from_text("to Oslo", spans=spans) for spans in [(Span(1, 2, "x"),), ()]]
    write_sentences(path, sentences)
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(map(edit, rows))
    assert read_sentences(path) == sentences


def test_a_list_of_text_and_intent_is_not_taken_for_tokens(save):
    path = save("a.json", '[["hi you", "greet"], ["bye now", "leave"]]')
    with pytest.raises(InputError, match=r"record 1.*--text_column=NUMBER"):
        read_sentences(path)
    assert [s.text for s in read_sentences(path, Reading(text_column="1"))] == ["hi you", "bye now"]


def test_lines_keep_their_places(tmp_path):
    written = write_lines(tmp_path / "a.txt.gz", ["a\nb", "", "c\td"])
    assert read_lines(tmp_path / "a.txt.gz") == ["a b", "", "c\td"]
    assert (written.records, written.respaced) == (3, 1)


def test_a_failed_write_leaves_the_old_file(save):
    def failing():
        yield "new"
        raise InputError("bad")

    path = save("a.txt", "old\n")
    with pytest.raises(InputError):
        write_lines(path, failing())
    assert [(p.name, p.read_text()) for p in path.parent.iterdir()] == [("a.txt", "old\n")]


def test_the_settings_import_no_reader():
    code = "import sys; from slotmix.formats import Reading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "yaml", "regex", "pooch", "jax"}.intersection(loaded)
