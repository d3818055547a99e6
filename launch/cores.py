"""One JAX device for each CPU core, for models whose operations are too small to split well."""

import os
import sys

MOST_DEVICES = 8  # Each has a copy of the state, and updates it.


def use_as_devices() -> None:
    """Does nothing once JAX is imported, or if the user has chosen a number of CPU devices."""
    if "jax" in sys.modules or "device_count" in os.environ.get("XLA_FLAGS", ""):
        return
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    power_of_two = 2 ** (min(cores, MOST_DEVICES).bit_length() - 1)  # So that it divides a batch.
    os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(power_of_two))
