"""A process with devices or fellow hosts of its own, which plays the scenes of test_scaling.py.

    python -m tests.slotmix.runtime.worker FOLDER SCENES

SCENES is JSON: by name, a function here and its arguments. FOLDER/outcome.json gets what they give.
"""

import contextlib
import functools
import gc
import io
import json
import os
import signal
import socket
import sys
from pathlib import Path

import jax
import numpy as np
from jaxlib import _jax

from mixseq.translation import attention
from slotmix import hosts
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import devices, loop
from slotmix_launch import cli, train
from slotmix_launch.flags import flagfiles

from . import test_loop as toy


def command(*argv):
    """What `train` prints, and how often it compiled a step."""
    before = compiled_steps()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        train.main(list(flagfiles.expand(argv)))
    return {"printed": printed.getvalue(), "compiled": compiled_steps() - before}


def compiled_steps():
    """Without starting JAX, which must not come before the hosts have joined."""
    return loop._jitted.cache_info().currsize and loop._jitted()._cache_size()


def work_of_a_device(rows):
    """The arithmetic that one device does in a step, as XLA counts it."""

    def update(weights, inputs):
        loss, gradient = jax.value_and_grad(lambda w: jax.numpy.tanh(inputs @ w).sum())(weights)
        return weights - gradient, {"loss": loss}

    step, state = devices.replicate((loop.bind(update), np.eye(64)))
    batch = devices.shard(np.ones((rows, 64), np.float32))
    return loop._jitted().lower(step, state, batch).compile().cost_analysis()["flops"]


def fit(name, on_host=1, event=None):
    """The toy job, in which something befalls one host at step 7."""

    def befall():
        if event == "sigterm":
            signal.raise_signal(signal.SIGTERM)
        elif event == "late":
            run._deadline = 0
        elif event == "mistake":
            raise InputError("a bad line")

    def review(state, step):
        return state, {"stop": event == "stop" and hosts.index() == on_host}

    batch = toy.doing(befall, at=7) if hosts.index() == on_host else toy.batch
    with Run.open(name, {}) as run:
        weights = toy.fit(run, batch, review=review, review_every=10)
    return {"weights": weights.tolist(), "step": run.history["toy"][-1]["step"]}


def fit_other_data():
    with hosts.together():
        toy.fit(Run(), lambda number: toy.batch(number + hosts.index()))


def spread():
    """Over 4 MB, so in several messages."""
    items, own = list(range(40)), []
    values = hosts.spread(
        lambda share: own.extend(share) or [np.full(n**3, n) for n in share], items
    )
    return {"own": own, "sums": [int(value.sum()) for value in values]}


def addresses():
    """Those that this process's sockets are bound to."""
    found = set()
    for number in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            held = socket.socket(fileno=number)
            name = held.getsockname() if held.family in (socket.AF_INET, socket.AF_INET6) else None
            held.detach()
            found |= {name[0].removeprefix("::ffff:")} if name else set()
    return sorted(found)


join = hosts.join


def terminate():
    signal.raise_signal(signal.SIGTERM)


def joined():
    return jax.distributed.is_initialized()


def main(folder, scenes):
    os.chdir(folder)
    # JAX has no setting for this, and would listen at whatever address the machine's name has.
    gloo = functools.partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    _jax.make_gloo_tcp_collectives = gloo
    attention.measure = lambda *_: None  # It is only for the report, and slow to compile.
    gc.disable()
    signal.signal(signal.SIGTERM, cli._interrupt)
    outcome = {}
    for name, (function, *arguments) in json.loads(scenes).items():
        try:
            outcome[name] = globals()[function](*arguments)
        except (InputError, KeyboardInterrupt) as error:
            outcome[name] = str(error) if isinstance(error, InputError) else f"signal {error}"
    Path("outcome.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(*sys.argv[1:])
