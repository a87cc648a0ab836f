"""An installed ringfold works wherever it is put."""

import math
import os
import re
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


def test_the_installed_example_builds_and_finds_its_ring(prefix, tmp_path):
    example = prefix / "share/ringfold/examples/library"
    run(["cmake", "-S", example, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"])
    run(["cmake", "--build", tmp_path / "build"])
    pattern = [
        list(map(float, line.split())) for line in run([tmp_path / "build/library"]).stdout.splitlines()
    ]
    assert len(pattern) == 100
    two_theta, _ = max(pattern, key=lambda point: point[1])
    assert two_theta == pytest.approx(math.degrees(math.atan(60 * 100e-6 / 0.05)), abs=0.11)


def test_the_example_in_each_public_header_compiles(prefix, tmp_path):
    headers = sorted((prefix / "include/ringfold").iterdir())
    source = "".join(f"#include <ringfold/{header.name}>\n" for header in headers) + "#include <iostream>\n"
    source += "extern ringfold::Setup setup;\nextern std::vector<unsigned> pixels;\n"
    for header in headers:
        example = "\n".join(re.findall(r"^//   (.*)", header.read_text(), re.MULTILINE))
        assert "ringfold::" in example, header.name
        source += f"void {header.stem}_example() {{\n{example}\n}}\n"
    (tmp_path / "examples.cpp").write_text(source)
    compiler = os.environ.get("CXX", "c++")
    run([compiler, "-std=c++20", "-fsyntax-only", "-I", prefix / "include", tmp_path / "examples.cpp"])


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
