"""The runs of one system under several seeds: their mean, and whether it leads another's."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

_RESAMPLES = 1000


def summary(runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The mean of each number, its sample standard deviation under `std`, and the `runs`."""
    shared = {name for run in runs for name in run if all(name in other for other in runs)}
    columns = {name: [run[name] for run in runs] for run in runs for name in run if name in shared}
    numbers = {k: v for k, v in columns.items() if all(type(x) in (int, float) for x in v)}
    return {
        **{name: v[0] for name, v in columns.items() if v == v[:1] * len(v)},
        **{name: round(statistics.mean(v), 6) for name, v in numbers.items()},
        "std": {name: round(float(np.std(v, ddof=1)), 6) for name, v in numbers.items() if v[1:]},
        "runs": list(runs),
    }


def lead(
    ours: Sequence[Any], theirs: Sequence[Any], metric: Callable[[np.ndarray], float]
) -> dict[str, Any]:
    """How far the mean score of our runs leads theirs, with a 95% interval and two-sided p-value.

    A draw resamples the sentences, the same ones for every run (Koehn 2004). It then adds what the
    choice of seeds may have done: t s √(1/m + 1/n), where s is the pooled deviation of the m and n
    runs and t is Student's, with m + n - 2 degrees of freedom. Two single runs have no such term.

    Args:
      ours: for each run, counts `[sentences, k]`.
      theirs: likewise, for the same sentences.
      metric: the score of counts `[k]` that have been summed over sentences.
    """
    counts, rng = np.array([*ours, *theirs], float), np.random.default_rng(0)
    size, freedom = counts.shape[1], len(counts) - 2

    def scores(weights: np.ndarray) -> list[np.ndarray]:
        return np.split(np.array([metric(total) for total in weights @ counts]), [len(ours)])

    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(_RESAMPLES))
    leads = np.array([a.mean() - b.mean() for a, b in map(scores, draws)])
    a, b = scores(np.ones(size))
    if freedom:
        variance = (len(a) * a.var() + len(b) * b.var()) / freedom * (1 / len(a) + 1 / len(b))
        leads += np.sqrt(variance) * rng.standard_t(freedom, _RESAMPLES)
    against_the_lead = min(int((leads <= 0).sum()), int((leads >= 0).sum()))
    return {
        "difference": round(float(a.mean() - b.mean()), 2),
        "interval": np.percentile(leads, [2.5, 97.5]).round(2).tolist(),
        "p_value": round(min(1.0, 2 * (against_the_lead + 1) / (_RESAMPLES + 1)), 4),
    }
