import csv
import io
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slotmix.errors import InputError
from slotmix.formats import Reading, holds, read_pairs, streams, write_pairs
from slotmix.sentence import Pair

TWO = [Pair("a cat", "eine Katze"), Pair("a dog", "ein Hund")]


def tmx(*units, top=""):
    body = "".join(
        "<tu>" + "".join(f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in u) + "</tu>\n"
        for u in map(dict.items, units)
    )
    return f'<?xml version="1.0"?>{top}<tmx><header srclang="EN"/><body>\n{body}</body></tmx>'


@pytest.mark.parametrize("inside", ["\u2028", "\x85", "\x0c", "\r", "\x1c", "\t"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_a_line_feed_ends_a_line(save, inside, end):
    pairs = read_pairs(save("a.en", f"a{inside}b{end}c{end}"), save("a.de", "x\ny"))
    assert list(pairs) == [Pair(f"a{inside}b", "x"), Pair("c", "y")]


def test_a_line_blank_on_one_side_is_skipped_and_on_both_ends_a_document(save):
    pairs = read_pairs(save("a.en", "\na\n \nc\n\n\nd\n\n\n"), save("a.de", "\nw\nx\ny\n\n\nz\n"))
    assert list(pairs) == [Pair("a", "w", "1"), Pair("c", "y", "1"), Pair("d", "z", "2")]
    assert pairs.skipped == 1


@pytest.mark.parametrize(
    "ours, theirs, counts", [("a\nb\nc\n", "x\n", "3 .* 1"), ("a\nb\nc\n\n", "x\nz\n\n", "4 .* 3")]
)
def test_unequal_files_give_both_counts(save, ours, theirs, counts):
    with pytest.raises(InputError, match=f"has {counts}; they must align"):
        list(read_pairs(save("a.en", ours), save("a.de", theirs)))


def test_documents_come_from_a_file_or_a_column(save):
    expected = [Pair("a", "x", "d1"), Pair("b", "y", "d2")]
    sides = save("a.en", "a\nb\n"), save("a.de", "x\ny\n")
    assert list(read_pairs(*sides, documents_path=save("ids", "d1\nd2\n"))) == expected
    assert list(read_pairs(save("a.csv", "doc_id,en,de\nd1,a,x\nd2,b,y\n"))) == expected
    path = save("a.tsv", "d1\ta\tx\nd2\tb\ty\n")
    assert list(read_pairs(path, reading=Reading(document_column="1"))) == expected
    with pytest.raises(InputError, match="has 2 lines but .* has 1"):
        list(read_pairs(*sides, documents_path=save("ids", "d1\n")))


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.tsv", "a cat\teine Katze\na dog\tein Hund"),
        ("a.tsv", "eng\tkin\r\na cat\teine Katze\t\r\na dog\tein Hund\r\n\t\r\n"),
        ("a.tsv", '"a cat"\t"eine Katze"\n"a dog"\t"ein Hund"\n'),
        ("a.csv", "My pets;;\n;;\nID;Target;Source\n1;eine Katze;a cat\n2;ein Hund;a dog\n"),
        ("a.csv", "English,German,source\na cat,eine Katze,web\na dog,ein Hund,web\n"),
        ("a.csv", "English,Yoruba\na cat,eine Katze\na dog,ein Hund"),
        ("a.csv", "english_sentence,german_sentence\na cat,eine Katze\na dog,ein Hund"),
        ("a.csv", ",text_en,text_de\n0,a cat,eine Katze\n1,a dog,ein Hund"),
        ("a.csv", "text,translation\na cat,eine Katze\na dog,ein Hund"),
        ("a.csv", "a cat;eine Katze\na dog;ein Hund\n"),
        ("a.jsonl", [{"tgt": t, "src": s} for s, t, _ in TWO]),
        ("a.jsonl", [{"id": "x", "translation": {"en": s, "de": t}} for s, t, _ in TWO]),
        ("a.jsonl", [{"en": "a cat", "de": "eine Katze"}, {"de": "ein Hund", "en": "a dog"}]),
        ("a.tmx", tmx(*({"de-DE": t, "en-GB": s} for s, t, _ in TWO))),
    ],
)
def test_one_file_of_pairs(save, name, text):
    path = save(name, text)
    assert (holds(path), list(read_pairs(path))) == ("pairs", TWO)


