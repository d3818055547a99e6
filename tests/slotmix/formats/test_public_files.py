"""Real files give the counts that their publishers state."""

import json

import pytest

from slotmix import formats
from slotmix.formats import Reading


@pytest.mark.parametrize(
    "name, sentences, spans",
    [
        ("formats/chinese.bioes", 994, None),
        ("formats/conll2003.valid.iob1", 3250, 5942),
        ("formats/doccano.jsonl", 3, 4),
        ("formats/doccano.overlapping.jsonl", 1, 1),
        ("formats/uner.iob2", 1000, 1075),
        ("formats/utterances.csv", 10_003, 0),
        ("tagging/wnut17/emerging.test.annotated", 1287, 1079),
        ("tagging/wnut17/wnut17train.conll", 3394, 1975),
    ],
)
def test_sentences_and_spans(data, name, sentences, spans):
    found = formats.read_sentences(data / name)
    assert (formats.holds(data / name), len(found)) == ("sentences", sentences)
    assert spans in (None, sum(len(sentence.spans or ()) for sentence in found))


@pytest.mark.parametrize(
    "one, other",
    [
        ("formats/conll2003.valid.iob1", "tagging/conll2003/valid.txt"),
        ("slots/snips/original/test", "slots/snips/test.conll"),
    ],
)
def test_two_forms_of_one_corpus_agree(data, one, other):
    a, b = ([(s.tokens, s.spans) for s in formats.read_sentences(data / n)] for n in (one, other))
    assert a == b


def test_conlleval_columns(data):
    def spans(column):
        found = formats.read_sentences(
            data / "formats/conlleval.input.txt", Reading(tag_column=column)
        )
        return {(index, span) for index, sentence in enumerate(found) for span in sentence.spans}

    gold, found = spans("3"), spans("4")
    assert (len(gold), len(found), len(gold & found)) == (459, 539, 371)


def test_intents_and_entities(data):
    utterances = formats.read_sentences(data / "formats/utterances.csv")
    assert len({sentence.meta["intent"] for sentence in utterances}) == 77
    assert any("\n" in sentence.text for sentence in utterances)
    text = (data / "formats/rasa.nlu.yml").read_text("utf-8")
    examples = formats.read_sentences(data / "formats/rasa.nlu.yml")
    assert len(examples) == text.partition("- synonym")[0].count("\n    - ")
    assert sum(len(s.spans) for s in examples) == text.count("](") + text.count("]{")


@pytest.mark.parametrize(
    "name, count", [("memory.tmx", 203), ("pairs.jsonl", 1791), ("pairs.documents.tsv", 495)]
)
def test_pairs(data, name, count):
    assert formats.holds(data / "formats" / name) == "pairs"
    assert len(list(formats.read_pairs(data / "formats" / name))) == count


def test_literal_quotes_and_documents(data):
    path = data / "formats/pairs.documents.tsv"
    lines = path.read_text("utf-8").split("\n")[1:]
    pairs = list(formats.read_pairs(path))
    assert ["\t".join(pair[:2]) for pair in pairs] == [line for line in lines if line.strip()]
    assert len({pair.document for pair in pairs}) == lines.count("\t")


def test_multi30k_has_a_tab_inside_a_sentence(data, tmp_path):
    folder = data / "translation/multi30k"
    pairs = list(formats.read_pairs(folder / "train.en.gz", folder / "train.de.gz"))
    assert (len(pairs), "\t" in pairs[7365].target) == (29_000, True)
    assert formats.write_pairs(tmp_path / "a.tsv", pairs).respaced == 1
    back = formats.read_pairs(tmp_path / "a.tsv")
    assert list(back) == [pair._replace(target=pair.target.replace("\t", " ")) for pair in pairs]


@pytest.mark.parametrize("name, shape", [("glove.txt", (76, 50)), ("fasttext.vec", (1762, 10))])
def test_vectors(data, name, shape):
    words, vectors = formats.read_vectors(data / f"formats/vectors.{name}")
    assert (len(words), vectors.shape) == (shape[0], shape)


@pytest.mark.parametrize("kind", ["conll", "jsonl", "doccano", "label_studio"])
def test_a_corpus_with_repeated_texts_survives_each_format(data, tmp_path, kind):
    corpus = formats.read_sentences(data / "tagging/conll2003/valid.txt")
    formats.write_sentences(tmp_path / "a", corpus, formats.Writing(output_format=kind))
    assert formats.read_sentences(tmp_path / "a", Reading(input_format=kind)) == corpus


@pytest.mark.parametrize("name", ["kvret", "hotels"])
def test_turns_keep_their_places_and_spans(data, name):
    path = data / f"turns/{name}.jsonl.gz"
    records = list(map(json.loads, formats.read_lines(path)))
    found = formats.read_sentences(path, keep_blank=True)
    expected = [(record["text"], len(record.get("spans", ()))) for record in records]
    assert [(sentence.text, len(sentence.spans or ())) for sentence in found] == expected
