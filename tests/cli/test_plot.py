"""The pictures: their words are read from SVG, and their colours from PNG."""

import re
from xml.etree import ElementTree

import h5py
import matplotlib
import matplotlib.image
import numpy as np
import pyFAI
import pytest
import scipy.ndimage

from harness import ringfold, write_poni, write_stack

SHAPE = (24, 32)
TEMPERATURES = 300 + 3 * np.arange(12.0) ** 2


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
    with h5py.File(folder / "log.h5", "w") as file:
        file["temp"] = TEMPERATURES
        file["temp"].attrs["units"] = "K"
        file["cycle"] = [0, 1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1]
        file["sy"], file["sx"] = np.repeat([2.0, 1, 0], 4), np.tile([0.0, 500, 1000, 1500], 3)
        file["sy"].attrs["units"], file["sx"].attrs["units"] = "mm", "um"
        copies = [word for name in file for word in ("--copy", f"{folder}/log.h5::/{name}")]
    ringfold(*words, "-o", folder / "logged.h5", *copies, "--scan-shape", "3,4")
    ringfold(*words, "-o", folder / "sectors.h5", "--sector", "0:90", "--sector", "90:180")
    ringfold(
        "reduce",
        words[1],
        "--op",
        "frame-sum",
        "--op",
        "max",
        "--scan-shape",
        "3,4",
        "-o",
        folder / "sums.h5",
    )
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
        (["cake.h5", "--sector", 2, "--frames", 0], {"q (1/nm)", "frame 0"}),
        (["logged.h5", "--against", "temp"], {"temp (K)", "400"}),
        (["logged.h5", "--against", "temp", "--kind", "pattern", "--frames", "1,2"], {"temp = 312 K"}),
        (["logged.h5", "--against", "temp", "--kind", "trend"], {"temp (K)", "400", "12"}),
        (["logged.h5", "--kind", "map"], {"sx (um)", "sy (mm)"}),
        (["sectors.h5", "--name", "*"], {"sector_0", "sector_1"}),
        (["scan.h5", "logged.h5", "--frames", 1], {"scan.h5, frame 1", "logged.h5, frame 1"}),
        (["scan.h5", "--frames", 0, "--log", "--log-x", "--limits", "1e-3:1e3"], {"10⁻³", "0.5", "5"}),
        (["sums.h5"], {"max", "row", "column"}),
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


def test_error_bands_are_as_wide_as_the_errors(results, tmp_path):
    copy = tmp_path / "copy.h5"
    copy.write_bytes((results / "scan.h5").read_bytes())
    with h5py.File(copy, "r+") as file:
        file["/entry/data/I_errors"][0] = 0
        file["/entry/data/I_errors"][0, [4, 11]] = [0.2, 0.1]
    ringfold("plot", copy, "-o", tmp_path / "a.png", "--frames", 0, "--ignore-checksums")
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


def heat_map_of(path):
    """The pixels within the axes, bottom row first."""
    picture = matplotlib.image.imread(path)[..., :3]
    patches, _ = scipy.ndimage.label(picture.min(axis=2) < 0.9)
    return picture[scipy.ndimage.find_objects(patches)[np.bincount(patches.ravel())[1:].argmax()]][::-1]


def box_of(path):
    """The same without the ticks, which stand out from the box."""
    patch = heat_map_of(path)
    filled = patch.min(axis=2) < 0.9
    return patch[filled.mean(axis=1) > 0.6][:, filled.mean(axis=0) > 0.6]


def test_a_waterfall_puts_each_frame_at_its_temperature(results, tmp_path):
    ringfold("plot", results / "logged.h5", "-o", tmp_path / "a.png", "--against", "temp")
    low, high = 1.5 * TEMPERATURES[[0, -1]] - 0.5 * TEMPERATURES[[1, -2]]
    heights = low + (high - low) * (np.arange(40) + 0.5) / 40
    nearest = np.abs(heights[:, None] - TEMPERATURES).argmin(axis=1)
    wrong = np.abs(colour_positions(tmp_path / "a.png", 40, 1)[:, 0] - nearest / 11) > 0.03
    assert wrong.sum() <= 2  # A sample may fall on the border between two frames.


