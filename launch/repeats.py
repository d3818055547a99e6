"""`train --repeats`: a run for each seed, in folders of one workdir, and their mean and spread."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from slotmix import comparison, hosts, storage
from slotmix.reports import report
from slotmix.runtime import remote
from slotmix_launch import jobs


@dataclasses.dataclass(frozen=True)
class Repeated(report.Reported):
    summary: dict[str, Any]

    def html(self) -> str:
        return report.render("slotmix.reports", "repeats.html", summary=self.summary)

    def save(self, folder: storage.PathLike) -> None:
        self.write_report(folder, self.summary)


def train(task: str, handler: Callable[..., Any], job: jobs.Job, *groups: Any) -> Mapping[str, Any]:
    """Calls a task's `train` for --seed and those after it. Only finished runs count."""
    if job.repeats == 1:
        return handler(job, *groups)
    first = next(group.seed for group in groups if hasattr(group, "seed"))
    flags = repr(jobs.identify(task, job, groups)[0])
    rows: list[dict[str, Any]] = []
    with jobs.open_run(task, job.replace(tensorboard=False), *groups) as run:
        trained = False  # Every attempt gets somewhere, however little time it has.
        for seed in range(first, first + job.repeats):
            name = f"seed_{seed}"
            workdir, saved = f"{job.workdir.rstrip('/')}/{name}", run.restore(name)
            is_there = hosts.once(functools.partial(remote.exists, f"{workdir}/result.json"))
            if saved and saved[1]["flags"] == flags and is_there:
                rows.append(saved[1]["row"])
                continue
            if trained and run.out_of_time:
                break
            own = job.replace(workdir=workdir, repeats=1, max_minutes=run.minutes_left)
            seeded = (g.replace(seed=seed) if hasattr(g, "seed") else g for g in groups)
            printed, trained = handler(own, *seeded), True
            if not printed["finished"]:
                break
            rows.append({**printed, "report": f"{name}/report.html", "workdir": name})
            run.save(name, {}, flags=flags, row=rows[-1])
        run.set_metrics("repeats", rows)
        result = {**comparison.summary(rows), "task": task, "finished": len(rows) == job.repeats}
        run.keep(Repeated(result))
    return {**jobs.summary(job, result), "std": result["std"], "runs": rows}
