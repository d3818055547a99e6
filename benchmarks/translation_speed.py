"""Times training, and `predict` and `augment` as whole processes. Prints a JSON line for each.

    taskset -c 0,1 python benchmarks/translation_speed.py --data=$SLOTMIX_DATA --model=WORKDIR

--model is a translate.flags run on Multi30k's tok/ files; without it `predict` is not timed.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mixseq import translation
from slotmix import formats
from slotmix.run import Run

LAUNCH = Path(__file__).parent.parent / "launch"


def timed(name, **flags):
    argv = [sys.executable, LAUNCH / f"{name}.py", *(f"--{k}={v}" for k, v in flags.items())]
    start = time.perf_counter()
    _, status, used = os.wait4(subprocess.Popen(argv, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{name} failed")
    return {
        "seconds": round(time.perf_counter() - start, 2),
        "cpu_seconds": round(used.ru_utime + used.ru_stime, 2),
        "peak_gb": round(used.ru_maxrss / 1e6, 2),  # Linux counts it in kilobytes.
    }


class Clocked(Run):
    def log(self, stage, row):
        super().log(stage, {**row, "cpu_seconds": time.process_time()})


def train(options, tok, scratch):
    """Forty updates of translate.flags, in this process. The rate leaves out compiling."""
    pairs = list(formats.read_pairs(tok / "train.en", tok / "train.de"))
    settings = translation.Training(max_tokens=160_000, reviews=1)
    result = translation.train(pairs, pairs[:64], settings=settings, run=Clocked(scratch))
    first, last = result.history[2], result.history[-2]
    share = (last["step"] - first["step"]) / result.summary["steps"]
    tokens = share * result.summary["target_tokens"]
    yield {
        "tokens_per_second": round(tokens / (last["seconds"] - first["seconds"])),
        "tokens_per_cpu_second": round(tokens / (last["cpu_seconds"] - first["cpu_seconds"])),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 2),
    }


def predict(options, tok, scratch):
    if not options.model:
        return
    test, one = tok / "test_2016_flickr.en", scratch / "one.en"
    one.write_text("a dog runs on the beach .\n")
    for case, path in [("1,000 sentences, cold", test), ("1,000 sentences", test), ("one", one)]:
        yield {
            "case": case,
            **timed("predict", model=options.model, input=path, output=scratch / "out"),
        }


def augment(options, tok, scratch):
    """Multi30k 35 times over, to 1,015,000 joined lines."""
    for side in ("en", "de"):
        (scratch / side).write_bytes((tok / f"train.{side}").read_bytes() * 35)
    files = {"input": scratch / "en", "input_target": scratch / "de", "output": scratch / "out.tsv"}
    yield timed("augment", task="translate", originals=0, **files)


def main():
    jobs = {job.__name__: job for job in (augment, predict, train)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=list(jobs))
    options = parser.parse_args()
    for name in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SLOTMIX_CACHE"] = f"{scratch}/cache"
            for row in jobs[name](
                options, options.data / "translation/multi30k/tok", Path(scratch)
            ):
                print(json.dumps({"job": name, **row}), flush=True)


if __name__ == "__main__":
    main()
