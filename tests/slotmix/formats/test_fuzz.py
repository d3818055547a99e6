"""Damaged files raise InputError and nothing else, and what is read from them can be written.

For a long run, set SLOTMIX_FUZZ_ROUNDS and SLOTMIX_FUZZ_SEED.
"""

import contextlib
import gzip
import io
import itertools
import json
import logging
import os
import random
import re
import zipfile

import pytest

from slotmix import formats
from slotmix.errors import InputError
from slotmix.formats import Reading, Writing

SPAN = {"start": 3, "end": 7, "text": "Oslo", "labels": ["city"]}
RECORDS = [
    {"id": 1, "text": "😀 to Oslo", "label": [[6, 10, "city"]], "slotmix_suggested": []},
    {"text": "to Oslo", "tokens": ["to", "Oslo"], "tags": ["O", "B-city"], "spans": [SPAN]},
    {"text": "to Oslo", "tokens": [{"text": "to"}, {"text": "Oslo"}], "answer": "accept"},
    {
        "data": {"text": "to Oslo"},
        "annotations": [{"result": [{"value": SPAN}, {"value": {"choices": ["go"]}}]}],
    },
]
JSON_LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)
SEEDS = {
    "a.conll": "-DOCSTART- -X- O\n\n# text = a b\na N B-x\nb N I-x\n\n# O O\n",
    "a.iob2": "# sent_id = 1\n1\ta\tB-x\t-\n2\tNew York\tO\t-\n\n1\t#\tS-y\t-\n",
    "a.txt": "word\ttag\na\tPER\n\u3000\tO\n\nb c\tO\n",
    "seq.in": "to Oslo\nhi\n",
    "a.csv": 'Title\n\ntext,intent,tags\n"a, ""b""\nc",x,O B-y O\nd,y,O\n',
    "b.csv": 'text;slots;spans\n\'=a b;;"[[0, 1, ""x""]]"\n',
    "c.csv": 'Sentence #,Word,Tag\n1,to,O\n,",",B-x\n,,\n2,a,O\n',
    "b.tsv": "Title\n\nsentence\tword\ttag\n1\tto\tO\n1\ta\tx-B\n2\tb\tO\n",
    "b.conll": "# id 1\tk=v\n7 0 a O\n7 1 b B-x\n7 2 c O\n8 0 d O\n8 1 e O\n",
    "b.json": '{"text": ["a b", "c d"], "tags": [["O", "B-x"], ["O", "O"]], "cats": [[], []]}',
    "a.tsv": 'en\tde\tdoc\n"a ""b"""\tc\t1\n\t\t\nd e\tf\t2\n',
    "a.jsonl": JSON_LINES,
    "b.jsonl": '{"translation": {"en": "a", "de": "b"}, "doc": 1}\n{"en": "c", "de": null}\n',
    "a.json": json.dumps({"data": RECORDS}, indent=1),
    "a.zip": JSON_LINES,
    "a.yml": "nlu:\n- intent: a\n  examples: |\n    - to [Oslo](city:x) [b]"
    '{"entity": "c", "role": "d"}\n'
    '- intent: b\n  examples:\n  - text: &t hi [a][{"entity": "e"}]\n',
    "a.tmx": '<?xml version="1.0" encoding="UTF-8"?><tmx><header srclang="en"/><tu>\n<tuv '
    'xml:lang="en"><seg>a<ph>x</ph>&amp;</seg></tuv>'
    '<tuv xml:lang="de"><seg>b</seg></tuv></tu></tmx>',
    "c.jsonl": '{"id": 1, "messages": [{"role": "user", "content": [{"text": "a"}]}]}\n'
    '{"event": {"text": "a b"}, "slots": {"x": "b"}, "overlapping_spans": [[0, 1, "x"]]}\n'
    '{"tokenized_text": ["a", "b"], "ner": [[0, 1, "x"], [1, 1, "y"]]}\n',
    "c.json": '{"rasa_nlu_data": {"common_examples": [{"text": "a", "rasa_sections": {"nlu": [1]},'
    ' "entities": [{"start": 0, "end": 1, "entity": "x", "role": "y"}]}], "entity_synonyms": '
    '[{"value": "a", "synonyms": ["b"]}]}}',
    "a.conllu": "# text = al b\n1-2\tal\t_\n1\ta\tO\n2\tel\tB-x\n2.1\tc\tO\n3\tb\tO\n",
    "a.vec": "3 2\na 0.5 1\n. . . 2e3 -1\nb 1 2\n",
}
PIECES = [
    *"\0\t\n\r \"',;#-=:[]{}()<>&*!|\\0²٣\xa0\u2028\u3000\ufeff\u0301😀",
    *["\n\n", "O", "B-", "-1", "1e999", "9" * 5000, "\\ud83d", "*t", "text", "sep=", "---\n", "? "],
]
VALUES = ["null", "true", "[]", "{}", "[[]]", "[{}]", '""', '" "', "1.5", "NaN", '["O"]', "[null]"]
READINGS = [
    *[Reading()] * 6,
    Reading(text_column="2", tag_column="1", header=True),
    Reading(source_column="2", document_column="1", header=False, quoting="csv"),
    Reading(tag_column="tags", tag_names=("O", "B-x"), target_column="de", delimiter=" "),
    Reading(encoding="utf-16", keep_conflicts=True),
]


