"""Each job beside its fastest peer. docs/speed.md says how the two sides are kept to equal work."""

import functools
import json
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import inputs
from harness import Bench, Case, Failed, Figures, cold_and_warm, cores, float_types, run
from inputs import MULTI30K

BERT, GPT2 = "google-bert/bert-base-cased", "openai-community/gpt2"
MINILM, MINILM_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
GLOVE_COST, EPOCHS = 0.0278, 10
# The weights in matrix products. A token costs 2 operations for each, and 6 in training.
TINY_LAYERS, TINY_WIDTH = 1.31e6, 128
MODELS = {"MiniLM": (MINILM, 10.6e6), "BERT": (BERT, 85e6), "GPT-2": (GPT2, 124e6)}


class Race(NamedTuple):
    """A row of the table.

    Attributes:
      figure: what is compared: a number of seconds, or `rate`.
      shown: a figure that tells whether the two sides did the same work.
      operations: of floating point, for each unit of a rate, unless a side's figures say.
    """

    title: str
    ours: Case
    theirs: Case
    target: str
    figure: str = "seconds"
    shown: str | None = None
    operations: float | None = None


def fastest(runs: Iterable[Figures]) -> Figures:
    """Of a peer's runs at several settings."""
    return max(runs, key=lambda figures: figures.get("rate", -figures["seconds"]))


def glove(bench: Bench) -> Figures:
    figures = bench.command("train", flagfile="glove_benchmark", train=_text(bench), workdir="run")
    return figures | _glove_cost(bench, "run")


def stanford(bench: Bench) -> Figures:
    if not bench.stanford:
        raise Failed("give --stanford, the folder of Stanford GloVe's programs")
    build, text = (shlex.quote(str(path)) for path in (bench.stanford, _text(bench)))
    script = f"""
        {build}/vocab_count -min-count 5 < {text} > vocab.txt
        {build}/cooccur -vocab-file vocab.txt -window-size 10 < {text} > cells.bin
        {build}/shuffle -seed 1 < cells.bin > shuffled.bin
        {build}/glove -input-file shuffled.bin -vocab-file vocab.txt -save-file vectors -binary 2 \
            -vector-size 50 -x-max 10 -iter 15 -seed 1 -threads {cores()}
    """
    return run("sh", "-ec", script) | _glove_cost(bench, ".")


def training(bench: Bench) -> Figures:
    source, target = inputs.pairs(bench, bench.sized(29_000, 200))
    flags = {"train": source, "train_target": target, "max_tokens": bench.sized(160_000, 24_000)}
    tiny = {"preset": "tiny", "vocabulary_size": 8000, "batch_tokens": 4096, "reviews": 1}
    figures = bench.command("train", flagfile="translate", workdir="run", **tiny, **flags)
    rows = list(map(json.loads, Path("run/metrics.jsonl").read_text().splitlines()))
    first, last = rows[min(3, len(rows) - 3)], rows[-2]  # The last update is short.
    tokens = figures["target_tokens"] * (last["step"] - first["step"]) / figures["steps"]
    outputs = bench.call("checks.outputs", "run")["outputs"]
    figures["operations"] = 6 * (TINY_LAYERS + TINY_WIDTH * outputs)
    return figures | {"rate": tokens / (last["seconds"] - first["seconds"])}


def sockeye_training(bench: Bench) -> Figures:
    """In float32: its mixed precision needs CUDA."""
    pairs = inputs.pairs(bench, bench.sized(29_000, 200))
    return bench.call("with_sockeye.train", *pairs, bench.sized(24))


def translating(bench: Bench) -> Figures:
    model, source = inputs.model(bench, "translate"), _test(bench, "en")
    flags = {"model": model, "input": source, "output": "out.de", "beam": 5}
    figures = cold_and_warm(lambda _: bench.command("predict", **flags))
    return (
        figures | _bleu(bench) | {"tokens": bench.call("checks.pieces", model, "out.de")["tokens"]}
    )


