"""An installed ringfold works wherever it is put."""

import os
import shutil

import pytest

from harness import BUILD, ROOT, read, run


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {', '.join(programs)}")


def check_demo(prefix, folder):
    run([prefix / "bin/ringfold-demo", folder], timeout=300)
    assert (folder / "waterfall.png").read_bytes().startswith(b"\x89PNG")
    patterns = read(folder / "patterns.h5")
    assert patterns.shape == (32, 1000)
    assert patterns.max(axis=1).min() > 100


@pytest.fixture
def prefix(tmp_path):
    run(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"])
    return (tmp_path / "first").rename(tmp_path / "moved here")


def test_a_moved_installation_runs_the_demo(prefix, tmp_path):
    for path in [*prefix.glob("bin/*"), *prefix.glob("share/modulefiles/*/*")]:
        assert str(tmp_path).encode() not in path.read_bytes()
    assert str(ROOT / "config").encode() not in (prefix / "bin/ringfold").read_bytes()
    check_demo(prefix, tmp_path / "demo")


@needs("man")
def test_the_man_page_is_sound(prefix):
    page = run(["man", "--warnings", "-M", prefix / "share/man", "ringfold"], env={"MANWIDTH": 200})
    assert page.stderr == ""
    assert "--split full|bbox|no" in page.stdout
    assert "EXIT STATUS" in page.stdout


@needs("modulecmd")
def test_the_module_finds_its_prefix(prefix):
    script = 'eval "$(modulecmd bash load ringfold)"; command -v ringfold'
    found = run(["bash", "-ec", script], env={"MODULEPATH": prefix / "share/modulefiles"})
    assert found.stdout.strip() == str(prefix / "bin/ringfold")


@needs("dpkg-shlibdeps", "file")
@pytest.mark.skipif("CONDA_PREFIX" in os.environ, reason="a Debian package needs Debian's libraries")
def test_the_debian_package_holds_the_program_and_names_its_dependencies(tmp_path):
    run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path], timeout=300)
    (package,) = tmp_path.glob("ringfold_*.deb")
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    for name in ("libhdf5-openmpi", "libhwloc", "openmpi-bin", "gnuplot"):
        assert name in depends
    run(["dpkg-deb", "--extract", package, tmp_path / "root"])
    assert run([tmp_path / "root/usr/bin/ringfold", "--version"]).stdout.startswith("ringfold ")
    assert (tmp_path / "root/usr/share/ringfold/slurm/requeue.sbatch").exists()
