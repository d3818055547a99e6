"""The command, on one real induction."""

import json
import shutil
from concurrent import futures

import pytest

from slot_induction import CuratedModel, Curation, Induction, curate
from slotmix import corpora, formats
from slotmix.errors import InputError
from slotmix.runtime.overwriting import LOG
from slotmix.sentence import Sentence
from slotmix.spans import Span
from slotmix_launch import curate as curate_command
from slotmix_launch import models, predict, train

OWN = {"text": "call Ada about a flight to Boston", "spans": [[5, 8, "person"]]}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("curation")
    lines = corpora.locate("sample:utterances_en.txt").read_text("utf-8").splitlines()
    records = [{"said": OWN["text"], "spans": OWN["spans"]}, *({"said": line} for line in lines)]
    rows = (json.dumps({**r, "id": i, "intent": f"i{i % 2}"}) for i, r in enumerate(records))
    (folder / "chats, 1.jsonl").write_text("\n".join(rows))
    flags = ["--task=slots", "--rounds=0", "--text_column=said", f"--workdir={folder / 'run'}"]
    train.main([*flags, f"--train={folder / 'chats, 1.jsonl'}"])
    return folder


@pytest.fixture
def workdir(trained, tmp_path):
    return shutil.copytree(trained / "run", tmp_path / "run")


def predicted(model, *flags):
    output = model / "predicted.jsonl"
    text = "--input=sample:utterances_en.txt"
    predict.main([f"--model={model}", text, f"--output={output}", *flags])
    return formats.read_sentences(output)


def test_edit_then_predict(command, workdir):
    files = {path: path.read_bytes() for path in workdir.glob("*.*") if path.name != LOG}
    before = predicted(workdir)
    first, second, third, *_ = command.succeeds("curate", model=workdir)["slots"]
    assert predicted(workdir) == before

    path, induction = workdir / "edits.yml", Induction.load(workdir)
    common, text = induction.slots[0].values[0][0], path.read_text("utf-8")
    for old, new in [(first, "merged"), (second, "merged"), (third, "drop")]:
        text = text.replace(f" {old}: {old}\n", f" {old}: {new}\n")
    text = text.replace("\nsynonyms:", f"\nsynonyms:\n  merged: {{X: [{common}]}}")
    path.write_text(text, "utf-8")
    after, names = predicted(workdir), {first: "merged", second: "merged"}
    assert [s.spans for s in after] == [
        tuple(p._replace(label=names.get(p.label, p.label)) for p in s.spans if p.label != third)
        for s in before
    ]
    merged = [value for s in after for value in s.meta["slot_values"].get("merged", ())]
    assert "X" in merged and common not in merged

    curate_command.main([f"--model={workdir}"])
    assert path.read_text("utf-8") == text
    assert all(p.read_bytes() == contents for p, contents in files.items())
    path.rename(elsewhere := workdir.parent / "mine.yml")
    assert predicted(workdir / "curated") == predicted(workdir, f"--edits={elsewhere}") == after


def test_ids_intents_and_labels_of_the_training_file_are_kept(workdir):
    curate_command.main([f"--model={workdir}"])
    tagged = formats.read_sentences(workdir / "curated/tagged.jsonl")
    assert [s.meta for s in tagged] == [{"id": i, "intent": f"i{i % 2}"} for i in range(701)]
    assert ("Ada", "person") in tagged[0].pieces()
    assert [s.spans for s in tagged[1:]] == [s.spans for s in Induction.load(workdir).tagged[1:]]
    curate_command.main([f"--model={workdir}", "--nokeep_labels"])
    assert "person" not in [slot.name for slot in Curation.load(workdir / "curated").slots]


@pytest.mark.parametrize("other", [None, '{"said": "another project", "spans": []}'])
def test_the_text_that_was_trained_on_is_exported_once_its_file_is_gone_or_replaced(
    other, workdir, trained, tmp_path, caplog
):
    flags = workdir / "run.flags"
    flags.write_text(flags.read_text().replace(str(trained), str(tmp_path)))
    if other:
        (tmp_path / "chats, 1.jsonl").write_text(other)
    curate_command.main([f"--model={workdir}"])
    assert "The workdir's copy is exported" in caplog.text
    assert Curation.load(workdir / "curated").tagged == Induction.load(workdir).tagged


@pytest.mark.parametrize("name", ["reviewed.jsonl", "reviewed.conll", "reviewed.yml"])
def test_labelled_records_are_exported_as_they_are(name, workdir, tmp_path):
    texts = ["Good morning", "a flight to Boston on Friday", "my order is 12345"]
    own = [Sentence.from_text(text, spans=()) for text in texts]
    own[-1] = own[-1].with_spans([Span(3, 4, "order_id")])
    formats.write_sentences(tmp_path / name, own)
    curate_command.main([f"--model={workdir}", f"--input={tmp_path / name}"])
    exported = formats.read_sentences(workdir / "curated/rasa/data/nlu.yml")
    assert [s.spans for s in exported] == [s.spans for s in own]


def test_rasa_examples_that_nobody_has_marked_are_tagged(workdir, tmp_path):
    path = tmp_path / "nlu.yml"
    path.write_text("nlu:\n- intent: go\n  examples: |\n    - a flight to Boston on Friday\n")
    curate_command.main([f"--model={workdir}", f"--input={path}"])
    assert Curation.load(workdir / "curated").tagged[0].spans