def damaged(name, rng):
    text = SEEDS[name] if rng.random() < 0.9 else rng.choice(list(SEEDS.values()))
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randint(0, len(text))
        end, new = start + rng.choice([0, 0, 1, 1, 4, 30, 999]), rng.choice(["", *PIECES])
        values = list(re.finditer(r'"[^"]*"|\d+|\[[^][]*\]|\{[^{}]*\}', text))
        if values and rng.random() < 0.5:  # Keeps JSON valid, to get past its parser.
            start, end = rng.choice(values).span()
            new = rng.choice([rng.choice(VALUES), rng.choice(values)[0]])
        elif rng.random() < 0.2:
            new = text[rng.randint(0, len(text)) :][:40]
        text = text[:start] + new + text[end:]
    data = text.encode()
    if name == "a.zip":
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo("a.jsonl"), data, zipfile.ZIP_DEFLATED)
        data = buffer.getvalue()
    elif rng.random() < 0.05:
        data = gzip.compress(data, mtime=0)
    if rng.random() < (0.5 if name == "a.zip" else 0.05):
        at = rng.randint(0, len(data))
        data = data[:at] + rng.randbytes(1) + data[at + 1 :]
    return data


def use(path, rng):
    reading = rng.choice(READINGS)
    with contextlib.suppress(InputError):
        assert formats.holds(path, reading) in ("sentences", "pairs", "vectors")
    with contextlib.suppress(InputError):
        words, vectors = formats.read_vectors(path)
        assert len(words) == len(vectors)
    with contextlib.suppress(InputError):
        pairs = formats.read_pairs(path, rng.choice([None, None, path]), reading)
        formats.write_pairs(os.devnull, pairs, writing=Writing(output_format="tsv"))
    with contextlib.suppress(InputError):
        labels = rng.choice(["optional", "required", "ignored", "withheld"])
        sentences = formats.read_sentences(path, reading, labels=labels)
        for sentence in sentences:
            edges = [0, *itertools.chain(*sentence.offsets), len(sentence.text)]
            assert edges == sorted(edges) and all(sentence.tokens)
            assert len(sentence.tags) == sum(map(len, formats.split_document(sentence)))
        kind = rng.choice([name for name, able in formats.FORMATS.items() if able.write])
        formats.write_sentences(os.devnull, sentences, Writing(output_format=kind))


@pytest.mark.parametrize("name", SEEDS)
def test_damage_raises_only_input_errors(save, name, monkeypatch):
    monkeypatch.setattr(logging.getLogger("slotmix"), "disabled", True)
    rng = random.Random(name + os.environ.get("SLOTMIX_FUZZ_SEED", ""))
    save("seq.out", "O B-city\nO\n")
    for _ in range(int(os.environ.get("SLOTMIX_FUZZ_ROUNDS", 150))):
        data = damaged(name, rng)
        try:
            use(save(name, data), rng)
        except Exception as error:
            error.add_note(f"The file was {data!r:.1000}")
            raise
