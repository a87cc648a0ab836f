"""CMake's targets do not stop a stray #include, so this holds the includes to them."""

import graphlib
import re

import pytest

from harness import ROOT

SOURCE = ROOT / "src"
LAYERS = sorted(path.parent.name for path in SOURCE.glob("*/CMakeLists.txt"))

# These are tested, and reused, without MPI, HDF5 or a command line.
PLAIN = ["base", "codec", "geometry", "kernel", "matrix", "planes", "schedule", "stack"]


def declared(layer):
    if layer == "app":
        return set(LAYERS) - {"app"}
    text = (SOURCE / layer / "CMakeLists.txt").read_text()
    uses = re.search(r"ringfold_layer\(\s*\w+\s+USES\s(.*?)(LINKS|\))", text, re.DOTALL)
    return set(uses[1].split()) if uses else set()


def reach(layer):
    return {layer}.union(*map(reach, declared(layer)))


def files_with(pattern, layers):
    return [
        f"{path.relative_to(SOURCE)}: {match[0]}"
        for layer in layers
        for path in (SOURCE / layer).rglob("*.[ch]pp")
        if (match := re.search(pattern, re.sub("//.*", "", path.read_text())))
    ]


def test_every_folder_is_a_layer_and_they_form_no_cycle():
    order = graphlib.TopologicalSorter({layer: declared(layer) for layer in LAYERS}).static_order()
    assert sorted(order) == sorted(path.name for path in SOURCE.iterdir() if path.is_dir())


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_what_it_declares(layer):
    others = "|".join({*LAYERS, r"\.\."} - reach(layer))
    assert not files_with(rf'#include ["<]({others})/.*', [layer])


def test_plain_layers_know_nothing_of_mpi_or_hdf5():
    assert set().union(*map(reach, PLAIN)) == set(PLAIN)
    assert not files_with(r"#include <(mpi|hdf5|H5\w+)\.h>", PLAIN)


def test_reading_and_writing_never_meet():
    assert "sink" not in reach("source")
    assert "source" not in reach("sink")


def test_only_comm_calls_mpi():
    assert not files_with(r"\bMPI_[A-Z][a-z_]+\(", set(LAYERS) - {"comm"})
