"""The package as it is installed, and its manual."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import ringfold
from nbclient import NotebookClient

import harness
from harness import ROOT


def test_it_is_installed_with_its_types():
    folder = Path(ringfold.__file__).parent
    assert ROOT not in folder.parents
    assert (folder / "py.typed").exists() and (folder / "_core.pyi").exists()
    assert ringfold.__version__ in harness.ringfold("--version").stdout
    assert "radial_range=A:B" in ringfold.integrate.__doc__


def test_the_manuals_python_runs(tmp_path):
    harness.ringfold("simulate", "--scene", "strain", "--frames", 16, "-o", tmp_path / "stack.h5")
    for page in ("README.md", "docs/python.md"):
        blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
        assert blocks
        harness.run([sys.executable, "-c", "".join(blocks)], cwd=tmp_path)


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{harness.BUILD}", prepend=":")
    for name, value in harness.MPI_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.read(ROOT / "docs/strain-map.ipynb", as_version=4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 2
    assert any("(100%)" in output.get("text", "") for output in outputs)


@pytest.mark.long
def test_it_installs_from_a_git_url(stack, poni, tmp_path):
    python = tmp_path / "environment/bin/python"
    harness.run([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", python.parents[1]])
    pip = [python, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, f"git+file://{ROOT}"], check=True, cwd=tmp_path, timeout=3600)
    script = "import ringfold, sys; print(ringfold.__file__)\n"
    script += "ringfold.integrate(sys.argv[1], poni=sys.argv[2], output='a.h5')"
    assert str(tmp_path) in harness.run([python, "-c", script, stack, poni], cwd=tmp_path).stdout
    assert harness.read(tmp_path / "a.h5").shape == (20, 1000)
