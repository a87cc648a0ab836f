"""The result file, as other programs see it."""

import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from nexusformat.nexus import nxload

from harness import random_frames, read, ringfold, write_poni, write_stack


def nxcheck(result, definition, shared_data, folder, entry="/entry"):
    # nxcheck takes optional="true" for required.
    text = (shared_data / "nexus" / f"{definition}.nxdl.xml").read_text()
    copy = folder / f"{definition}.nxdl.xml"
    copy.write_text(text.replace('optional="true"', 'minOccurs="0"'))
    program = Path(sys.executable).with_name("nxcheck")
    done = subprocess.run(
        [program, result, "-a", copy, "-p", entry], capture_output=True, text=True, check=True
    )
    return done.stdout + done.stderr


@pytest.mark.parametrize(("definition", "options"), [("NXazint1d", []), ("NXazint2d", ["--npt-azim", 12])])
def test_the_result_meets_its_nexus_definition(definition, options, stack, poni, shared_data, tmp_path):
    result = tmp_path / "out.h5"
    ringfold(
        "integrate", stack, "--poni", poni, "-o", result, "--npt", 30, "--error-model", "poisson", *options
    )
    assert read(result, "/entry/definition") == definition.encode()
    assert "Total number of errors: 0" in nxcheck(result, definition, shared_data, tmp_path)
    with h5py.File(result, "r+") as file:
        del file["/entry/reduction/version"]
    assert "Total number of errors: 1" in nxcheck(result, definition, shared_data, tmp_path)


@pytest.mark.parametrize("mode", ["subfiles", "collective"])
def test_a_viewer_finds_the_default_plot(mode, stack, poni, tmp_path):
    ringfold(
        "integrate",
        stack,
        "--poni",
        poni,
        "-o",
        tmp_path / "out.h5",
        "--npt",
        30,
        "--write",
        mode,
        "--scan-shape",
        "4,5",
    )
    np.testing.assert_array_equal(
        nxload(tmp_path / "out.h5")["entry/map/I"].nxdata, read(tmp_path / "out.h5").reshape(4, 5, 30)
    )
    assert nxload(tmp_path / "out.h5")["entry/map/I"].shape == (4, 5, 30)
    data = nxload(tmp_path / "out.h5").plottable_data
    assert data.nxsignal.nxpath == "/entry/data/I"
    assert data.nxsignal.shape == (20, 30) and np.isfinite(data.nxsignal.nxdata).all()
    assert (data.nxaxes[1].attrs["long_name"], data.nxaxes[1].attrs["units"]) == ("q", "1/nm")


def test_each_row_names_its_source(stack, poni, tmp_path):
    second = tmp_path / "second.h5"
    second.write_bytes(stack.read_bytes())
    ringfold("integrate", stack, second, "--poni", poni, "-o", tmp_path / "out.h5", "--frames", "14:27:3")
    with h5py.File(tmp_path / "out.h5") as file:
        frames = file["/entry/frames"]
        names = [Path(frames["files"].asstr()[number]).name for number in frames["file"]]
        assert names == ["stack.h5"] * 2 + ["second.h5"] * 3
        assert frames["index"][:].tolist() == [14, 17, 0, 3, 6]
        assert file["/entry/instrument/monochromator/energy"][()] == pytest.approx(12.39842)


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
def test_several_outputs_each_get_sums_and_a_map(mode, stack, poni, tmp_path):
    outputs = [
        {"name": "pattern", "nbpt_rad": 30},
        {"name": "cake", "nbpt_rad": 10, "nbpt_azim": 6, "do_2D": True},
    ]
    (tmp_path / "config.json").write_text(json.dumps({"outputs": outputs}))
    with h5py.File(stack, "r+") as file:
        file["/motor"] = np.arange(20.0) / 2
    result = tmp_path / "out.h5"
    ringfold(
        *(
            "integrate",
            stack,
            "--poni",
            poni,
            "--config",
            tmp_path / "config.json",
            "-o",
            result,
            "--save-sums",
        ),
        *("--scan-shape", "4,5", "--zigzag", "--copy", "::/motor", "--write", mode),
    )

    def folded(rows):
        lines = rows.reshape(4, 5, *rows.shape[1:]).copy()
        lines[1::2] = lines[1::2, ::-1]
        return lines

    assert nxload(result).plottable_data.nxpath == "/entry/pattern/data"
    with h5py.File(result) as file:
        for name, definition, shape in [("pattern", b"NXazint1d", (30,)), ("cake", b"NXazint2d", (6, 10))]:
            entry = file["entry"][name]
            assert (entry["definition"][()], entry["data/I"].shape) == (definition, (20, *shape))
            signal, normalization = entry["data/sum_signal"][:], entry["data/sum_normalization"][:]
            filled = normalization > 0
            np.testing.assert_allclose(
                entry["data/I"][:][filled], signal[filled] / normalization[filled], rtol=1e-6
            )
            np.testing.assert_array_equal(entry["map/I"], folded(entry["data/I"][:]))
            np.testing.assert_array_equal(entry["map/I"][1, 3], entry["data/I"][6])
            np.testing.assert_array_equal(entry["map/motor"], folded(np.arange(20.0) / 2))


def test_a_large_zigzag_map_takes_no_room(tmp_path):
    """Spelt out point by point, as HDF5's oldest format would, it takes seconds to open."""
    stack = write_stack(tmp_path / "stack.h5", random_frames(40000, (4, 4), "uint8"), chunks=(1000, 4, 4))
    words = ["integrate", stack, "--poni", write_poni(tmp_path / "stack.poni", (4, 4)), "--npt", 2]
    ringfold(*words, "-o", tmp_path / "plain.h5")
    ringfold(*words, "-o", tmp_path / "map.h5", "--scan-shape", "200,200", "--zigzag")
    assert (tmp_path / "map.h5").stat().st_size - (tmp_path / "plain.h5").stat().st_size < 200_000


def test_an_output_cannot_take_a_name_of_the_layout(stack, poni, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"outputs": [{"name": "instrument"}, {"name": "b"}]}))
    words = [
        "integrate",
        stack,
        "--poni",
        poni,
        "--config",
        tmp_path / "config.json",
        "-o",
        tmp_path / "out.h5",
    ]
    assert "instrument" in ringfold(*words, expect=2).stderr
    assert not list(tmp_path.glob("out.h5*"))
