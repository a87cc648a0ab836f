"""The manual's commands work, and its links lead somewhere."""

import os
import re
import shutil
import sys

import pytest

import harness
from harness import ROOT, ringfold

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, runnable):
    found = re.findall(r"^(<!-- not run: .+? -->\n)?```sh\n((?s:.*?))^```", page.read_text(), re.MULTILINE)
    return [text for excuse, text in found if runnable != bool(excuse)]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    ringfold("simulate", "--scene", "powder", "--frames", 16, "-o", folder / "stack.h5")
    yield folder
    shutil.rmtree(folder)


@each([page for page in PAGES if blocks(page, runnable=True)])
def test_commands_run(page, sample, tmp_path):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    for name in ("config", "slurm", "tools"):
        (tmp_path / name).symlink_to(ROOT / name)
    # Last, since the Python environment has an HDF5 of its own; but `python` must be that one.
    path = f"{harness.BUILD}:{tmp_path}/.bin:{os.environ['PATH']}:{os.path.dirname(sys.executable)}"
    (tmp_path / ".bin").mkdir()
    for name in ("python", "python3"):
        (tmp_path / ".bin" / name).symlink_to(sys.executable)
    script = "".join(blocks(page, runnable=True))
    harness.run(["bash", "-euxo", "pipefail", "-c", script], cwd=tmp_path, env={"PATH": path}, timeout=300)


@each([page for page in PAGES if blocks(page, runnable=False)])
def test_commands_that_are_not_run_use_real_options(page):
    script = "".join(blocks(page, runnable=False)).replace("\\\n", " ")
    helps = {}
    for command, rest in re.findall(r"(?<![\w-])ringfold ([a-z]+)([^|>#\n]*)", script):
        if command not in helps:
            helps[command] = ringfold(command, "--help").stdout
        for option in re.findall(r"(?<!\S)--[a-z][\w-]*", rest):
            assert re.search(rf"^  (-\w, )?{option}\s", helps[command], re.MULTILINE), f"{command} {option}"


def anchors_of(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)]+)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_options_page_is_current():
    assert (ROOT / "docs/options.md").read_text() == ringfold("--reference", "markdown").stdout, (
        "run: build/ringfold --reference markdown > docs/options.md"
    )
