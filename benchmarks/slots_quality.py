"""Reruns the tables of docs/slots_results.md. Finished runs are kept in --results, so it resumes.

    python benchmarks/slots_quality.py --data=$SLOTMIX_DATA --results=runs/slots_quality.jsonl

Gold tags are read only to score, and by the rows named "seeds" to choose their three values.
The row for Traditional characters needs `pip install opencc`.
"""

import collections
import concurrent.futures
import itertools
import json
import multiprocessing
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags

import slot_induction
from slot_induction import ranking, text
from slot_induction.features import spectral
from slot_induction.settings import REWARDS, SELECTORS, SlotSettings
from slot_induction.values import units
from slotmix import formats, spans
from slotmix.sentence import Sentence
from slotmix.spans import Span
from slotmix_launch.flags import flagfiles, parsing

CORPORA = ("atis", "snips", "mit_restaurant", "mit_movie", "cais_zh")
METRICS = ("named_f1", "as_is_f1", "ranking_ap")

DATA = flags.DEFINE_string("data", None, "The folder that holds slots/.", required=True)
RESULTS = flags.DEFINE_string("results", None, "A JSON Lines file of runs.", required=True)
TABLES = flags.DEFINE_list("tables", ["headline", "conditions", "methods"], "Which to make.")
ONLY = flags.DEFINE_string("rows", "", "A regular expression for the names of the rows to make.")
SEEDS = flags.DEFINE_integer("seeds", 3, "Runs of each row on each corpus.")
JOBS = flags.DEFINE_integer("jobs", 1, "Runs at a time.")

Corpus = list[Sentence]


def thousand(corpus: Corpus) -> Corpus:
    return [corpus[i] for i in np.random.default_rng(0).permutation(len(corpus))[:1000]]


def mirrored(corpus: Corpus) -> Corpus:
    """Each sentence backwards, as a stand-in for a language whose verbs come last."""
    return [
        Sentence.from_tokens(s.tokens[::-1]).with_spans(
            sorted(Span(len(s) - end, len(s) - start, label) for start, end, label in s.spans or ())
        )
        for s in corpus
    ]


def traditional(corpus: Corpus) -> Corpus:
    import opencc

    convert, converted = opencc.OpenCC("s2tw").convert, []
    for sentence in corpus:  # Whole, since a character's Traditional form depends on its word.
        text = convert(sentence.text)
        assert len(text) == len(sentence.text)
        converted.append(Sentence(text, sentence.offsets, sentence.spans))
    return converted


def commonest_values(corpus: Corpus) -> dict[str, list[str]]:
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for sentence in corpus:
        for span in sentence.spans or ():
            counts[span.label][sentence.value(span)] += 1
    return {slot: [value for value, _ in values.most_common(3)] for slot, values in counts.items()}


def baseline(corpus: Corpus, seed: int, clusters: int = 64) -> tuple[Corpus, list[str]]:
    """k-means on the PPMI vectors of all words and collocations, with no search for values.

    Returns the tagged text, and the clusters in order of frequency and coherence.
    """
    words = [sentence.words for sentence in corpus]
    ids = text.Vocabulary.of(words).encode(words)
    tiles = units.join_collocations(ids, alone=ids == text.EDGE)
    kinds = units.unit_ids(ids, tiles)
    kinds = text.number(np.where(text.group_size(kinds) > 1, kinds, kinds.max() + 1))
    at, size = np.flatnonzero(kinds), kinds.max() + 1
    around = text.neighbours(kinds, (-2, -1, 1, 2), at) + size * np.arange(4)
    counts = text.tally(kinds[at, None], around, (size, 4 * size))
    vectors = spectral.unit(spectral.ppmi_vectors(counts, 50)[0])
    weights = np.sqrt(np.bincount(kinds[at]))
    of_kind = spectral.kmeans(vectors, clusters, np.random.default_rng(seed), weights)
    chosen = text.number(of_kind[kinds[at]])
    members = text.tally(chosen, kinds[at], (chosen.max() + 1, size))
    scores = ranking.frequency_coherence(ranking.Found(None, vectors, members, None))
    labels = iter(np.repeat(chosen, tiles.lengths[at]).tolist())
    tags = ([f"I-{label}" for label in itertools.islice(labels, len(s))] for s in corpus)
    tagged = [s.with_spans(spans.from_tags(own)) for s, own in zip(corpus, tags)]
    return tagged, list(map(str, np.argsort(-scores)))


class Row(NamedTuple):
    flags: str = ""
    flagfile: str = "slots_offline"
    change: Callable[[Corpus], Corpus] = list
    seeded: bool = False
    corpora: Sequence[str] = CORPORA

    @property
    def name(self) -> str:
        if not self.flagfile:
            return "Baseline"
        notes = [self.change.__name__] * (self.change is not list) + ["seeds"] * self.seeded
        return ", ".join([f"`{self.flagfile} {self.flags}".strip() + "`", *notes])