@pytest.mark.parametrize(
    "rows",
    [
        [('"Go," he said.', '"Geh", sagte er.'), ("a", "b")],
        [('"Hello"', '"Hallo"'), ("a", "b")],
        [('"It begins', "Es beginnt"), ("goes on", "geht weiter"), ('and ends."', "und endet.")],
        [('a 5" nail', 'ein 5"-Nagel'), ('"Hi, you"', "Hallo")],
    ],
)
def test_quotes_as_text_and_as_csv_give_the_same_pairs(save, rows):
    quoted = io.StringIO()
    csv.writer(quoted, delimiter="\t").writerows(rows)
    for text in quoted.getvalue(), "".join(f"{a}\t{b}\n" for a, b in rows):
        assert list(read_pairs(save("a.tsv", text))) == [Pair(*row) for row in rows]


def test_quoted_cells_hold_tabs_and_newlines_however_late_they_come(save):
    path = save("a.tsv", "a\tb\n" * 15_000 + '"c\td"\t"e\nf"\n')
    assert list(read_pairs(path))[-1] == Pair("c\td", "e\nf")


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.csv", "text,source,target\nhi you,web,1\n"),
        ("a.tsv", "hello\tgreet\nbook a table\tbook\nplay a song\tplay\n"),
        ("a.csv", "text,pos,it\nhi you,x,1\n"),
        ("a.tsv", "to Oslo\tO B-city\n"),
        ("a.jsonl", [{"text": "hi you", "target": "greet"}]),
    ],
)
def test_utterances_are_not_taken_for_pairs(save, name, text):
    assert holds(save(name, text)) == "sentences"


def test_a_tsv_is_parted_at_tabs_whatever_commas_it_has(save):
    assert list(read_pairs(save("a.tsv", "si, es, a\tb c\n" * 5))) == [Pair("si, es, a", "b c")] * 5


def test_a_flag_settles_the_quoting(save):
    path = save("a.tsv", '"a"\t"b"\n')
    assert list(read_pairs(path, reading=Reading(quoting="literal"))) == [Pair('"a"', '"b"')]


@pytest.mark.parametrize("line", [1, 2, 4])
@pytest.mark.parametrize("row", ["one side", "a\tb\tc"])
def test_a_missing_or_extra_column_names_its_line(save, line, row):
    rows = ["a b\tc d"] * 3
    rows.insert(line - 1, row)
    with pytest.raises(InputError, match=f"a.tsv:{line}: the row has"):
        list(read_pairs(save("a.tsv", "\n".join(rows))))


def test_unclear_sides_are_asked_for(save):
    path = save("a.csv", "en,de,fr\ncat,Katze,chat\n")
    with pytest.raises(InputError, match="3 'fr'; give --source_column"):
        list(read_pairs(path))
    reading = Reading(source_column="FR", target_column="en")
    assert list(read_pairs(path, reading=reading)) == [Pair("chat", "cat")]
    with pytest.raises(InputError, match="give the file of translations"):
        read_pairs(save("a.en", "cat\n"))


def test_tmx_keeps_text_and_drops_formatting_codes(save):
    marked = 'a <bpt i="1">&lt;b></bpt><hi>big</hi><ept i="1">&lt;/b></ept> &amp; cat'
    text = tmx({"en": marked, "de": "x\ny"}, {"en": "alone"}, top='<!DOCTYPE tmx SYSTEM "t.dtd">')
    pairs = read_pairs(save("a.tmx", text, "utf-16"))
    assert (list(pairs), pairs.skipped) == ([Pair("a big & cat", "x\ny")], 1)


