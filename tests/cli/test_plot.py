"""The pictures: their words are read from SVG, and their colours from PNG."""

from xml.etree import ElementTree

import h5py
import matplotlib
import matplotlib.image
import numpy as np
import pytest

from harness import ringfold, write_poni, write_stack

SHAPE = (24, 32)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Frames that are flat at 1, 2, ... 12 counts, scanned as 3 lines of 4."""
    folder = tmp_path_factory.mktemp("plot")
    frames = np.arange(1, 13, dtype="uint16")[:, None, None] * np.ones(SHAPE, "uint16")
    words = ["integrate", write_stack(folder / "stack.h5", frames), "--npt", 16, "--no-solid-angle"]
    words += ["--poni", write_poni(folder / "stack.poni", SHAPE), "--error-model", "poisson"]
    ringfold(
        *words,
        "-o",
        folder / "scan.h5",
        "--scan-shape",
        "3,4",
        "--zigzag",
        "--report",
        folder / "report.json",
        ranks=2,
    )
    ringfold(*words, "-o", folder / "cake.h5", "--npt-azim", 8)
    return folder


def words_in(path):
    return {"".join(text.itertext()).strip() for text in ElementTree.parse(path).iterfind(".//{*}text")}


def colour_positions(path, rows, columns):
    """Where along viridis, from 0 to 1, the middle of each cell of a heat map lies; row 0 is the lowest."""
    picture = matplotlib.image.imread(path)[..., :3]
    coloured = np.ptp(picture[:, : int(0.86 * picture.shape[1])], axis=2) > 0.15
    y, x = np.flatnonzero(coloured.mean(axis=1) > 0.5), np.flatnonzero(coloured.mean(axis=0) > 0.5)
    cells = picture[y[(np.arange(rows) * 2 + 1) * len(y) // (2 * rows)]][::-1]
    cells = cells[:, x[(np.arange(columns) * 2 + 1) * len(x) // (2 * columns)]]
    viridis = matplotlib.colormaps["viridis"](np.arange(256))[:, :3]
    return np.linalg.norm(cells[:, :, None] - viridis, axis=3).argmin(axis=2) / 255


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        (["scan.h5"], {"q (1/nm)", "frame", "intensity (arbitrary units)"}),
        (["scan.h5", "--frames", 3, "--log"], {"q (1/nm)", "frame 3"}),
        (["scan.h5", "--frames", "6:", "--log"], {"7", "8", "12"}),
        (["scan.h5", "--kind", "pattern"], {"mean of 12 frames"}),
        (["scan.h5", "--kind", "map"], {"scan point", "scan line"}),
        (["cake.h5", "--log"], {"q (1/nm)", "azimuth (degrees)"}),
        (["report.json"], {"rank", "time (s)", "integrate", "write"}),
    ],
)
def test_axes_are_labelled(words, labels, results, tmp_path):
    ringfold("plot", *words, "-o", tmp_path / "a.svg", cwd=results)
    assert labels <= words_in(tmp_path / "a.svg")


@pytest.mark.parametrize(("options", "scale"), [([], np.array), (["--log"], np.log)])
def test_a_waterfall_colours_each_frame_by_its_value(options, scale, results, tmp_path):
    ringfold("plot", results / "scan.h5", "-o", tmp_path / "a.png", *options)
    values = scale(np.arange(1.0, 13))
    expected = (values - values[0]) / np.ptp(values)
    np.testing.assert_allclose(colour_positions(tmp_path / "a.png", 12, 1)[:, 0], expected, atol=0.03)


def test_error_bars_are_as_long_as_the_errors(results, tmp_path):
    copy = tmp_path / "copy.h5"
    copy.write_bytes((results / "scan.h5").read_bytes())
    with h5py.File(copy, "r+") as file:
        file["/entry/data/I_errors"][0] = 0
        file["/entry/data/I_errors"][0, [4, 11]] = [0.2, 0.1]
    ringfold("plot", copy, "-o", tmp_path / "a.png", "--frames", 0)
    blue = np.ptp(matplotlib.image.imread(tmp_path / "a.png")[..., :3], axis=2) > 0.15
    left, right = (half.sum(axis=0).max() for half in np.hsplit(blue, 2))
    assert left > 300 and left / right == pytest.approx(2, rel=0.03)


def test_frames_in_reverse_are_drawn_in_reverse(results, tmp_path):
    ringfold("plot", results / "scan.h5", "-o", tmp_path / "a.png", "--frames", "2::-1")
    np.testing.assert_allclose(colour_positions(tmp_path / "a.png", 3, 1)[:, 0], [1, 0.5, 0], atol=0.03)


def test_a_map_unfolds_the_zigzag(results, tmp_path):
    ringfold("plot", results / "scan.h5", "-o", tmp_path / "a.png", "--kind", "map", "--radial-range", "1:3")
    expected = np.array([[0, 1, 2, 3], [7, 6, 5, 4], [8, 9, 10, 11]]) / 11
    np.testing.assert_allclose(colour_positions(tmp_path / "a.png", 3, 4), expected, atol=0.03)


def test_one_bright_frame_among_thousands_still_shows(tmp_path):
    frames = np.ones((5000, 8, 8), "uint16")
    frames[2501] = 1000
    stack = write_stack(tmp_path / "stack.h5", frames, chunks=(500, 8, 8))
    poni = write_poni(tmp_path / "stack.poni", (8, 8))
    ringfold("integrate", stack, "--poni", poni, "--npt", 4, "-o", tmp_path / "out.h5")
    ringfold("plot", tmp_path / "out.h5", "-o", tmp_path / "a.png")
    column = colour_positions(tmp_path / "a.png", 2000, 1)[:, 0]
    assert column.max() > 0.9 and abs(column.argmax() - 1000) < 10 and np.median(column) < 0.05


def test_titles_and_names_stay_text(results, tmp_path):
    title = "'it's \"5 %\" `touch a` $(touch b) @c q_1^2 <b>&amp; & \\n Å \\"
    ringfold("plot", results / "scan.h5", "-o", "|touch c 'x.svg", "--title", title, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["|touch c 'x.svg"]
    assert title in words_in(tmp_path / "|touch c 'x.svg")


def test_what_cannot_be_drawn_is_refused_with_the_remedy(results, tmp_path):
    dark = tmp_path / "dark.h5"
    dark.write_bytes((results / "scan.h5").read_bytes())
    with h5py.File(dark, "r+") as file:
        file["/entry/data/I"][:] = 0
    (tmp_path / "taken.png").write_text("mine")
    for words, remedy in [
        (["scan.h5", "-o", tmp_path / "a.jpg"], ".png or .svg"),
        (["scan.h5", "-o", tmp_path / "taken.png"], "--overwrite"),
        (["scan.h5", "-o", tmp_path / "a.png", "--kind", "cake"], "--npt-azim"),
        (["cake.h5", "-o", tmp_path / "a.png", "--kind", "map"], "--scan-shape"),
        (["scan.h5", "-o", tmp_path / "a.png", "--radial-range", "90:99"], "runs from"),
        (["stack.poni", "-o", tmp_path / "a.png", "--kind", "ranks"], "not a report"),
        ([dark, "-o", tmp_path / "a.png", "--log"], "leave out --log"),
    ]:
        assert remedy in ringfold("plot", *words, cwd=results, expect=2).stderr
    missing = ringfold("plot", dark, "-o", tmp_path / "a.png", env={"PATH": tmp_path}, expect=1)
    assert "gnuplot" in missing.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dark.h5", "taken.png"]
    ringfold("plot", dark, "-o", tmp_path / "a.png")
