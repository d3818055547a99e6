"""Reruns the tables of docs/slots_results.md. Finished runs are kept in --results, so it resumes.

    python benchmarks/slots_quality.py --data=$SLOTMIX_DATA --results=runs/slots.jsonl

Gold spans are read only to score, and by the row with seeds to choose its three values a slot.
"""

import collections
import concurrent.futures
import itertools
import json
import multiprocessing
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags

import slot_induction
from slotmix import conversations, formats
from slotmix.sentence import Sentence
from slotmix_launch.flags import flagfiles, parsing

# The last of each group was kept aside until the design was fixed.
GROUPS = {
    "dialogues": ("kvret", "sim_m", "multiwoz", "frames"),
    "requests": ("restaurants8k", "assistant_es", "hotels"),
    "queries": ("atis", "mit_restaurant", "cais_zh", "mit_movie"),
}
METRICS = ("named_f1", "as_is_f1", "ranking_ap")

DATA = flags.DEFINE_string("data", None, "The folder that holds slots/ and turns/.", required=True)
RESULTS = flags.DEFINE_string("results", None, "A JSON Lines file of runs.", required=True)
TABLES = flags.DEFINE_list("tables", ["headline", "ablations"], "Which to make.")
SEEDS = flags.DEFINE_integer("seeds", 3, "Runs of each row on each corpus.")
JOBS = flags.DEFINE_integer("jobs", 1, "Runs at a time.")


class Row(NamedTuple):
    flags: str = ""
    flagfile: str = "slots"
    utterances: int | None = None
    seeded: bool = False

    @property
    def name(self) -> str:
        notes = [f"{self.utterances} utterances"] * bool(self.utterances) + ["seeds"] * self.seeded
        return ", ".join([f"`{self.flagfile} {self.flags}".strip() + "`", *notes])


ROWS = {
    "headline": [Row(), Row("--rounds=0"), Row(flagfile="slots_offline")],
    "ablations": [
        Row(),
        Row(utterances=200),
        Row(seeded=True),
        Row(flagfile="paper_slots"),
        *map(Row, ["--prior_weight=1000", "--steps=0", "--norestructure", "--min_quality=0"]),
        *map(Row, ["--rewards=evidence", "--rewards=nearness,glove"]),
    ],
}


def read(data: str, corpus: str) -> list[Sentence]:
    path = Path(data, "turns", f"{corpus}.jsonl.gz")
    path = path if path.exists() else Path(data, "slots", corpus, "train.conll")
    return formats.read_sentences(path, formats.Reading(keep_conflicts=True))


def raw(sentence: Sentence) -> Sentence:
    """Without its spans. Reading those may have cut a word, so a turn is tokenised afresh."""
    if ".conll" in sentence.origin:
        return sentence.with_spans(None)
    return Sentence.from_text(sentence.text, meta=sentence.meta)


def first(gold: list[Sentence], count: int) -> list[Sentence]:
    """The dialogues' first `count` turns by the user, or else as many utterances at random."""
    if "speaker" not in gold[0].meta:
        return [gold[i] for i in np.random.default_rng(0).permutation(len(gold))[:count]]
    return gold[: np.searchsorted(np.cumsum(conversations.spoken_by(gold, "user")), count) + 1]


def commonest_values(gold: list[Sentence]) -> dict[str, list[str]]:
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for sentence in gold:
        for span in sentence.spans or ():
            counts[span.label][sentence.value(span)] += 1
    return {slot: [value for value, _ in values.most_common(3)] for slot, values in counts.items()}


def measure(data: str, row: Row, corpus: str, seed: int) -> dict[str, Any]:
    gold = first(read(data, corpus), row.utterances) if row.utterances else read(data, corpus)
    argv = flagfiles.expand([f"--flagfile={row.flagfile}", *row.flags.split(), f"--seed={seed}"])
    (settings,) = parsing.parse(list(argv), [slot_induction.SlotSettings], "train")
    seeds = commonest_values(gold) if row.seeded else None
    result = slot_induction.induce(map(raw, gold), settings, seeds=seeds)
    names = [slot.name for slot in result.slots]
    scores = slot_induction.evaluate(gold, result.tagged, names)
    return {"row": row.name, "corpus": corpus, "seed": seed, **scores, "slots": names}


def table(rows: Sequence[Row], done: dict[tuple[str, str, int], dict[str, Any]]) -> str:
    """Markdown: for each corpus and then each group, the three scores as means over the seeds."""
    lines = [["", *(row.name for row in rows)], ["---"] * (len(rows) + 1)]
    single = {corpus: [corpus] for corpus in itertools.chain(*GROUPS.values())}
    for name, corpora in (single | GROUPS).items():
        runs = list(itertools.product(corpora, range(SEEDS.value)))
        means = (
            [np.mean([done[row.name, *run][metric] for run in runs]) for metric in METRICS]
            for row in rows
        )
        lines.append([name, *(" / ".join(f"{mean:.1f}" for mean in own) for own in means)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(_: Sequence[str]) -> None:
    path = Path(RESULTS.value)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    runs = map(json.loads, path.read_text().splitlines())
    done = {(run["row"], run["corpus"], run["seed"]): run for run in runs}
    wanted = {
        (row.name, corpus, seed): (row, corpus, seed)
        for row in itertools.chain(*(ROWS[name] for name in TABLES.value))
        for seed in range(SEEDS.value)
        for corpus in itertools.chain(*GROUPS.values())
    }
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(JOBS.value, context) as pool:
        jobs = {pool.submit(measure, DATA.value, *wanted[k]): k for k in wanted if k not in done}
        for job in concurrent.futures.as_completed(jobs):
            done[jobs[job]] = job.result()
            with path.open("a") as file:
                print(json.dumps(job.result()), file=file)
    for name in TABLES.value:
        print(f"\n{name}\n\n{table(ROWS[name], done)}")


if __name__ == "__main__":
    app.run(main)
