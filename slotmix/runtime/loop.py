"""The one training loop. It owns devices, checkpoints, resuming, signals, metrics and progress."""

import contextlib
import dataclasses
import functools
import itertools
import signal
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import jax
import numpy as np
import tqdm

from slotmix import hosts
from slotmix.errors import InputError, note
from slotmix.run import Run
from slotmix.runtime import devices, trees

State = TypeVar("State")
Metrics = Mapping[str, Any]
Step = jax.tree_util.Partial  # A pure `step(state, batch) -> (state, metrics)`, made by `bind`.
_with_options = functools.cache(functools.partial)  # `jit` tells functions apart by identity.
# On a CPU, this order of operations saves 30% of the scratch memory of a step of BERT.
_LEAST_MEMORY = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


def bind(function: Callable[..., Any], *arrays: Any, **options: Any) -> Step:
    """Makes a step of `function(*arrays, state, batch, **options)`.

    Unlike a closure's, the arrays are not baked into the compiled program, and a step bound again
    to equal (hashable) options does not compile again.
    """
    return Step(_with_options(function, **options), *arrays)


def _apply(step: Step, state: State, batch: Any) -> tuple[State, Metrics]:
    return _jitted()(step, state, batch)


@functools.cache
def _jitted() -> Any:
    def train_step(step: Step, state: State, batch: Any) -> tuple[State, Metrics]:
        return devices.whole(step(state, devices.split(batch)))

    return jax.jit(train_step, donate_argnums=1, compiler_options=_known(_LEAST_MEMORY))