def sockeye_translating(bench: Bench) -> Figures:
    bench.call("with_sockeye.make_model", *inputs.pairs(bench, bench.sized(29_000, 200)))
    runs = (
        bench.call("with_sockeye.translate", _test(bench, "en"), dtype)
        for dtype in ("int8", *float_types())
    )
    return _uncached(fastest(runs))


def ctranslate2_translating(dtype: str, bench: Bench) -> Figures:
    bench.command(
        "export", model=inputs.model(bench, "translate"), format="ctranslate2", output="m"
    )
    figures = bench.call("with_ctranslate2.translate", "m", _test(bench, "en"), "out.de", dtype)
    return _uncached(figures) | _bleu(bench)


def augmenting(bench: Bench) -> Figures:
    source, target = inputs.pairs(bench, bench.sized(1_000_000))
    files = {"input": source, "input_target": target, "output": "out.tsv"}
    return bench.command("augment", task="translate", originals=0, **files) | _lines("out.tsv")


def opustrainer(bench: Bench) -> Figures:
    """It uses a pair once an epoch, where `augment` uses it twice, so it gets two epochs."""
    source, target = inputs.pairs(bench, bench.sized(1_000_000))
    with source.open("rb") as sources, target.open("rb") as targets, open("in.tsv", "wb") as file:
        file.writelines(a.rstrip() + b"\t" + b for a, b in zip(sources, targets))
    curriculum = {
        "datasets": {"all": "in.tsv"},
        "stages": ["only"],
        "only": ["all 1.0", "until all 2"],
        "modifiers": [{"Merge": 1.0, "min_lines": 2, "max_lines": 2}],
        "seed": 1,
    }
    Path("config.yml").write_text(json.dumps(curriculum))
    program = bench.python("opustrainer").with_name("opustrainer-train")
    fastest = ["-j", "0", "-b", "10000", "-B", "10000"]
    return run(program, "-c", "config.yml", *fastest, "sh", "-c", "cat > out") | _lines("out")


def tagging(bench: Bench) -> Figures:
    labelled, test = _tagging_splits(bench)
    figures = bench.command("train", flagfile="tagger", train=labelled, workdir="run")
    bench.command("predict", model="run", input=test, output="out.conll")
    return figures | _f1(bench, test)


def fine_tuning(bench: Bench) -> Figures:
    labelled, test = _tagging_splits(bench)
    figures = bench.call("with_transformers.fine_tune", BERT, labelled, EPOCHS, float_types()[-1])
    bench.call("with_transformers.tag", test, "out.conll")
    return figures | _f1(bench, test)


def rate(function: str, model: str, sentences: int, settings: list[str], bench: Bench) -> Figures:
    """At the fastest of `settings`, if the function takes one."""
    call = functools.partial(
        bench.call, function, model, inputs.conll(bench, "train", bench.sized(sentences, 16))
    )
    return fastest(map(call, settings)) if settings else call()


def onnx_rate(function: str, model: str, sentences: int, file: str, bench: Bench) -> Figures:
    """The hub has MiniLM in ONNX. Any other model is exported first."""

    def export(folder: Path) -> None:
        bench.call("with_transformers.to_onnx", model, folder)
        bench.call("with_onnxruntime.quantize", folder)

    name = MINILM_ONNX if model == MINILM else str(bench.kept(Path(model).name, export))
    return rate(f"with_onnxruntime.{function}", name, sentences, [file], bench)


def _text(bench: Bench) -> Path:
    return inputs.lines(bench, "text/million.txt", bench.sized(13_033))


def _glove_cost(bench: Bench, folder: str) -> Figures:
    return {"cost": bench.call("checks.glove_cost", _text(bench), folder)["cost"]}


def _test(bench: Bench, side: str) -> Path:
    return inputs.lines(bench, f"{MULTI30K}/test_2016_flickr.{side}", bench.sized(1000))


def _uncached(figures: Figures) -> Figures:
    return figures | {"warm_seconds": figures["seconds"]}


