import json


def test_labelled_sentences(command, save, tmp_path):
    path = save("a.jsonl", [{"text": "😀 to Oslo. Now", "label": [[6, 10, "city"]]}])
    counts = command.succeeds("convert", input=path, output=tmp_path / "a.conll", split_documents=1)
    assert (tmp_path / "a.conll").read_text(
        "utf-8"
    ) == "😀\tO\nto\tO\nOslo\tB-city\n.\tO\n\nNow\tO\n\n"
    assert counts == {
        "records": 2,
        "respaced": 0,
        "left_out": 0,
        "lost": {},
        "labelled": 2,
        "spans": 1,
    }


def test_pairs(command, save, tmp_path):
    sides = {"input": save("a.en", "a\tb\n\nc d\n"), "input_target": save("a.de", "w x\ny\nz z\n")}
    counts = command.succeeds("convert", **sides, output=tmp_path / "a.tsv")
    assert counts == {"records": 2, "respaced": 1, "left_out": 0, "lost": {}, "skipped": 1}
    command.succeeds("convert", input=tmp_path / "a.tsv", output=tmp_path / "a.jsonl")
    first = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])
    assert first == {"source": "a b", "target": "w x"}


def test_vectors(command, save, tmp_path):
    command.succeeds("convert", input=save("a.vec", "1 2\na 0.5 1\n"), output=tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text() == "a 0.5 1\n"


def test_a_mistake_writes_nothing(command, save, tmp_path):
    sides = {"input": save("a.en", "a\nb\n"), "input_target": save("a.de", "x\n")}
    assert "has 2 lines" in command.fails("convert", **sides, output=tmp_path / "a.tsv")
    assert "is also --input" in command.fails("convert", **sides, output=sides["input"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.de", "a.en"]
