"""CMake's targets do not stop a stray #include, so this holds the includes to them."""

import graphlib
import re

import pytest

from harness import ROOT

SOURCE = ROOT / "src"
LAYERS = sorted(str(path.parent.relative_to(SOURCE)) for path in SOURCE.glob("*/**/CMakeLists.txt"))
ORDER = ["ringfold", "base", "compute", "io", "job", "mpi", "cli", "python"]


def layer_of(path):
    return max(
        (layer for layer in LAYERS if path.startswith(layer + "/")), key=len, default=path.split("/")[0]
    )


def declared(layer):
    text = (SOURCE / layer / "CMakeLists.txt").read_text()
    uses = re.search(r"\bUSES\s([a-z0-9/\s]*)", text)
    return set(uses[1].split() if uses else ())


def reach(layer):
    return {layer}.union(*map(reach, declared(layer)))


def code():
    for path in SOURCE.rglob("*.[ch]pp"):
        yield str(path.relative_to(SOURCE)), re.sub("//.*", "", path.read_text())


def files_with(pattern, *folders):
    assert all((SOURCE / folder).is_dir() for folder in folders)
    found = ((path, re.search(pattern, text)) for path, text in code() if path.startswith(folders))
    return [f"{path}: {match[0]}" for path, match in found if match]


def test_layers_form_no_cycle_and_keep_their_order():
    graphlib.TopologicalSorter({layer: declared(layer) for layer in LAYERS}).prepare()
    assert {path.name for path in SOURCE.iterdir() if path.is_dir()} <= set(ORDER)
    for layer in LAYERS:
        assert max(ORDER.index(used.split("/")[0]) for used in reach(layer)) == ORDER.index(
            layer.split("/")[0]
        )


@pytest.mark.parametrize("layer", [*LAYERS, "ringfold"])
def test_a_layer_includes_only_what_it_declares(layer):
    allowed = {"ringfold"} | (reach(layer) if layer in LAYERS else set())
    # The program alone is linked to MPI, and its layer's library is not.
    own = [
        text.replace('#include "mpi/session.hpp"', "") if path == "cli/main.cpp" else text
        for path, text in code()
        if layer_of(path) == layer
    ]
    assert own
    assert {
        layer_of(path) for text in own for path in re.findall(r'#include "(.*/.*\.hpp)"', text)
    } <= allowed


def test_compute_knows_nothing_of_files_or_hdf5():
    assert not files_with(r'#include (<(hdf5|H5\w+)\.h>|<fstream>|"base/file.hpp")', "compute", "ringfold")


def test_only_the_mpi_layer_calls_mpi():
    assert not files_with(r"\bMPI_[A-Z][a-z_]+\(|<mpi\.h>", "base", "compute", "io", "job", "cli")


def test_the_library_leaves_the_process_to_its_caller():
    calls = r"std::cout|std::cerr|\b(printf|_?exit|signal|setenv|mallopt|sched_setaffinity)\("
    assert not files_with(calls, "ringfold", "base", "compute", "io", "job")
    assert [line.split(":")[0] for line in files_with(r"\bsurvive_bus_errors\(\);", "io", "job")] == [
        "io/chunks/mapped_stream.hpp"
    ]
