"""Whatever is written reads back as it was, as far as the format can hold it."""

import collections
import dataclasses
import itertools
import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slotmix import formats, spans
from slotmix.formats import Writing
from slotmix.sentence import Pair, Sentence

AWKWARD = [
    *" \t\n\r\"',;|#=-+@[](){}:\\<&",
    *"\u2028\x85\x0c\u3000\u200b\xa0😀我",
    *["e\u0301", "no", "O", "B-x", "text", "en", "de", "source", "1", "word ", "<sep>", '""'],
]
texts = st.lists(
    st.sampled_from(AWKWARD) | st.characters(exclude_categories=["Cs", "Cc"]),
    min_size=1,
    max_size=8,
).map("".join)
names = st.sampled_from(["city", "from.loc", "no", "a b", "时间", "x:y", "O"])


@st.composite
def sentences(draw):
    sentence = Sentence.from_text(draw(texts.filter(Sentence.from_text)))
    tag = st.just("O") | st.builds("{}-{}".format, st.sampled_from("BI"), names)
    tags = draw(st.lists(tag, min_size=len(sentence), max_size=len(sentence)))
    return dataclasses.replace(sentence, spans=spans.from_tags(tags), meta={"intent": draw(names)})


corpora = st.lists(sentences(), min_size=1, max_size=4)
sides = texts.filter(lambda text: text.replace("\ufeff", "").strip() and text[0] != "\ufeff")
pairs = st.lists(st.builds(Pair, sides, sides, st.sampled_from("ab")), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@pytest.mark.parametrize(
    "name, kind", [("a.jsonl", None), ("a.jsonl.gz", "doccano"), ("a.json", None)]
)
@given(corpus=corpora, unlabelled=st.booleans())
def test_json_formats_keep_everything(folder, name, kind, corpus, unlabelled):
    corpus += [corpus[0].with_spans(None if unlabelled else ()), Sentence.from_text("")]
    formats.write_sentences(folder / name, corpus, Writing(output_format=kind))
    assert formats.read_sentences(folder / name, keep_blank=True) == corpus


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@given(corpus=corpora.filter(lambda corpus: not any("\r\n" in s.text for s in corpus)))
def test_sheets_keep_text_spans_and_intents(folder, name, corpus):
    formats.write_sentences(folder / name, corpus)
    assert formats.read_sentences(folder / name) == corpus


def record(rng, number):
    """Has some of: spans that may overlap, roles, scores, an intent, and other fields."""
    words = [f"w{number}", *rng.choices(["to", "Köln", "😀", "=1", "no", "台北", "a,b", "7"], k=5)]
    starts = list(itertools.accumulate((len(word) + 1 for word in words), initial=0))
    places = {tuple(sorted(rng.sample(range(7), 2))) for _ in range(rng.randrange(3))}
    spans = [
        {"start": starts[a], "end": starts[b] - 1, "label": rng.choice(["city", "from.loc"])}
        | rng.choice([{}, {"role": "to"}, {"value": "NYC", "group": "1"}, {"score": 0.25}])
        for a, b in sorted(places)
    ]
    fields = {"intent": "no", "id": "007", "channel": "=web", "note": 'a"b', "filename": "a.txt"}
    kept = {name: value for name, value in fields.items() if rng.random() < 0.6}
    return {"text": " ".join(words), "spans": spans, **kept}


def facts(sentences):
    """Counts each span, score and field's value, under the name by which its loss is counted."""
    found = collections.Counter()
    for s in sentences:
        owner = s.tokens[0]
        for start, end, label in formats.marks_of(s) or ():
            found["spans", owner, s.text[start:end].replace(" ", ""), label] += 1
        found.update(("score", owner, x.score) for x in s.spans or () if x.score is not None)
        for name, value in s.meta.items():
            if name != "overlapping_spans":
                value = json.loads(value) if str(value).startswith('{"') else value
                found[name.removeprefix("meta_"), owner, json.dumps(value, sort_keys=True)] += 1
    return found


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", [name for name, able in formats.FORMATS.items() if able.write])
def test_every_span_role_intent_and_field_comes_back_or_is_counted(save, tmp_path, kind, seed):
    rng = random.Random(seed)
    records = [record(rng, number) for number in range(30)]
    corpus = formats.read_sentences(save("in.jsonl", records))
    assert sum(len(formats.marks_of(s)) for s in corpus) == sum(len(r["spans"]) for r in records)
    writing = Writing(output_format=kind, conll_comments=bool(seed % 2))
    written = formats.write_sentences(tmp_path / "out", corpus, writing)
    back = formats.read_sentences(tmp_path / "out", formats.Reading(input_format=kind))
    missing = collections.Counter(fact[0] for fact in (facts(corpus) - facts(back)).elements())
    assert (len(back), written.left_out, written.lost) == (30, 0, dict(missing))


@given(corpus=corpora, labelled=st.booleans(), comments=st.booleans())
def test_conll_keeps_tokens_and_spans(folder, corpus, labelled, comments):
    corpus = corpus if labelled else [sentence.with_spans(None) for sentence in corpus]
    formats.write_sentences(folder / "a.conll", corpus, Writing(conll_comments=comments))
    back = formats.read_sentences(folder / "a.conll")
    assert [(s.tokens, s.spans) for s in back] == [(s.tokens, s.spans) for s in corpus]


@given(corpus=corpora)
def test_rasa_keeps_whatever_it_does_not_leave_out(folder, values, corpus):
    def essence(s):
        marked = [(value.split(), label) for value, label in values(s)]
        return s.text.split(), marked, s.meta["intent"]

    corpus.append(Sentence.from_text("hi", spans=(), meta={"intent": "greet"}))
    written = formats.write_sentences(folder / "a.yml", corpus)
    back, remaining = formats.read_sentences(folder / "a.yml"), map(essence, corpus)
    assert all(essence(sentence) in remaining for sentence in back)
    assert len(back) == written.records == len(corpus) - written.left_out
    assert written.left_out <= sum(
        bool(re.search("[][\ufeff\ufffe\uffff]", s.text)) for s in corpus
    )


@pytest.mark.parametrize(
    "name, target, lost",
    [
        ("a.en", "a.de.gz", r"\r\n|[\r\n]"),
        ("b.tsv", None, r"\r\n|[\r\n\t]"),
        ("b.csv", None, r"\r\n"),
        ("b.jsonl", None, r"(?!)"),
    ],
)
@given(corpus=pairs)
def test_pairs_stay_aligned_and_in_their_documents(folder, name, target, lost, corpus):
    def documents(corpus):
        groups = itertools.groupby(corpus, lambda pair: pair.document)
        return [[[spaced(side) for side in pair[:2]] for pair in group] for _, group in groups]

    def spaced(text):
        return re.sub(r"\r+\n", "\n", text) if name == "b.csv" else re.sub(lost, " ", text)

    written = formats.write_pairs(folder / name, corpus, target and folder / target)
    back = list(formats.read_pairs(folder / name, target and folder / target))
    assert documents(back) == documents(corpus)
    if name != "b.csv":
        assert written.respaced == sum(len(re.findall(lost, x)) for p in corpus for x in p[:2])