BASELINE = Row(flagfile="")
ROWS = {
    "headline": [BASELINE]
    + [
        Row(extra, flagfile)
        for flagfile in ("slots", "slots_offline")
        for extra in ("", "--steps=0 --min_quality=0", "--rounds=0 --clusters=16 --min_quality=0")
    ],
    "conditions": [
        *(Row(flagfile=flagfile, change=thousand) for flagfile in ("slots", "slots_offline")),
        Row(flagfile="slots", seeded=True),
        Row(flagfile="slots", change=traditional, corpora=["cais_zh"]),
        Row(change=traditional, corpora=["cais_zh"]),
    ],
    "methods": [
        Row(),
        *(Row(f"--rounds=0 --clusters={count} --min_quality=0") for count in (12, 16, 24, 64)),
        *(Row(f"--rewards={reward}") for reward in REWARDS),
        *(
            Row(f"{rewards}--update={update}")
            for rewards in ("", "--rewards=glove ")
            for update in ("naive", "negative_sampling")
        ),
        *(Row(f"--selector={selector}") for selector in SELECTORS[1:]),
        Row("--word_vectors=glove"),
        *(Row(f"--ranker={r} --min_quality=0") for r in ("frequency_coherence", "random_walk")),
        Row("--min_quality=0"),
        Row(change=mirrored),
    ],
}


def measure(data: str, row: Row, corpus: str, seed: int) -> dict[str, Any]:
    """Induces from a training split. Only the plain flagfiles also tag the test split."""
    gold = row.change(formats.read_sentences(Path(data, "slots", corpus, "train.conll")))
    about = {"row": row.name, "corpus": corpus, "seed": seed}
    if row == BASELINE:
        return about | slot_induction.evaluate(gold, *baseline(gold, seed))
    argv = flagfiles.expand([f"--flagfile={row.flagfile}", *row.flags.split(), f"--seed={seed}"])
    (settings,) = parsing.parse(list(argv), [SlotSettings], "train")
    result = slot_induction.induce(
        [sentence.with_spans(None) for sentence in gold],
        settings,
        seeds=commonest_values(gold) if row.seeded else None,
    )
    scores = slot_induction.evaluate(gold, result.tagged, [slot.name for slot in result.slots])
    if row == Row(flagfile=row.flagfile):
        test = formats.read_sentences(Path(data, "slots", corpus, "test.conll"))
        scores["test_named_f1"] = slot_induction.evaluate(test, result.predict(test))["named_f1"]
    return {**about, "slots": len(result.slots), **scores}


def table(rows: Sequence[Row], done: dict[tuple[str, str, int], dict[str, Any]]) -> str:
    """Markdown: named_f1 by corpus, the means, and the range of mean named_f1 over the seeds."""
    lines = [["", *CORPORA, *METRICS, "range"], ["---"] * (len(CORPORA) + len(METRICS) + 2)]
    for row in rows:
        runs = [[done[row.name, c, seed] for seed in range(SEEDS.value)] for c in row.corpora]
        for first in (name for name in ("named_f1", "test_named_f1") if name in runs[0][0]):
            scores = np.array(
                [[[r[m] for m in (first, *METRICS[1:])] for r in own] for own in runs]
            )
            by_corpus = dict(zip(row.corpora, scores[..., 0].mean(1)))
            means = (
                scores.mean((0, 1)) if first == "named_f1" else [scores[..., 0].mean(), None, None]
            )
            figures = [*map(by_corpus.get, CORPORA), *means, np.ptp(scores[..., 0].mean(0))]
            name = row.name if first == "named_f1" else "`predict` on the test split"
            lines.append([name, *("" if figure is None else f"{figure:.1f}" for figure in figures)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(_: Sequence[str]) -> None:
    path = Path(RESULTS.value)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    runs = map(json.loads, path.read_text().splitlines())
    done = {(run["row"], run["corpus"], run["seed"]): run for run in runs}
    tables = {n: [r for r in ROWS[n] if re.search(ONLY.value, r.name)] for n in TABLES.value}
    wanted = {
        (row.name, corpus, seed): (row, corpus, seed)
        for row in itertools.chain(*tables.values())
        for seed in range(SEEDS.value)
        for corpus in row.corpora
    }
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(JOBS.value, context) as pool:
        jobs = {pool.submit(measure, DATA.value, *wanted[k]): k for k in wanted if k not in done}
        for job in concurrent.futures.as_completed(jobs):
            done[jobs[job]] = job.result()
            with path.open("a") as file:
                print(json.dumps(job.result()), file=file)
    for name, rows in tables.items():
        print(f"\n{name}\n\n{table(rows, done)}")


if __name__ == "__main__":
    app.run(main)
