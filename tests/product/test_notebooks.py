import ast
import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

NOTEBOOKS = sorted(Path(__file__).parents[2].glob("notebooks/*.ipynb"))


def code_cells(path):
    return [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]


def run_cell(source, name, scope):
    """Returns the value of a last expression, which a notebook would show."""
    tree = ast.parse(source)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), scope)
    return last and eval(compile(ast.Expression(last), name, "eval"), scope)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs_and_transforms_our_functions(path):
    cells = code_cells(path)
    assert not any(cell["outputs"] or cell["execution_count"] for cell in cells)
    code = "".join(line for cell in cells for line in cell["source"])
    assert {"jit", "vmap", "grad"} <= set(re.findall(r"jax\.(?:value_and_)?(\w+)", code))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_a_report(path, sandbox, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: (plt.gcf().canvas.draw(), plt.close()))
    scope = {}
    shown = [
        run_cell("".join(cell["source"]), f"{path.name}, {cell['id']}", scope)
        for cell in code_cells(path)
        if "install" not in cell["metadata"].get("tags", ())
    ]
    (report,) = (value._repr_html_() for value in shown if hasattr(value, "_repr_html_"))
    assert report.startswith("<iframe")
