"""The command, as people and scripts use it."""

import contextlib
import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from mixseq import tagging
from slotmix import formats, span_scores, storage
from slotmix.errors import InputError
from slotmix.sentence import Sentence


def texts(path):
    return [s.text for s in formats.read_sentences(path, labels="withheld")]


def answer(gold, batch, path):
    """As a script would: looks up the labels, and writes a plain file of its own."""
    formats.write_sentences(path, [gold[text] for text in texts(batch)])
    return path


def test_rounds_in_each_format_ask_nothing_twice_and_leave_a_model(query, call, gold):
    asked, flags = [], {}
    for number, kind in enumerate(["conll", "jsonl", "json", "conll"]):
        before = tagging.Tagger.load("run") if number > 1 else None
        printed = query(**flags, output=f"{number}.{kind}", folds=2)
        assert printed["sentences"] == len(asked)
        if before:
            new = [gold[text] for text in asked[-12:]]
            assert printed["purchase_f1"] == span_scores.score(new, before.predict(new))["f1"]
        asked += texts(f"{number}.{kind}")
        done = answer(gold, f"{number}.{kind}", f"done{number}.conll")
        flags = {"labelled": done, "approved_only": True}
    assert len(set(asked)) == 48

    curve = json.loads(Path("run/result.json").read_bytes())["curve"]
    assert [point["sentences"] for point in curve] == [12, 24, 36]
    assert None not in [point["purchase_f1"] for point in curve]
    kept = formats.read_sentences("run/labelled.jsonl")
    assert [(s.text, s.spans) for s in kept] == [(text, gold[text].spans) for text in asked[:36]]
    assert all(s.meta == {"id": f"u{[*gold].index(s.text)}", "intent": "ask"} for s in kept)
    call("predict", model="run", input="3.conll", output="tagged.conll")
    assert formats.read_sentences("tagged.conll") == formats.read_sentences("3.conll")
    assert (
        span_scores.score([gold[t] for t in asked[36:]], formats.read_sentences("3.conll"))["f1"]
        > 80
    )

    batch = Path("3.conll").read_bytes()
    assert call("query", flagfile="run/run.flags", workdir="run")["round"] == 3
    assert Path("3.conll").read_bytes() == batch


def test_a_batch_stays_until_some_of_it_comes_back(query):
    query(output="a.json", types="city")
    first = texts("a.json")
    query(output="a.json", size=15)
    assert texts("a.json")[:12] == first and len(texts("a.json")) == 15
    assert query(output="b.json")["waiting"] == 27
    assert not set(texts("a.json")) & set(texts("b.json"))
    assert '<Label value="city"/>' in Path("b.config.xml").read_text()

    tasks = json.loads(Path("a.json").read_bytes())
    tasks[0]["annotations"] = [{"result": [], "was_cancelled": True}]
    Path("export.json").write_text(json.dumps(tasks))
    handed_out = texts("a.json") + texts("b.json")
    printed = query(labelled="export.json", output="a.json")
    assert (printed["sentences"], printed["skipped"], printed["waiting"]) == (0, 1, 38)
    assert not set(texts("a.json")) & set(handed_out)
    query(output="c.json", reissue=True, size=26)
    assert texts("c.json") == handed_out[1:]


def test_a_text_editors_batch_counts_as_far_as_it_was_reviewed(query, gold):
    formats.write_sentences("start.conll", [*gold.values()][:20])
    query(labelled="start.conll", output="a.conll")
    shutil.copy("a.conll", "copy.conll")
    assert query(labelled="a.conll,copy.conll")["new"] == 0

    suggested = Path("a.conll").read_text()
    Path("a.conll").write_text(edited := suggested.replace("\tO\n", "\tB-new\n", 1))
    with pytest.raises(InputError, match="a.conll: has been edited"):
        query(output="a.conll")
    assert Path("a.conll").read_text() == edited
    printed = query(labelled="a.conll", output="b.json")
    assert printed["new"] == 1 and "new" in tagging.Tagger.load("run").labels
    assert '<Label value="new"/>' in Path("b.config.xml").read_text()

    Path("a.conll").write_text(suggested)
    printed = query(labelled="a.conll")
    assert (printed["new"], printed["withdrawn"], printed["sentences"]) == (0, 1, 20)
    assert query(labelled="a.conll", approved_only=True)["new"] == 12

    kept = Path("run/labelled.conll")
    kept.write_text(edited := kept.read_text().replace("\tO\n", "\tB-other\n", 1))
    assert query(labelled="start.conll")["corrected"] == 1
    assert query(labelled=shutil.copy("start.conll", "exported again.conll"))["corrected"] == 0
    assert kept.read_text() == edited


def test_an_edit_of_the_workdirs_labels_can_be_undone_and_made_again(query, gold):
    formats.write_sentences("start.conll", [*gold.values()][:4])
    query(labelled="start.conll")
    before = (kept := Path("run/labelled.conll")).read_text()
    edited = before.replace("\tO\n", "\tB-other\n", 1)
    for text in (edited, before, edited):
        kept.write_text(text)
        assert query(labelled="start.conll")["corrected"] == 1
        assert kept.read_text() == text


