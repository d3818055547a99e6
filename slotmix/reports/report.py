"""Self-contained report pages: Jinja2 templates that escape all text, and inline SVG charts.

Jinja2 and matplotlib are imported on first use, so that `predict` does not wait for them.
"""

import abc
import contextlib
import html
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from slotmix import storage
from slotmix.run import Row

COLOURS = ["#2563eb", "#dc2626", "#047857", "#b45309", "#7c3aed", "#0e7490", "#be185d", "#4d7c0f"]
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",  # The browser draws the text, in whatever script it is.
    "svg.hashsalt": "slotmix",
    "text.parse_math": False,
}


class Reported(abc.ABC):
    """The base of every job's result, which has a report and shows that in a notebook."""

    @abc.abstractmethod
    def html(self) -> str:
        """The report, as one self-contained page."""

    def write_report(self, folder: storage.PathLike, summary: Mapping[str, Any]) -> None:
        """Writes report.html and then result.json, which so marks a folder that is whole."""
        storage.write_text(Path(folder, "report.html"), self.html())
        storage.write_json(Path(folder, "result.json"), summary)

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style leaves the notebook alone."""
        page = html.escape(self.html())
        return f'<iframe srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'


def render(package: str, template: str, **values: Any) -> str:
    """Fills `templates/<template>` of a package. It may extend page.html and import parts.html."""
    import jinja2

    loader = jinja2.ChoiceLoader(list(map(jinja2.PackageLoader, (package, "slotmix.reports"))))
    pages = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals["COLOURS"] = COLOURS
    return pages.get_template(template).render(values)


class Chart:
    """Axes to draw on inside `chart`. Afterwards a template shows it as SVG."""

    def __init__(self, axes: Any) -> None:
        self.axes, self.svg = axes, ""

    def __html__(self) -> str:
        return self.svg


@contextlib.contextmanager
def chart(width: float = 4.4, height: float = 2.8) -> Iterator[Chart]:
    """A chart of that many inches, in the reports' style."""
    import matplotlib.figure
    import matplotlib.rcsetup

    style = _STYLE | {"axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS)}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = matplotlib.figure.Figure((width, height), layout="constrained")
        drawn, svg = Chart(figure.subplots()), io.StringIO()
        yield drawn
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(svg, format="svg", metadata=unsigned, transparent=True)
    drawn.svg = svg.getvalue()[svg.getvalue().index("<svg") :]


def curves(series: Mapping[str, Sequence[Row]], x: str, y: str, title: str) -> Chart:
    """A line of `y` against `x` for each named list of metric rows. Skips rows without `y`."""
    with chart() as drawn:
        for name, rows in series.items():
            points = [(row[x], row[y]) for row in rows if y in row]
            drawn.axes.plot(*zip(*points), label=name, marker="o" if len(points) < 15 else "")
        drawn.axes.set(title=title, xlabel=x)
        drawn.axes.locator_params("x", integer=True)
        drawn.axes.grid(alpha=0.2)
        if len(series) > 1:
            drawn.axes.legend()
    return drawn
