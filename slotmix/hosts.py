"""Several processes that run one job: how they join, agree, share out work and fail together.

Every host runs the same code on the same inputs. What may differ among them, such as a clock, a
signal, a disk or a cache, reaches that code only through `gather`, which all call in the same
order. Until they join, each function here is a plain call, and JAX is not imported.
"""

import contextlib
import contextvars
import inspect
import json
import os
import signal
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from slotmix.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")

SCHEDULERS = ("slurm", "ompi", "gcetpu", "gketpu")  # As JAX names them.
_SHORT, _LONG = 1 << 10, 1 << 20  # Words in a message. With two sizes, little has to compile.
_alone = contextvars.ContextVar("alone", default=False)


class _Shared(InputError):
    """An error not to send to the other hosts: they have it, or are out of reach."""


def join(coordinator: str, hosts: int | None = None, host: int | None = None) -> None:
    """Waits for the other hosts. Call it in the main thread, before any other use of JAX.

    Args:
      coordinator: `address:port` of host 0, or one of `SCHEDULERS`, which then knows the rest.
      hosts: how many processes there are.
      host: which of them this is, from 0.
    """
    import jax

    on_sigterm = signal.getsignal(signal.SIGTERM)
    # How long a host that has crashed holds up the rest. JAX 0.7 has no such setting.
    known = inspect.signature(jax.distributed.initialize).parameters
    patience: Any = {"shutdown_timeout_seconds": 30} if "shutdown_timeout_seconds" in known else {}
    detect, on_loopback = coordinator in SCHEDULERS, coordinator.startswith(("127.", "localhost:"))
    try:
        jax.distributed.initialize(
            None if detect else coordinator,
            hosts,
            host,
            cluster_detection_method=coordinator if detect else "deactivate",
            coordinator_bind_address=coordinator if on_loopback else None,
            **patience,
        )
    except (ValueError, RuntimeError) as error:
        raise InputError(f"--coordinator={coordinator}: cannot join the job: {error}") from error
    signal.signal(signal.SIGTERM, on_sigterm)  # JAX has taken it, for a service that is not used.
    # A CPU's first collective waits only 30 s for the others, so it is done now. It also prints a
    # greeting from C++, which would spoil the one line of JSON that is a command's output.
    output = os.dup(1)
    try:
        os.dup2(2, 1)
        gather(None)
    finally:
        os.dup2(output, 1)
        os.close(output)


def count() -> int:
    """How many hosts work together: 1 unless they have joined, and in a function passed in here."""
    return sys.modules["jax"].process_count() if _joined() and not _alone.get() else 1


def index() -> int:
    """Which host this is. Host 0 keeps the workdir, and is the only one that prints."""
    return sys.modules["jax"].process_index() if _joined() else 0


def gather(value: Value) -> list[Value]:
    """Every host's value: None, a number, text, bytes, an array, or lists and dicts of those."""
    return [value] if count() == 1 else _exchange({} if value is None else {"value": value})


def anywhere(condition: Callable[[], bool]) -> bool:
    """Whether something holds on any host."""
    holds = _call_alone(condition)
    return any(gather(holds or None))  # None takes no message.


def once(function: Callable[[], Value]) -> Value:
    """Calls a function on the first host alone, and gives its value to all."""
    if count() == 1:
        return function()
    value: Any = _call_alone(function) if index() == 0 else None
    return gather(value)[0]


def spread(
    function: Callable[[list[Item]], Sequence[Value]],
    items: Sequence[Item],
    name: Callable[[Item], Any] = lambda item: item,
) -> list[Value]:
    """`function(items)`, which has a value for each, with every host doing a share of the items.

    An item, whose `name` must be JSON, always goes to the same host, whose cache may thus know it.
    """
    if (hosts := count()) == 1:
        return list(function(list(items)))
    owners = [zlib.crc32(json.dumps(name(item)).encode()) % hosts for item in items]
    own = [item for item, owner in zip(items, owners) if owner == index()]
    shares = [iter(share) for share in gather(list(_call_alone(function, own)) if own else [])]
    return [next(shares[owner]) for owner in owners]


def require_same(values: Mapping[str, Any], remedy: str) -> None:
    """Refuses to go on with hosts that differ in any of these JSON values."""
    first, *others = gather({name: json.dumps(value) for name, value in values.items()})
    for host, other in enumerate(others, 1):
        for name in first | other:
            if (theirs := other.get(name)) != first.get(name):
                raise _Shared(
                    f"{name} is {first.get(name)} on host 0 but {theirs} on host {host}; {remedy}"
                )


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Ends on all hosts at once. A mistake that one of them meets is raised on them all."""
    try:
        yield
    except (InputError, OSError) as error:
        if count() > 1 and not isinstance(error, _Shared):
            _exchange({"error": str(error)})  # The others hear of it at their next `gather`.
        raise
    gather(None)


def _joined() -> bool:
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()


def _call_alone(function: Callable[..., Value], *arguments: Any) -> Value:
    context = contextvars.copy_context()
    context.run(_alone.set, True)
    return context.run(function, *arguments)


def _exchange(message: dict[str, Any]) -> list[Any]:
    from flax import serialization  # Unlike pickle, it runs nothing that comes over the network.

    # Otherwise than in place, it would sort each dict.
    sent = serialization.msgpack_serialize(message, in_place=True) if message else b""
    messages: list[Any] = [serialization.msgpack_restore(m) if m else {} for m in _all_gather(sent)]
    for host, received in enumerate(messages):
        if "error" in received:
            raise _Shared(f"host {host}: {received['error']}")
    return [received.get("value") for received in messages]


def _all_gather(data: bytes) -> list[bytes]:
    """Each host puts its bytes at their place among zeros, and the sum has those of all."""
    own = np.zeros((count(), 1), np.int64)
    own[index()] = len(data)
    ends = _sum(own.view(np.uint32)).view(np.int64).cumsum()
    starts, size = np.append(0, ends[:-1]), _SHORT if ends[-1] <= 4 * _SHORT else _LONG
    parts = np.zeros((-(-ends[-1] // (4 * size)), size), np.uint32)
    flat = parts.reshape(-1).view(np.uint8)
    flat[starts[index()] : ends[index()]] = np.frombuffer(data, np.uint8)
    for part in parts:
        part[:] = _sum(part)
    return [flat[start:end].tobytes() for start, end in zip(starts, ends)]


def _sum(values: np.ndarray) -> np.ndarray:
    from slotmix.runtime import devices

    try:
        return devices.sum_over_hosts(values)
    except (RuntimeError, ValueError) as error:
        raise _Shared(f"lost the other hosts ({error}); start the job again to go on") from error
