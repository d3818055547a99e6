"""Plays the annotator for `query`, and prints its tables of docs/tagging_results.md.

    python benchmarks/query_quality.py --data=$SLOTMIX_DATA --results=runs/query

A finished run is a line of results.jsonl in that folder and is not repeated. Name some tables to
run only those; with --print_only nothing is trained.
"""

import argparse
import functools
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import slot_induction
from mixseq import tagging
from mixseq.tagging.active import loop, store
from slotmix import formats, span_scores
from slotmix.sentence import Sentence
from slotmix_launch import compilation
from slotmix_launch.flags import flagfiles, parsing

SEEDS = (0, 1, 2)
CONLL = "tagging/conll2003"
FAST = "--flagfile=active_fast"


def slotmix(*argv):
    """Runs a command as a whole process, and returns what that took."""
    began, script = time.monotonic(), Path(sys.executable).with_name("slotmix")
    process = subprocess.Popen([script, *map(str, argv)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, argv
    spent = {"seconds": time.monotonic() - began, "cpu_seconds": used.ru_utime + used.ru_stime}
    return {**spent, "gb": used.ru_maxrss / 1e6}


@functools.cache
def read(path):
    return formats.read_sentences(path)


def induction(options, flagfile, pool):
    """The workdir of slots induced from a pool."""
    model = options.results / flagfile / f"{pool.parent.name}.0"
    if not (model / "report.html").exists():
        slotmix("train", f"--flagfile={flagfile}", f"--train={pool}", f"--workdir={model}")
    return model


@functools.cache
def induced(model, path):
    """The model's `predict`, worked out once for the pool."""
    texts = [sentence.with_spans(None) for sentence in read(path)]
    tagged = {s.text: s for s in slot_induction.CuratedModel.load(model).predict(texts)}
    return lambda sentences: [tagged[sentence.text] for sentence in sentences]


def settings_of(seed):
    argv = list(flagfiles.expand([FAST, f"--seed={seed}"]))
    return parsing.parse(argv, [tagging.ActiveSettings], "benchmark")[0]


def answers(batch, pool):
    gold = {sentence.text: sentence for sentence in reversed(pool)}
    return [gold[sentence.text] for sentence in batch]


def outcome(tagger, labelled, test):
    f1 = span_scores.score(test, tagger.predict(test))["f1"]
    return {"f1": f1, "words": sum(map(len, labelled))}


def start(options, corpus, way, seed):
    """One batch of 100 sentences. Induction reads no label, and the taggers only those 100.

    The seeds share the induction of seed 0. "no slots" is the control for all but the slots: the
    batch and teachers of a start from slots, after an induction that found nothing.
    """
    folder, settings = options.data / "slots" / corpus, settings_of(seed)
    pool, slots = read(folder / "train.conll"), None
    if way == "no slots":
        slots = lambda sentences: [sentence.with_spans(()) for sentence in sentences]  # noqa: E731
    elif way.startswith("slots"):
        slots = induced(induction(options, way, folder / "train.conll"), folder / "train.conll")
    if way == "random":
        labelled = random.Random(seed).sample(pool, settings.size)
    else:
        labelled = answers(tagging.query(pool, settings=settings, slots=slots).batch, pool)
    if slots:
        tagger = loop.Loop(pool, settings, slots=slots).round(labelled, request=None).tagger
    else:  # What `query` would train, less its own score of the round.
        tagger = tagging.train(labelled, settings.for_text(pool)).tagger
    return outcome(tagger, labelled, read(folder / "test.conll"))


def cost(options, size, way):
    """The round that takes labels 501 to 600 and asks for 100 more, once all is encoded.

    A larger pool than CoNLL's adds numbered copies that fall outside the sample that is scored, so
    that nothing more has to be encoded first.
    """
    gold = read(pool := options.data / CONLL / "train.txt")
    copies = (Sentence.from_text(f"{s.text} {n}") for n, s in enumerate(itertools.cycle(gold)))
    unscored = (copy.text for copy in copies if store.key(copy) > "4")
    labelled = answers(loop.Loop(gold, settings_of(0)).sample[:600], gold)
    with tempfile.TemporaryDirectory() as folder:
        formats.write_lines(
            more := f"{folder}/more.txt", itertools.islice(unscored, size - len(gold))
        )
        flags = (
            FAST,
            f"--workdir={folder}/run",
            f"--labelled={folder}/done.conll",
            "--approved_only",
        )
        flags += () if way == "cold" else (f"--slots={induction(options, way, pool)}",)
        for count, files in {
            500: pool,
            600: f"{pool},{more}" if size > len(gold) else pool,
        }.items():
            formats.write_sentences(f"{folder}/done.conll", labelled[:count])
            spent = slotmix("query", *flags, f"--pool={files}", f"--output={folder}/{count}.json")
        distinct = json.loads(Path(folder, "run/result.json").read_bytes())["pool_sentences"]
    assert distinct > 0.9 * size, distinct
    return spent


def scores(rows):
    if len(rows) < len(SEEDS):
        return ["not run", ""]
    f1s, words = ([row[name] for row in rows] for name in ("f1", "words"))
    spread = f"{statistics.mean(f1s):.1f} ± {statistics.stdev(f1s):.1f}"
    return [spread, f"{statistics.mean(words):,.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["start", "cost"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--ways", default="cold,slots_offline,slots,no slots,random")
    parser.add_argument("--print_only", action="store_true")
    options = parser.parse_args()
    compilation.use_cache()
    options.results.mkdir(parents=True, exist_ok=True)
    (log := options.results / "results.jsonl").touch()
    done = {tuple(row["run"]): row for row in map(json.loads, log.read_text().splitlines())}

    def measured(function, *arguments):
        if (run := (function.__name__, *arguments)) not in done and not options.print_only:
            done[run] = {"run": run, **function(options, *arguments)}
            with log.open("a") as file:
                file.write(json.dumps(done[run]) + "\n")
        return [done[run]] if run in done else []

    def seeds(*run):
        return scores([row for seed in SEEDS for row in measured(*run, seed)])

    lines = []
    if "start" in options.tables:
        lines += [["Start", "SNIPS", "words", "MIT Restaurant", "words"]]
        for way in options.ways.split(","):
            lines += [[way, *seeds(start, "snips", way), *seeds(start, "mit_restaurant", way)]]
    if "cost" in options.tables:
        lines += [["Pool", "Start", "Seconds", "CPU seconds", "GB"]]
        for run in [(14_041, "cold"), (14_041, "slots_offline"), (200_000, "cold")]:
            lines += [
                [*run, *(f"{v:.1f}" for v in [*r.values()][1:])] for r in measured(cost, *run)
            ]
    for line in lines:
        print("|", " | ".join(map(str, line)), "|")


if __name__ == "__main__":
    main()
