"""Trains the runs behind docs/tagging_results.md, and prints its tables.

    python benchmarks/tagging_quality.py --data=$SLOTMIX_DATA --results=runs/tagging.jsonl

A finished run is a line of the results file and is not repeated. Name some tables to run only
those; with --print_only nothing is trained.
"""

import argparse
import dataclasses
import functools
import json
import statistics
import time
from pathlib import Path

import numpy as np

from mixseq import tagging
from mixseq.tagging import pairing, training
from slotmix import formats, span_scores
from slotmix_launch.flags import flagfiles, parsing

SEEDS = (0, 1, 2)
# Pool, dev and test. Settings were chosen on dev, which for CoNLL is every third sentence of it.
CORPORA = {
    "CoNLL": ("tagging/conll2003", "train.txt", "valid.txt", "test.txt"),
    "WNUT": (
        "tagging/wnut17",
        "wnut17train.conll",
        "emerging.dev.conll",
        "emerging.test.annotated",
    ),
    "CAIS": ("slots/cais_zh", "train.conll", None, "test.conll"),
}
FAST = "--flagfile=active_fast"
# With "sampled", the first batch is a random sample, the same for every row.
AT_200, AT_700 = "sampled --rounds=0", "sampled --rounds=0 --initial=700"
AS_TEXT = "--mixup=subsequence --mix_space=words --mix_rate=0.2"
POLICIES = ("random", "least_confidence", "diverse", "nte", "mnlp", "committee")

# A table has corpora, the flags that its rows share, and each row's own.
TABLES = {
    "mixups": (
        ("CoNLL", "WNUT"),
        f"{FAST} {AT_200}",
        [
            "--mixup=none",
            "--mixup=span",
            "copies",
            "--mixup=mention",
            "--mixup=whole",
            "--mixup=label_constrained",
            "--mixup=subsequence",
            AS_TEXT,
            f"{AS_TEXT} --discriminator=openai-community/gpt2",
        ],
    ),
    "policies": (
        ("CoNLL", "WNUT"),
        f"{FAST} sampled --rounds=1 --size=200",
        [f"--policy={policy}" for policy in POLICIES],
    ),
    "fast": (("CoNLL",), FAST, [AT_700, "--policy=least_confidence"]),
    "recommended": (("CoNLL",), "--flagfile=active", ["--rounds=5"]),
    "multilingual": (("CAIS",), "--flagfile=active_multilingual", ["--rounds=5"]),
}


def copies(tags, lengths, settings):
    """A control: the hosts of span mixup, shown as often, but with nothing mixed in."""
    spans = pairing.span(tags, lengths, settings)
    return spans._replace(length=0 * spans.length)


@functools.cache
def read(data, corpus):
    folder, *files = CORPORA[corpus]
    pool, dev, test = (file and formats.read_sentences(data / folder / file) for file in files)
    return pool, {"dev": dev[::3] if corpus == "CoNLL" else dev, "test": test}


def from_sample(pool, settings):
    """The tagger and the labels of a random first batch, and at most one more by the policy."""
    gold = {tuple(sentence.words): sentence for sentence in reversed(pool)}
    distinct = list(gold.values())
    pool = [distinct[i] for i in np.random.default_rng(settings.seed).permutation(len(distinct))]
    settings, labelled = settings.for_text(pool), pool[: settings.initial]
    if settings.rounds:
        batch = tagging.query(pool[settings.initial :][: settings.max_scored], labelled, settings)
        labelled += [gold[tuple(sentence.words)] for sentence in batch.batch]
    return training.fit(labelled, settings, pool).tagger, labelled


def simulated(pool, settings):
    result = tagging.simulate(pool, settings)
    return result.tagger, result.labelled


def measure(data, corpus, flags, seed):
    argv = [flag for flag in flags.split() if flag[0] == "-"]
    argv += ["--perplexity_model=", f"--seed={seed}"]
    (settings,) = parsing.parse(list(flagfiles.expand(argv)), [tagging.ActiveSettings], "benchmark")
    pool, splits = read(data, corpus)
    began = time.process_time()
    settings = settings.replace(mixup=copies) if "copies" in flags else settings
    tagger, labelled = (from_sample if "sampled" in flags else simulated)(pool, settings)
    seconds = round(time.process_time() - began, 1)
    row = {"cpu_seconds": seconds, "words": sum(map(len, labelled))}
    tagger = dataclasses.replace(tagger, settings=settings.for_text(pool))  # So that it caches.
    for name, split in splits.items():
        if split:
            row[name] = span_scores.score(split, tagger.predict(split))["f1"]
    return row


def cells(rows):
    """Test F1 with its standard deviation over the seeds, dev F1, and the words labelled."""
    if len(rows) < len(SEEDS):
        return ["not run", "", ""]
    test, dev, words = ([row.get(name) for row in rows] for name in ("test", "dev", "words"))
    return [
        f"{statistics.mean(test):.1f} ± {statistics.stdev(test):.1f}",
        "" if None in dev else f"{statistics.mean(dev):.1f}",
        f"{statistics.mean(words):,.0f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(TABLES))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--print_only", action="store_true")
    options = parser.parse_args()
    options.results.parent.mkdir(parents=True, exist_ok=True)
    options.results.touch()
    done = {
        tuple(row["run"]): row for row in map(json.loads, options.results.read_text().splitlines())
    }

    for name in options.tables or TABLES:
        corpora, shared, variants = TABLES[name]
        print(f"\n| {shared} |", *(f"{corpus} test | dev | words |" for corpus in corpora))
        print("|---" * (1 + 3 * len(corpora)) + "|")
        for variant in variants:
            line = [f"`{variant}`"]
            for corpus in corpora:
                runs = [(corpus, f"{shared} {variant}", seed) for seed in SEEDS]
                for run in runs:
                    if run not in done and not options.print_only:
                        done[run] = {"run": run, **measure(options.data, *run)}
                        with options.results.open("a") as file:
                            file.write(json.dumps(done[run]) + "\n")
                line += cells([done[run] for run in runs if run in done])
            print("|", " | ".join(line), "|", flush=True)


if __name__ == "__main__":
    main()
