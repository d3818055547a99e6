"""Times slotmix beside its peers, and prints the tables of docs/speed.md, which gives the method.

    python benchmarks/speed --data=$SLOTMIX_DATA --stanford=GloVe/build --translator=runs/multi30k

The same command goes on where it stopped, and at a new commit measures slotmix again.
"""

import argparse
import contextlib
import itertools
import math
import re
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import commands
import tables
from harness import PEERS, Bench, Case, Failed, cores
from limits import LIMITS
from races import races
from results import Results

MATMUL = Case("matmul", lambda bench: bench.call("checks.matmul"), is_peer=True)


def jobs() -> dict[str, list[Case]]:
    """The cases of each job, the most important first."""
    found = {
        name: list(dict.fromkeys(case for race in rows for case in (race.theirs, race.ours)))
        for name, rows in races().items()
    }
    found |= {name: [limit.case for limit in limits] for name, limits in LIMITS.items()}
    return found | {f"{way}s": commands.cases(way) for way in ("command", "call")}


def measure(cases: Iterable[Case], bench: Bench, results: Results, minutes: float) -> int:
    """Runs the cases until the time is up, and returns how many failed."""
    failures, deadline = 0, time.monotonic() + 60 * minutes
    for case in itertools.takewhile(lambda _: time.monotonic() < deadline, cases):
        with tempfile.TemporaryDirectory(dir=bench.folder) as scratch, contextlib.chdir(scratch):
            try:
                figures = case.measure(bench)
            except Failed as error:
                print(f"FAILED {case.name}: {error}", file=sys.stderr)
                failures += 1
                continue
        results.add(case, figures)
        print(f"{time.strftime('%X')} {case.name}: {figures['seconds']:.1f} s", file=sys.stderr)
    return failures


def report(bench: Bench, results: Results) -> str:
    rate = results.medians(MATMUL).get("rate", math.nan)
    sections = {
        "Beside the peers": tables.of_races(sum(races().values(), []), results, rate),
        "Start-up and the largest inputs": tables.of_limits(sum(LIMITS.values(), []), results),
        "Commands": tables.of_commands("command", results, bench),
        "Python calls": tables.of_commands("call", results, bench),
    }
    about = f"{cores()} cores, whose matmul rate is {rate / 1e9:.0f} GFLOP/s"
    about += f", at {', '.join(results.commits)}" * bool(results.commits)
    about += f", with inputs {bench.scale} of their full size" * (bench.scale != 1)
    parts = [f"### {title}\n\n{tables.markdown(rows)}" for title, rows in sections.items()]
    return "\n\n".join([f"{about}.", *parts])


def parse() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).expanduser().absolute()  # Resolving a link would leave its environment.

    parser = argparse.ArgumentParser("python benchmarks/speed", description=__doc__.split("\n")[0])
    add = parser.add_argument
    add("--data", type=path, required=True, help="The folder of the public corpora.")
    add("--folder", type=path, default="runs/speed", help="For results, inputs and environments.")
    add("--stanford", type=path, help="The folder that holds Stanford GloVe's four programs.")
    add("--translator", type=path, help="A workdir of translate.flags on Multi30k's tok/ files.")
    for peer in PEERS:
        add(f"--{peer}", type=path, metavar="PYTHON", help="By default an environment is made.")
    add("--jobs", nargs="+", choices=jobs(), default=list(jobs()), help="Run in the order given.")
    add("--cases", type=re.compile, default="", help="Only cases whose names match this pattern.")
    add("--repeats", type=int, default=3, help="Runs of each case. 0 only prints the tables.")
    add("--scale", type=float, default=1.0, help="Multiplies the size of every input.")
    add("--max_minutes", type=float, default=math.inf, help="No case starts after this long.")
    return parser.parse_args()


def main() -> bool:
    given = parse()
    pythons = {peer: python for peer in PEERS if (python := getattr(given, peer))}
    bench = Bench(given.data, given.folder, given.scale, pythons, given.stanford, given.translator)
    results, known = Results(given.folder / "results.jsonl", given.scale), jobs()
    chosen = [case for job in given.jobs for case in known[job] if given.cases.search(case.name)]
    # Every case runs once before any runs again, so that a slow spell spoils no median.
    rounds = itertools.product(range(given.repeats), [MATMUL, *chosen])
    due = (case for number, case in rounds if results.count(case) <= number)
    failures = measure(due, bench, results, given.max_minutes)
    print(report(bench, results))
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