def test_tmx_of_three_languages_needs_a_choice(save):
    path = save("a.tmx", tmx({"en": "cat", "de": "Katze"}, {"en": "dog", "fr-FR": "chien"}))
    with pytest.raises(InputError, match="en, de, fr-fr; choose two"):
        list(read_pairs(path))
    assert list(read_pairs(path, reading=Reading(target_column="fr"))) == [Pair("dog", "chien")]


@pytest.mark.parametrize(
    "names, first, respaced",
    [
        (("a.en", "a.de"), Pair("a\tb", "c d"), 1),
        (("a.tsv", None), Pair("a b", "c d"), 2),
        (("a.csv", None), Pair("a\tb", "c\nd"), 0),
        (("a.jsonl", None), Pair("a\tb", "c\nd"), 0),
    ],
)
def test_a_tab_or_newline_leaves_one_pair(tmp_path, names, first, respaced):
    path, target = (name and tmp_path / name for name in names)
    rest = [Pair("=1+1", "a <sep> [SEP]")]
    written = write_pairs(path, [Pair("a\tb", "c\nd"), *rest], target)
    assert (list(read_pairs(path, target)), written.respaced) == ([first, *rest], respaced)


@pytest.mark.parametrize("first", [("en", "de"), ("source", "target"), ('"a, b"', '"c, d"')])
def test_written_tsv_is_never_misread(tmp_path, first):
    write_pairs(tmp_path / "a.tsv", [Pair(*first)])
    assert list(read_pairs(tmp_path / "a.tsv")) == [Pair(*first)]


def test_pairs_stream(save):
    pairs = read_pairs(save("a.tsv", "a b\tc d\n" * 30_000 + "broken\n"))
    assert list(itertools.islice(pairs, 2)) == [Pair("a b", "c d")] * 2


def test_a_stream_goes_on_from_where_it_stopped(save, tmp_path):
    pairs = read_pairs(save("a.en", "a\nb\nc\n"), save("a.de", "x\ny\nz\n"))
    assert next(pairs) == Pair("a", "x")
    write_pairs(tmp_path / "a.tsv", pairs)
    assert (tmp_path / "a.tsv").read_text() == "b\ty\nc\tz\n"


@given(st.lists(st.tuples(*[st.sampled_from(["a", "b", "", " "])] * 2), max_size=9), st.data())
def test_the_edges_of_blocks_change_nothing(tmp_path_factory, rows, data):
    folder = tmp_path_factory.getbasetemp()
    rows = [("first", "pair"), *rows]
    ours, theirs = zip(*rows)
    theirs += data.draw(st.sampled_from([(), ("", "", ""), ("", "", "extra")]))
    for name, lines in ("a.en", ours), ("a.de", theirs):
        (folder / name).write_text("".join(line + "\n" for line in lines))

    def outcome(size):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(streams, "BLOCK", size)
            try:
                pairs = read_pairs(folder / "a.en", folder / "a.de")
                write_pairs(folder / "b.tsv", found := list(pairs))
            except InputError as error:
                return str(error)
        return found, pairs.skipped, (folder / "b.tsv").read_text()

    whole = outcome(100)
    assert outcome(1) == outcome(2) == outcome(3) == whole
    if len(ours) == len(theirs):
        assert [pair[:2] for pair in whole[0]] == [r for r in rows if all(map(str.strip, r))]


@pytest.mark.parametrize(
    "header", ["", "english\tyoruba\n", "French\tWolof\n", "English (US)\tTwi\n"]
)
def test_tabs_in_a_text_file_part_two_sides_and_languages_are_no_pair(save, header):
    path = save("a.txt", header + "go on\tgeh weg\nhi you\thallo du\n")
    assert holds(path, Reading(input_format="tsv")) == "pairs"
    assert [pair.source for pair in read_pairs(path)] == ["go on", "hi you"]
