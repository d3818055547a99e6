import gzip
import zipfile

import pytest

from slotmix import formats
from slotmix.errors import InputError
from slotmix.formats import limits


def test_a_line_at_the_limit_is_read_and_a_longer_one_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 2_000_000)
    assert len(formats.read_lines(save("a.txt", "a\n" + "b" * 2_000_000 + "\n"))[1]) == 2_000_000
    with pytest.raises(InputError, match="a.txt:2: the line is over 2,000,000"):
        formats.read_lines(save("a.txt", "a\n" + "b" * 2_000_001 + "\n"))
    with pytest.raises(InputError, match="a.txt:1: the line is over 1,000,000"):
        formats.read_lines(save("a.txt", "b" * 1_500_000 + "😀"))


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.txt", "w " * 99),
        ("a.conll", "w\tO\n" * 99),
        ("a.csv", "text\n" + "w " * 99),
        ("a.csv", "word,tag\n" + "w,O\n" * 99),
        ("a.jsonl", [{"text": "w " * 99}]),
        ("a.jsonl", [{"tokens": ["w"] * 99}]),
        ("a.yml", "nlu:\n- intent: a\n  examples: |\n    - " + "w " * 99),
        ("seq.in", "w " * 99),
    ],
)
def test_a_record_is_limited(save, monkeypatch, name, text):
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 100)
    with pytest.raises(InputError, match="over 100 characters"):
        formats.read_sentences(save(name, text))


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 100_000])
def test_nesting(save, depth):
    nested = "[" * depth + "]" * depth
    for name in "a.json", "a.jsonl", "a.yml":
        with pytest.raises(InputError, match="nested over 100|nesting depth"):
            formats.read_sentences(save(name, nested))
    with pytest.raises(InputError, match="nested over 100"):
        list(formats.read_pairs(save("a.tmx", "<a>" * depth)))


@pytest.mark.parametrize(
    "doctype",
    ['[<!ENTITY a "aa"><!ENTITY b "&a;&a;">]', '[<!ENTITY b SYSTEM "b.txt">]', 'SYSTEM "x"'],
)
def test_xml_entities_are_refused(save, doctype):
    with pytest.raises(InputError, match="a.tmx.* entity"):
        list(formats.read_pairs(save("a.tmx", f"<!DOCTYPE tmx {doctype}><tmx>&b;</tmx>")))


def test_yaml_aliases_do_not_multiply_examples(save):
    text = "nlu:\n- &a\n  intent: a\n  examples: |\n    - hi\n- *a\n"
    with pytest.raises(InputError, match="an alias repeats"):
        formats.read_sentences(save("a.yml", text))


def test_decompression_bombs(save, tmp_path):
    block = b"a\n" * 500_000
    with pytest.raises(InputError, match="unpacks to over 100 times"):
        formats.read_lines(save("a.txt.gz", gzip.compress(block) * 2000))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jsonl", block * 50)
    with pytest.raises(InputError, match="unpacks to over 100 times"):
        formats.read_sentences(tmp_path / "a.zip")


def test_vector_width(save):
    with pytest.raises(InputError, match="65,536 numbers"):
        formats.read_vectors(save("v.txt", "a" + " 1" * 70_000))