def _bleu(bench: Bench) -> Figures:
    files = {"gold": _test(bench, "de"), "predicted": "out.de"}
    return {"bleu": bench.command("evaluate", task="translate", tokenize="none", **files)["bleu"]}


def _lines(path: str) -> Figures:
    with open(path, "rb") as file:
        return {"lines": sum(1 for _ in file)}


def _tagging_splits(bench: Bench) -> tuple[Path, Path]:
    labelled = inputs.conll(bench, "train", bench.sized(700, 16))
    return labelled, inputs.conll(bench, "test", bench.sized(3453))


def _f1(bench: Bench, test: Path) -> Figures:
    return {"f1": bench.command("evaluate", task="tagger", gold=test, predicted="out.conll")["f1"]}


def races() -> dict[str, list[Race]]:
    """The rows of each job."""

    def peer(name: str, measure: Callable[[Bench], Figures]) -> Case:
        return Case(name, measure, is_peer=True)

    def beside(name: str, function: str, sentences: int, onnx: bool = False) -> list[Race]:
        """A function of `rates` on a model, beside transformers, and perhaps ONNX Runtime."""
        (model, weights), job = MODELS[name], f"{name} {function}"
        ours = Case(job, functools.partial(rate, f"rates.{function}", model, sentences, []))
        peers = {
            f"ONNX Runtime in {dtype}": functools.partial(
                onnx_rate, function, model, sentences, file
            )
            for dtype, file in {"float32": "model", "int8": "model_quantized"}.items()
            if onnx
        }
        title, operations = f"{job}, calls/s", None
        if function != "messages":
            theirs = f"with_transformers.{function}", model, sentences, float_types()
            peers["transformers"] = functools.partial(rate, *theirs)
            title, operations = f"{job}, pieces/s", weights * (6 if function == "tuning" else 2)
        return [
            Race(title, ours, peer(f"{other}, {job}", measure), "", "rate", operations=operations)
            for other, measure in peers.items()
        ]

    sockeye = peer("Sockeye, translating", sockeye_translating)
    ctranslate2 = [
        peer(f"CTranslate2, {dtype}", functools.partial(ctranslate2_translating, dtype))
        for dtype in ("float32", "int8")
    ]
    translate, beam = Case("translating", translating), "Translating 1,000 sentences, beam 5"
    return {
        "glove": [
            Race(
                f"GloVe, text to cost {GLOVE_COST}",
                *(Case("glove", glove), peer("Stanford GloVe", stanford)),
                target="3",
                shown="cost",
            )
        ],
        "training": [
            Race(
                "Transformer-Tiny training, target tokens/s",
                *(Case("training", training), peer("Sockeye, training", sockeye_training)),
                target="5",
                figure="rate",
                operations=6 * (TINY_LAYERS + TINY_WIDTH * 8000),
            )
        ],
        "translating": [
            Race(f"{beam}, cold", translate, sockeye, "2", shown="tokens"),
            Race("The same, warm", translate, sockeye, "2", "warm_seconds"),
            *(
                Race("The same, warm", translate, p, "0.7", "warm_seconds", "bleu")
                for p in ctranslate2
            ),
        ],
        "augmenting": [
            Race(
                "`augment`, a million joined lines",
                *(Case("augmenting", augmenting), peer("OpusTrainer", opustrainer)),
                target="3",
                shown="lines",
            )
        ],
        "tagging": [
            Race(
                "A tagger from 700 CoNLL sentences",
                Case("tagging", tagging),
                peer("transformers, ten epochs", fine_tuning),
                target="6",
                shown="f1",
            )
        ],
        "encoding": beside("MiniLM", "encoding", 2000, True)
        + beside("BERT", "encoding", 512, True),
        "sentences": beside("MiniLM", "messages", 300, True),
        "tuning": beside("BERT", "tuning", 192),
        "perplexity": beside("GPT-2", "perplexity", 384),
    }