def test_other_utterances_can_be_exported(workdir, tmp_path):
    (path := tmp_path / "new.csv").write_text("text,intent\nany trains to Denver on Monday,go\n")
    curate_command.main([f"--model={workdir}", f"--input={path}", f"--output={tmp_path / 'out'}"])
    (example,) = formats.read_sentences(tmp_path / "out/rasa/data/nlu.yml")
    assert example.meta["intent"] == "go"
    assert example.spans and example.spans == CuratedModel.load(workdir).predict([example])[0].spans


def test_one_loaded_model_tags_messages_from_several_threads(workdir):
    (workdir / "edits.yml").write_text("patterns: {party: '\\w+ guests'}\ntypes: {party: number}")
    texts = [f"{count} guests in Boston at {count} pm" for count in range(1, 12)] * 3
    model = models.load(workdir)
    with futures.ThreadPoolExecutor(8) as pool:
        tagged = list(pool.map(lambda text: model.tag(text, previous="How many?"), texts))
    assert [s.spans for s in tagged] == [s.spans for s in model.predict(texts)]
    assert [s.spans[0].normal for s in tagged] == [*range(1, 12)] * 3


def test_predict_writes_normal_forms(workdir, tmp_path):
    (workdir / "edits.yml").write_text("patterns: {when: tomorrow}\ntypes: {when: date}")
    (text := tmp_path / "in.csv").write_text("text,today\nI leave tomorrow,2027-03-04\n")
    for name in ("out.jsonl", "out.csv"):
        predict.main([f"--model={workdir}", f"--input={text}", f"--output={tmp_path / name}"])
        assert "2027-03-05" in (tmp_path / name).read_text("utf-8")
        assert formats.read_sentences(tmp_path / name)[0].spans


def test_a_saved_curation_loads_as_it_was(workdir, tmp_path):
    induction = Induction.load(workdir)
    edits = {"slots": {induction.slots[0].name: "a"}, "synonyms": {"a": {"b": ["c"]}}}
    curation = curate(induction, edits)
    curation.save(tmp_path / "saved")
    loaded, text = Curation.load(tmp_path / "saved"), [s.text for s in induction.tagged[:50]]
    assert (loaded.slots, loaded.tagged) == (curation.slots, curation.tagged)
    assert loaded.predict(text) == curation.predict(text)
    assert loaded._repr_html_() == curation._repr_html_()


def test_mistakes_stop_both_commands_before_they_write(command, workdir):
    (workdir / "edits.yml").write_text("\ninduction: id-0")
    assert "edits.yml:2: these edits were made for another" in command.fails(
        "curate", model=workdir
    )
    with pytest.raises(InputError, match="edits.yml:2"):
        predicted(workdir)
    assert not (workdir / "curated").exists() and not (workdir / "predicted.jsonl").exists()


def test_the_users_files_are_not_written_over(workdir, tmp_path):
    (tmp_path / "bot").mkdir()
    (tmp_path / "bot" / "schema.json").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        curate_command.main([f"--model={workdir}", f"--output={tmp_path / 'bot'}"])
    curate_command.main([f"--model={workdir}"])
    with pytest.raises(InputError, match="give another --output"):
        curate_command.main([f"--model={workdir}", f"--input={workdir / 'curated/tagged.jsonl'}"])
    with pytest.raises(InputError, match="holds no induction"):
        curate_command.main([f"--model={workdir / 'curated'}"])


@pytest.mark.parametrize("name", ["rasa/domain.yml", "rasa/data/nlu.yml", "schema.json"])
def test_an_edited_export_stops_every_command_that_would_replace_it(name, workdir, call):
    call("curate", model=workdir)
    path = workdir / "curated" / name
    path.write_bytes(path.read_bytes() + b"\n")
    (workdir / "edits.yml").write_text("slots: {others: drop}")
    before = {path: path.read_bytes() for path in (workdir / "curated").rglob("*.*")}
    with pytest.raises(InputError, match=f"{name}: has been edited"):
        call("curate", model=workdir)
    with pytest.raises(InputError, match=f"{name}: has been edited"):
        call("convert", input="sample:bookings_test.conll", output=path)
    assert all(path.read_bytes() == contents for path, contents in before.items())


@pytest.mark.parametrize("name", ["run/edits.yml", "elsewhere.yml"])
def test_no_output_replaces_the_edits(name, workdir, call):
    call("curate", model=workdir, edits=(edits := workdir.parent / name))
    started = edits.read_bytes()
    with pytest.raises(InputError, match="is left alone"):
        call("predict", model=workdir, input="sample:utterances_en.txt", output=edits)
    assert edits.read_bytes() == started


def test_tags_corrected_in_place_outlive_another_train(workdir, call):
    path = workdir / "tagged.conll"
    path.write_text(corrected := path.read_text("utf-8").replace("\tO", "\tB-verb", 1), "utf-8")
    with pytest.raises(InputError, match="tagged.conll: has been edited"):
        call("train", flagfile=workdir / "run.flags", workdir=workdir)
    assert path.read_text("utf-8") == corrected