def _known(options: dict[str, str]) -> dict[str, str]:
    """XLA's options come and go, and it refuses one that it lacks."""
    try:
        jax.jit(lambda: None, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:
        return {}
    return options


def fit(
    step: Step,
    state: State,
    batches: Callable[[int], Iterable[Any]],
    *,
    steps: int,
    run: Run,
    stage: str,
    log_every: int = 50,
    review: Callable[[State, int], tuple[State, Metrics]] | None = None,
    review_every: int = 0,
) -> State:
    """Trains for `steps`, from the stage's checkpoint if it has one, and returns the last state.

    Args:
      step: its metrics are scalars and include `loss`.
      state: a pytree of arrays, and all that resuming needs. Fold keys from a step count in it.
      batches: given a step number, yields the batches from there on, as pytrees of NumPy arrays.
        The first axis is split among the devices. Each host makes the same, whole batches.
      steps: how many to take; fewer if the batches run out.
      run: for checkpoints, metrics and the time limit, which stops the loop and sets `cut_short`.
      stage: the name of the checkpoint and of the metrics.
      log_every: steps to a row of mean metrics. A row also has `step` and the total `seconds`.
      review: host work such as scoring a dev set. Takes the state and the step number; returns the
        state and metrics to log. A true metric named `stop` ends the stage. It runs on every host,
        and the first one's metrics count.
      review_every: steps between reviews. The last step is reviewed too.

    Raises:
      InputError: on a non-finite loss. The last checkpoint stays.
      KeyboardInterrupt: on Ctrl-C or SIGTERM, after saving.
    """
    state, at = _resumed(state, run, stage)
    if at.finished:
        return devices.replicate(state, local=True)
    step, state = devices.replicate(step), _own_copy(state)
    keeper = _Keeper(run, stage, state, at)
    pending: list[Metrics] = []
    bar = tqdm.tqdm(
        desc=stage, total=steps, initial=at.step, disable=None if run.progress else True
    )

    with bar, _caught_signals() as signals:
        began = time.monotonic() - at.seconds
        upcoming = itertools.islice(_checked(batches(at.step), stage), max(steps - at.step, 0))
        for batch, following in itertools.pairwise(itertools.chain(upcoming, [None])):
            batch = devices.shard(batch)
            # Hosts confer just before each step, so that none waits in it for one that has failed.
            pausing = hosts.anywhere(lambda: bool(signals) or run.out_of_time)
            state, metrics = _apply(step, state, batch)
            if pending:  # Stay one step ahead of the device, so that a signal is seen in time.
                jax.block_until_ready(pending[-1])
            pending.append(metrics)
            bar.update()
            count, last = at.step + len(pending), following is None
            reviewing = review is not None and (last or count % (review_every or steps) == 0)
            if not (count % log_every == 0 or last or reviewing or pausing):
                continue

            row = _mean(pending)
            pending = []
            if not np.isfinite(row["loss"]):
                raise keeper.diverged(count)
            if review is not None and reviewing:
                state, scores = review(devices.replicate(state, local=True), count)
                state, row = devices.replicate(state), row | hosts.once(dict(scores).copy)
            stop = bool(row.pop("stop", False))
            at = _Position(count, time.monotonic() - began, finished=last or stop)
            run.log(stage, {"step": at.step, "seconds": round(at.seconds, 3), **row})
            bar.set_postfix(loss=f"{row['loss']:.4g}", refresh=False)
            if hosts.index() == 0:
                keeper.offer(state, at, must_save=at.finished or pausing)
            if at.finished or pausing:
                run.cut_short |= not at.finished
                break
    if numbers := sum(hosts.gather(signals), []):
        raise KeyboardInterrupt(numbers[0])
    return devices.replicate(state, local=True)


def _checked(batches: Iterable[Any], stage: str) -> Iterator[Any]:
    """Passes batches on, after a look at whether the first suits the hosts and the devices."""
    batches, count = iter(batches), devices.mesh().size
    for batch in itertools.islice(batches, 1):
        leaves = jax.tree.leaves(batch)
        if hosts.count() > 1:
            digest = zlib.crc32(b"".join(np.asarray(leaf).tobytes() for leaf in leaves))
            remedy = "the hosts must be machines of one kind, with the same libraries"
            hosts.require_same({"the stage": stage, "the checksum of a batch": digest}, remedy)
        rows = max((len(leaf) for leaf in leaves if np.ndim(leaf)), default=count)
        if rows < count:
            _note_idle(rows, count)
        yield batch
    yield from batches


@functools.cache
def _note_idle(rows: int, count: int) -> None:
    note(f"a batch has work for only {rows} of the {count} devices; a larger one would use more")


@dataclasses.dataclass(frozen=True)
class _Position:
    step: int = 0
    seconds: float = 0.0
    finished: bool = False


def _resumed(state: State, run: Run, stage: str) -> tuple[State, _Position]:
    arrays, about = run.restore(stage) or (None, {"at": {}, "history": []})
    run.set_metrics(stage, about["history"])
    return trees.unflatten(arrays, like=state) if arrays else state, _Position(**about["at"])


def _own_copy(state: State) -> State:
    """The first host's state, which steps may overwrite. One leaf at a time takes least memory."""
    state = trees.unflatten(hosts.once(lambda: _arrays(state)), like=state)
    return jax.tree.map(lambda leaf: devices.replicate(trees.to_host(leaf)), state)


def _arrays(state: Any) -> dict[str, np.ndarray]:
    """On a CPU these are no copies, so they must be let go before the next step."""
    leaves = trees.flatten(state).items()
    return {name: np.asarray(leaf, jax.dtypes.result_type(leaf)) for name, leaf in leaves}


class _Keeper:
    """Saves a checkpoint now and then, but never one that is spoilt."""

    def __init__(self, run: Run, stage: str, state: Any, at: _Position) -> None:
        self._run, self._stage, self._kept = run, stage, at.step
        self._meant = _spoilt(_arrays(state))  # Such as a best score that starts at -inf.
        self._next_save = time.monotonic() + run.checkpoint_seconds

    def offer(self, state: Any, at: _Position, must_save: bool) -> None:
        if must_save or time.monotonic() >= self._next_save:
            if _spoilt(arrays := _arrays(state)) - self._meant:
                raise self.diverged(at.step)
            self._run.save(self._stage, arrays, at=dataclasses.asdict(at))
            self._kept, self._next_save = at.step, time.monotonic() + self._run.checkpoint_seconds

    def diverged(self, step: int) -> InputError:
        saved = self._kept and self._run.folder
        kept = f"; the state at step {self._kept} is kept" if saved else ""
        return InputError(
            f"{self._stage}: the loss stopped being finite by step {step}{kept}. Lower the "
            "learning rate, in a new --workdir"
        )


def _spoilt(arrays: Mapping[str, np.ndarray]) -> set[str]:
    """The names of those that are not finite, or so large that their squares would not be."""
    return {name for name, array in arrays.items() if not (abs(array) < np.float32(1e19)).all()}


def _mean(rows: list[Metrics]) -> dict[str, Any]:
    rows = jax.device_get(rows)
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Notes Ctrl-C and SIGTERM instead of dying of them. A second one acts as usual."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    on_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in numbers if on_main}
    # A background job ignores the Ctrl-C meant for its shell. None is a handler written in C.
    usual = {n: handler for n, handler in handlers.items() if handler not in (signal.SIG_IGN, None)}

    def note(number: int, _frame: object) -> None:
        caught.append(number)
        signal.signal(number, usual[signal.Signals(number)])

    for number in usual:
        signal.signal(number, note)
    try:
        yield caught
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
