from pathlib import Path

import nbclient
import nbformat

NOTEBOOK = Path(__file__).parents[2] / "examples" / "three_structures.ipynb"


def test_the_notebook_runs_and_shows_its_views(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbclient.execute(nbformat.read(NOTEBOOK, as_version=4), cwd=str(tmp_path), startup_timeout=300)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [data["text/html"] for data in shown if "text/html" in data]
    assert len(pages) == 5 and all("Matches the golden model" in page for page in pages)
    assert sum("image/png" in data for data in shown) == 2