def test_heating_and_cooling_are_not_mixed(results, tmp_path):
    said = ringfold("plot", results / "logged.h5", "-o", tmp_path / "a.png", "--against", "cycle").stderr
    assert "stay in their order" in said
    np.testing.assert_allclose(
        colour_positions(tmp_path / "a.png", 12, 1)[:, 0], np.arange(12) / 11, atol=0.03
    )


def test_limits_set_the_colours(results, tmp_path):
    ringfold("plot", results / "scan.h5", "-o", tmp_path / "a.png", "--limits", "3:7")
    expected = np.clip((np.arange(1, 13) - 3) / 4, 0, 1)
    np.testing.assert_allclose(colour_positions(tmp_path / "a.png", 12, 1)[:, 0], expected, atol=0.03)


def test_a_map_is_drawn_to_scale_on_rising_axes(results, tmp_path):
    ringfold("plot", results / "logged.h5", "-o", tmp_path / "a.png", "--kind", "map")
    box = box_of(tmp_path / "a.png")
    assert box.shape[0] / box.shape[1] == pytest.approx(3 / 2, rel=0.01)  # 3 x 1 mm by 4 x 500 um
    brightness = box[
        np.ix_(
            *[(np.arange(n) * 2 + 1) * size // (2 * n) for n, size in zip((3, 4), box.shape, strict=False)]
        )
    ][..., 1]
    assert (
        brightness.ravel().argsort().argsort().reshape(3, 4).tolist()
        == np.arange(12).reshape(3, 4)[::-1].tolist()
    )


def test_a_reduction_is_drawn_as_a_map(results, tmp_path):
    ringfold("plot", results / "sums.h5", "-o", tmp_path / "a.png", "--quantity", "frame-sum")
    np.testing.assert_allclose(
        colour_positions(tmp_path / "a.png", 3, 4).ravel(), np.arange(12) / 11, atol=0.03
    )


def test_wide_errors_hide_no_earlier_line(results, tmp_path):
    copy = tmp_path / "copy.h5"
    copy.write_bytes((results / "scan.h5").read_bytes())
    with h5py.File(copy, "r+") as file:
        file["/entry/data/I_errors"][:2] = 2
    ringfold(
        "plot", copy, "-o", tmp_path / "a.png", "--kind", "pattern", "--frames", ":2", "--ignore-checksums"
    )
    picture = matplotlib.image.imread(tmp_path / "a.png")[..., :3]
    first_line = np.abs(picture - matplotlib.colors.to_rgb("#0072b2")).max(axis=2) < 0.2
    assert first_line.any(axis=0).sum() > 950


def test_the_label_of_the_colour_bar_stands_clear_of_long_numbers(results, tmp_path):
    ringfold("plot", results / "scan.h5", "-o", tmp_path / "a.png", "--limits=-0.0001232:-0.0001231")
    inked = (matplotlib.image.imread(tmp_path / "a.png")[..., :3].min(axis=2) < 0.9).any(axis=0)
    closed = scipy.ndimage.binary_closing(inked, np.ones(8))
    *_, (numbers,), (label,) = scipy.ndimage.find_objects(scipy.ndimage.label(closed)[0])
    assert numbers.stop - numbers.start > 100 and label.stop - label.start < 25 and not inked[-1]


def test_pdf_is_one_page_as_wide_as_a_journal(results, tmp_path):
    ringfold("plot", results / "scan.h5", "-o", tmp_path / "a.pdf")
    text = (tmp_path / "a.pdf").read_bytes()
    (width,) = re.findall(rb"/MediaBox \[ 0 0 (\d+)", text)
    assert text.startswith(b"%PDF") and 6 < int(width) / 72 < 7


def test_a_frame_shows_its_mask_and_where_pyfai_puts_the_beam_and_the_angles(tmp_path):
    shape = (100, 140)
    poni = write_poni(tmp_path / "a.poni", shape, Rot1=0.06, Rot2=-0.04)
    stack = write_stack(tmp_path / "stack.h5", np.ones((2, *shape), "uint16"))
    mask = np.zeros(shape, "uint8")
    mask[10:20, 120:135] = 1
    np.save(tmp_path / "mask.npy", mask)
    words = ["--kind", "frame", "--poni", poni, "--mask", tmp_path / "mask.npy", "--limits", "1:2"]
    ringfold("plot", stack, *words, "-o", tmp_path / "a.png")
    box = box_of(tmp_path / "a.png")
    scale = box.shape[0] / shape[0]

    def pixels(found):
        return (np.argwhere(found) + 0.5) / scale - 0.5

    red = pixels((box[..., 0] > 0.8) & (box[..., 1] < 0.3))
    np.testing.assert_allclose([red.min(axis=0), red.max(axis=0)], [[9.5, 119.5], [19.5, 134.5]], atol=0.6)
    angles = np.degrees(pyFAI.load(str(poni)).center_array(shape, unit="2th_rad"))
    bright = scipy.ndimage.map_coordinates(angles, pixels(box[..., 1] > 0.4).T, order=1, mode="nearest")
    on_a_line = np.abs(bright - 5 * np.round(bright / 5)) < 0.15
    assert all((on_a_line & (np.abs(bright - level) < 1)).sum() > 200 for level in (5, 10, 15))
    assert on_a_line.mean() > 0.5
    cross = pixels(box[..., 1] > 0.4)[bright < 2].mean(axis=0)
    np.testing.assert_allclose(cross, np.unravel_index(angles.argmin(), shape), atol=0.6)


def test_titles_and_names_stay_text(results, tmp_path):
    title = "'it's \"5 %\" `touch a` $(touch b) @c q_1^2 <b>&amp; & \\n Å \\"
    ringfold("plot", results / "scan.h5", "-o", "|touch c 'x.svg", "--title", title, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["|touch c 'x.svg"]
    assert title in words_in(tmp_path / "|touch c 'x.svg")


def test_what_cannot_be_drawn_is_refused_with_the_remedy(results, tmp_path):
    dark = tmp_path / "dark.h5"
    zeros = write_stack(tmp_path / "zeros.h5", np.zeros((2, *SHAPE), "uint16"))
    ringfold("integrate", zeros, "--poni", results / "stack.poni", "--npt", 16, "-o", dark)
    zeros.unlink()
    (tmp_path / "taken.png").write_text("mine")
    for words, remedy in [
        (["scan.h5", "-o", tmp_path / "a.jpg"], ".png or .svg"),
        (["scan.h5", "-o", tmp_path / "taken.png"], "--overwrite"),
        (["scan.h5", "-o", tmp_path / "a.png", "--kind", "cake"], "--npt-azim"),
        (["cake.h5", "-o", tmp_path / "a.png", "--kind", "map"], "--scan-shape"),
        (["scan.h5", "-o", tmp_path / "a.png", "--radial-range", "90:99"], "runs from"),
        (["stack.poni", "-o", tmp_path / "a.png", "--kind", "ranks"], "not a report"),
        (["scan.h5", "-o", tmp_path / "a.png", "--against", "temp"], "--copy"),
        (["scan.h5", "-o", tmp_path / "a.png", "--quantity", "peaks/a/center"], "it has I"),
        (["scan.h5", "-o", tmp_path / "a.png", "--fit", "a"], "holds no fit"),
        (["cake.h5", "-o", tmp_path / "a.png", "--sector", 8], "0 to 7"),
        (["scan.h5", "scan.h5", "-o", tmp_path / "a.png", "--kind", "map"], "one output"),
        (["scan.h5", "-o", tmp_path / "a.png", "--limits", "0:5", "--log"], "positive"),
        (["scan.h5", "-o", tmp_path / "a.png", "--limits", "5:5"], "--limits"),
        ([dark, "-o", tmp_path / "a.png", "--log"], "leave out --log"),
    ]:
        assert remedy in ringfold("plot", *words, cwd=results, expect=2).stderr
    missing = ringfold("plot", dark, "-o", tmp_path / "a.png", env={"PATH": tmp_path}, expect=1)
    assert "gnuplot" in missing.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dark.h5", "taken.png"]
    ringfold("plot", dark, "-o", tmp_path / "a.png")
