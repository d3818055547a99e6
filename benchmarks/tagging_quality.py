"""Trains the runs behind docs/tagging_results.md, and prints its tables.

    python benchmarks/tagging_quality.py --data=$SLOTMIX_DATA --results=runs/tagging.jsonl

A finished run is a line of the results file and is not repeated. Name some tables to run only
those. With --print_only nothing is trained, and --split=dev is for trying settings.
"""

import argparse
import functools
import json
import random
import shlex
import statistics
import time
from pathlib import Path

from mixseq import tagging
from mixseq.tagging.active.store import key
from slotmix import formats
from slotmix_launch import compilation
from slotmix_launch.flags import flagfiles, parsing

# The pool, dev and test. A split that is not published is 1,000 texts that are taken from the pool.
CORPORA = {
    "AI": ("tagging/crossner/ai", "train.txt", "dev.txt", "test.txt"),
    "literature": ("tagging/crossner/literature", "train.txt", "dev.txt", "test.txt"),
    "CoNLL": ("tagging/conll2003", "train.txt", "valid.txt", "test.txt"),
    "WNUT": (
        "tagging/wnut17",
        "wnut17train.conll",
        "emerging.dev.conll",
        "emerging.test.annotated",
    ),
    "MIT Restaurant": ("slots/mit_restaurant", "train.conll", None, "test.conll"),
    "restaurants8k": ("turns", "restaurants8k.jsonl.gz", None, None),
    "hotels": ("turns", "hotels.jsonl.gz", None, None),
    "assistant_es": ("turns", "assistant_es.jsonl.gz", None, None),
}
SMALL = "--initial=100 --size=50 --rounds=2"
BATCHES = {"CoNLL": "--rounds=5", "WNUT": "--rounds=2"} | dict.fromkeys([*CORPORA][4:], SMALL)


@functools.cache
def read(data, corpus, split):
    folder, pool, dev, test = CORPORA[corpus]
    pool = formats.read_sentences(data / folder / pool)
    if named := {"dev": dev, "test": test}[split]:
        return pool, formats.read_sentences(data / folder / named)
    keys = sorted(set(map(key, pool)), reverse=True)
    size = min(1000, len(keys) // 5)
    held = set(keys[:size] if split == "dev" else keys[size : 2 * size])
    return [s for s in pool if key(s) not in held], [s for s in pool if key(s) in held]


def measure(options, corpus, flags, seed, sample=None):
    """With `--task=tagger`, on the whole pool or a random `sample` of it; else through the loop."""
    argv = list(flagfiles.expand([*shlex.split(flags), "--perplexity_model=", f"--seed={seed}"]))
    (settings,) = parsing.parse(argv, [tagging.ActiveSettings], "benchmark")
    (pool, test), began = read(options.data, corpus, options.split), time.process_time()
    if settings.train_layers:  # Such a tagger caches nothing, and is slow to score.
        test = test[::5]
    if "--task=tagger" in argv:
        labelled = random.Random(seed).sample(pool, sample) if sample else pool
        summary = tagging.train(labelled, settings, test=test).summary
    else:
        summary = tagging.simulate(pool, settings, test=test).summary
    row = {name: summary.get(name) for name in ("f1", "sentences", "words", "curve")}
    scores = {name: summary["test"][name] for name in ("precision", "recall", "reliability")}
    return row | scores | {"cpu_seconds": round(time.process_time() - began)}


def mean(values):
    values = list(values)
    spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{spread}" if values else "not run"


def near_nine_tenths(rows):
    """The share of the spans with a score from 0.85 to 0.95 that are right."""
    bands = [band for row in rows for band in row["reliability"] if band["from"] == 0.85]
    right, spans = (sum(b["spans"] * b.get(n, 1) for b in bands) for n in ("right", "all"))
    return f"{right / spans:.2f}" if spans else ""


def given(runs):
    yield "Corpus", "F1", "Right near 0.9"
    for corpus in "AI", "literature":
        rows = runs(corpus, "--flagfile=tagger")
        yield corpus, mean(row["f1"] for row in rows), near_nine_tenths(rows)


def active(runs):
    yield "Corpus", "Sentences", "Words", "F1", "Estimate", "Right near 0.9"
    for corpus, batches in BATCHES.items():
        rows = runs(corpus, f"--flagfile=active {batches}")
        for points in zip(*(row["curve"] for row in rows)):
            words = round(statistics.mean(point["words"] for point in points))
            f1s = (mean(point[name] for point in points) for name in ("f1", "estimated_f1"))
            last = near_nine_tenths(rows) if points[0] is rows[0]["curve"][-1] else ""
            yield corpus, points[0]["sentences"], f"{words:,}", *f1s, last


def against_random(runs):
    yield "Corpus", "Chosen", "As many random sentences", "As many random words"
    for corpus, batches in BATCHES.items():
        chosen = runs(corpus, f"--flagfile=active {batches}")
        line = [corpus, mean(row["f1"] for row in chosen)]
        for unit in ("sentences", "words") if chosen else ():
            size = round(statistics.mean(row[unit] for row in chosen))
            flags = f"--flagfile=active --policy=random --rounds=0 --unit={unit} --initial={size}"
            line.append(mean(row["f1"] for row in runs(corpus, flags)))
        yield line


def mixups(runs):
    yield "--mixup", "CoNLL", "WNUT"
    for mixup in "none", "mention", "span", "label_constrained", "subsequence", "whole":
        flags = f"--flagfile=tagger --folds=0 --mixup={mixup}"
        yield mixup, *(mean(r["f1"] for r in runs(name, flags, 200)) for name in ("CoNLL", "WNUT"))


def paper(runs):
    yield "--mixup", "CoNLL"
    for mixup in "none", "subsequence":
        flags = f"--flagfile=paper_seqmix --task=tagger --steps=50 --mixup={mixup}"
        yield mixup, mean(row["f1"] for row in runs("CoNLL", flags, 200))


TABLES = {table.__name__: table for table in (given, active, against_random, mixups, paper)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(TABLES))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--corpora", default=",".join(CORPORA))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--flags", default="", help="More flags, for every run.")
    parser.add_argument("--print_only", action="store_true")
    options = parser.parse_args()
    compilation.use_cache()
    options.results.parent.mkdir(parents=True, exist_ok=True)
    options.results.touch()
    lines = map(json.loads, options.results.read_text().splitlines())
    done = {tuple(row["run"]): row for row in lines}

    def runs(corpus, flags, sample=None):
        flags = f"{flags} {options.flags}".strip()
        names = [(options.split, corpus, flags, seed, sample) for seed in range(options.seeds)]
        for name in names if corpus in options.corpora.split(",") else ():
            if name not in done and not options.print_only:
                done[name] = {"run": name, **measure(options, *name[1:])}
                with options.results.open("a") as file:
                    file.write(json.dumps(done[name]) + "\n")
        return [done[name] for name in names if name in done]

    for name in options.tables or TABLES:
        print()
        for line in TABLES[name](runs):
            print("|", " | ".join(map(str, line)), "|", flush=True)


if __name__ == "__main__":
    main()