def test_suggestions_stay_unreviewed_in_a_copy_of_any_size_and_when_the_workdir_moves(query):
    query(output="a.conll", size=3)
    assert query(labelled=shutil.copy("a.conll", "copy.conll"))["new"] == 0
    Path("a.conll").write_text(Path("a.conll").read_text().replace("\tO\n", "\tB-new\n", 1))
    Path("deep").mkdir()
    assert query(labelled="a.conll", workdir=shutil.move("run", "deep/run"))["new"] == 1


def test_doccanos_export_counts_only_what_was_changed_or_approved(query):
    query(output="a.jsonl", output_format="doccano")
    records = [json.loads(line) for line in formats.read_lines("a.jsonl")]
    records[0]["label"] = [[0, 1, "x"]]
    formats.write_lines("export.jsonl", map(json.dumps, records))
    assert query(labelled="export.jsonl")["sentences"] == 1
    assert query(labelled="export.jsonl", approved_only=True)["sentences"] == 12


def test_a_pool_may_run_out_and_grow(query):
    formats.write_lines("few.txt", ["to Oslo", "TO  OSLO", "to Rome", ""])
    assert query(pool="few.txt", text_column="", output="a.conll")["asked"] == 2
    assert query(pool="few.txt", text_column="", output="b.conll")["asked"] == 0
    formats.write_lines("more.txt", ["To Rome", "to Paris"])
    query(pool="more.txt,few.txt", text_column="", output="b.conll")
    assert texts("b.conll") == ["to Paris"]


@pytest.mark.parametrize("output", ["mine.txt", "run/result.json", "."])
def test_no_batch_is_written_over_anything_else(query, output):
    Path("mine.txt").write_text("notes")
    with pytest.raises(InputError, match=output):
        query(output=output)
    assert Path("mine.txt").read_text() == "notes"


def test_a_round_killed_at_any_write_ends_as_an_uninterrupted_one(query, gold, monkeypatch):
    """Each file is replaced atomically, so these are all the states that a kill can leave."""
    query(output="work/a.json", workdir="work/run")
    answer(gold, "work/a.json", "done.conll")
    flags = {"workdir": "work/run", "labelled": "done.conll", "output": "work/a.json", "size": 4}
    flags["approved_only"] = True
    replacing, moments = storage.replacing, []

    @contextlib.contextmanager
    def watched(path):
        with replacing(path) as scratch:
            yield scratch
        if Path(path).resolve().is_relative_to(Path.cwd()) and Path(path).name != "metrics.jsonl":
            moments.append(shutil.copytree("work", f"killed{len(moments)}"))

    def outcome():
        query(**flags)
        query(**flags | {"output": "work/next.conll"})
        names = "a.json", "a.config.xml", "next.conll", "run/labelled.jsonl"
        curve = json.loads(Path("work/run/result.json").read_bytes())["curve"]
        return [Path("work", name).read_bytes() for name in names], curve

    with monkeypatch.context() as patch:
        patch.setattr(storage, "replacing", watched)
        query(**flags)
    expected = outcome()
    assert len(moments) > 8
    monkeypatch.setattr(tagging.Round, "html", lambda self: "")
    for moment in moments:
        shutil.rmtree("work")
        shutil.move(moment, "work")
        assert outcome() == expected, moment


@pytest.mark.parametrize("flag", ["initial=5", "rounds=1", "perplexity_model=a", "suggestions"])
def test_a_flag_that_would_do_nothing_is_refused_unless_a_flagfile_shares_it(query, call, flag):
    with pytest.raises(InputError, match="is not a flag of `query`"):
        call("query", f"--{flag}", workdir="run", pool="pool.csv")
    Path("both.flags").write_text(f"--flagfile=active\n--{flag}")
    assert query(flagfile="both.flags", output="a.conll")["asked"] == 12


def test_the_time_limit_keeps_the_labels_and_asks_for_nothing(query, gold):
    formats.write_sentences("start.conll", [*gold.values()][:20])
    printed = query(labelled="start.conll", output="a.conll", max_minutes=1e-9)
    assert (printed["finished"], printed["sentences"], printed["asked"]) == (False, 20, 0)
    assert tagging.Tagger.load("run").labels and not Path("a.conll").exists()
    assert query(output="a.conll")["asked"] == 12


def test_a_document_is_learned_as_sentences_and_suggested_in_its_own_offsets(settings, gold):
    lines = list(gold.values())

    def document(sentences):
        whole = Sentence.from_tokens(
            [token for s in sentences for token in s.tokens], [t for s in sentences for t in s.tags]
        )
        return dataclasses.replace(whole, text="\n".join(s.text for s in sentences))

    result = tagging.query(
        [document(lines[60:]).text], [document(lines[:60])], settings.replace(folds=2)
    )
    assert result.summary["estimated_f1"] > 0  # Which takes several sentences.
    assert span_scores.score([document(lines[60:])], result.batch)["f1"] > 90
