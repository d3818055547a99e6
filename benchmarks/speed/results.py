"""The measurements so far: a JSON line for each run of a case, with the commit that it ran."""

import json
import statistics
import subprocess
from pathlib import Path

from harness import HERE, Case, Figures, cores


class Results:
    """Holds the rows of one scale and number of cores. The file may have others."""

    def __init__(self, path: Path, scale: float) -> None:
        self._path, self._setting = path, {"scale": scale, "cores": cores()}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        rows = map(json.loads, path.read_text().splitlines())
        self._rows = [row for row in rows if self._setting.items() <= row.items()]
        git = ["git", "-C", HERE, "describe", "--always", "--dirty", "--exclude=*"]
        self._commit = subprocess.check_output(git, text=True).strip()

    def add(self, case: Case, figures: Figures) -> None:
        commit = None if case.is_peer else self._commit
        self._rows.append({"case": case.name, "commit": commit, **self._setting, **figures})
        with self._path.open("a") as file:
            print(json.dumps(self._rows[-1]), file=file)

    def count(self, case: Case) -> int:
        """How many runs there are of this commit, or of a peer at any time."""
        return sum(row["commit"] in (None, self._commit) for row in self._of(case))

    def medians(self, case: Case) -> Figures:
        """Of each figure, over the runs of the last commit measured. Empty if there are none."""
        rows = self._of(case)
        rows = [row for row in rows if row["commit"] == rows[-1]["commit"]]
        names = [name for row in rows[-1:] for name in row if name not in ("case", "commit")]
        medians = {name: statistics.median(r[name] for r in rows if name in r) for name in names}
        return medians and medians | {"runs": len(rows)}

    @property
    def commits(self) -> list[str]:
        """Those that `medians` come from."""
        last = {row["case"]: row["commit"] for row in self._rows}
        return list(filter(None, dict.fromkeys(last.values())))

    def _of(self, case: Case) -> list[Figures]:
        return [row for row in self._rows if row["case"] == case.name]
