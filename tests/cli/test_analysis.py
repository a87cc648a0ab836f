"""Blanks, baselines, windows, fits and strain, against lmfit, pybaselines and known truth."""

import json
import shutil

import h5py
import numpy as np
import pytest
from lmfit.models import LinearModel, PseudoVoigtModel
from pybaselines import Baseline

from analysis_support import Bench, contents, group, pseudo_voigt
from harness import read, ringfold, write_stack

STEPS = ["--baseline", "arpls:1e4", "--window", "w=7:13", "--fit", "a=7:13", "--fit", "b=3:13:10,5"]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def rings(bench, count, second=0.0):
    means = (
        60 - bench.q + pseudo_voigt(bench.q, 10, 1.2, 500, 0.4) + pseudo_voigt(bench.q, 8.6, 1, second, 0.6)
    )
    return np.broadcast_to(means, (count, *means.shape))


@pytest.mark.parametrize(("centres", "errors"), [([], True), ([], False), ([10.2, 8.5], True)])
def test_a_fit_is_lmfits_minimum(bench, centres, errors):
    stack = bench.stack("frames", rings(bench, 3, second=300 if centres else 0))
    text = "a=6:14" + (":10.2,8.5" if centres else "")
    result = bench.integrate(stack, "out", "--fit", text, "--split", "no", errors=errors)
    data, ours = group(result, "data"), group(result, "peaks/a")
    inside = (data["radial_axis"] >= 6) & (data["radial_axis"] <= 14)
    model, start = LinearModel(), {"slope": 0, "intercept": 50}
    for peak, centre in enumerate(centres or [10]):
        model += PseudoVoigtModel(prefix=f"p{peak}_")
        start |= {f"p{peak}_center": centre, f"p{peak}_sigma": 0.5, f"p{peak}_amplitude": 400}
    assert ours["status"].tolist() == [0, 0, 0]
    for row in range(3):
        theirs = model.fit(
            data["I"][row, inside].astype(float),
            model.make_params(**start),
            x=data["radial_axis"][inside],
            weights=1 / data["I_errors"][row, inside].astype(float) if errors else None,
            scale_covar=not errors,
        )
        assert ours["chi2"][row] <= theirs.chisqr * (1 + 1e-9)
        assert ours["reduced_chi2"][row] == pytest.approx(theirs.redchi, rel=1e-6)
        for peak in range(len(centres) or 1):
            for name in ("center", "fwhm", "area", "height", "fraction"):
                wanted = theirs.params[f"p{peak}_{name.replace('area', 'amplitude')}"]
                assert ours[name][row, peak] == pytest.approx(wanted.value, abs=2e-3 * wanted.stderr), name
                assert ours[f"{name}_errors"][row, peak] == pytest.approx(wanted.stderr, rel=2e-3), name
    np.testing.assert_allclose(ours["d_spacing"], 20 * np.pi / ours["center"], rtol=1e-14)


@pytest.mark.parametrize("split", ["no", "bbox", "full"])
def test_stated_errors_are_the_scatter(bench, split):
    stack = bench.stack("frames", rings(bench, 1000))
    result = bench.integrate(stack, "out", "--fit", "a=6:14", "--window", "w=7:13", "--split", split)
    fit, window = group(result, "peaks/a"), group(result, "windows/w")
    for values, name in [*((fit, name) for name in ("center", "fwhm", "area", "height")), (window, "area")]:
        assert values[name].std() == pytest.approx(values[f"{name}_errors"].mean(), rel=0.1), name
    # The stored correlation is also that of the frames themselves.
    noise = np.corrcoef(read(result)[:, 20:].T)
    for lag, stored in enumerate(read(result, "/entry/reduction/bin_correlation"), 1):
        np.testing.assert_allclose(stored[20:-lag], np.diagonal(noise, lag), atol=0.15)


def test_a_result_without_the_correlation_has_its_errors_marked(bench):
    result = bench.integrate(bench.stack("frames", rings(bench, 2)), "new", "--fit", "a=6:14")
    old = shutil.copy(result, bench.folder / "old.h5")
    with h5py.File(old, "r+") as file:
        del file["entry/reduction/bin_correlation"]
    said = ringfold("analyze", old, "--fit", "a=6:14", "-o", bench.folder / "again.h5").stderr
    assert "uncorrected" in said
    with h5py.File(result) as new, h5py.File(bench.folder / "again.h5") as again:
        new, again = new["entry/peaks/a"], again["entry/peaks/a"]
        assert (new.attrs["errors"], again.attrs["errors"]) == ("corrected", "uncorrected")
        assert (new["center_errors"][()] > 1.4 * again["center_errors"][()]).all()


def test_rows_without_a_peak_get_a_status_and_a_gaussian_is_a_good_fit(bench):
    gaussian = 50 + pseudo_voigt(bench.q, 10, 1.2, 500, 0)
    stack = bench.stack("frames", np.array([gaussian] * 20 + [50 + 0 * gaussian] * 100))
    fit = group(bench.integrate(stack, "out", "--fit", "a=6:14"), "peaks/a")
    assert fit["status"].tolist() == [0] * 20 + [2] * 100
    assert (fit["fraction"][:20] == 0).any()
    for name in set(fit) - {"status", "range"}:
        assert np.isfinite(fit[name][:20]).all() and np.isnan(fit[name][20:]).all(), name


@pytest.mark.parametrize("baseline", ["snip:15", "arpls:1e4"])
def test_baselines_are_pybaselines_and_windows_use_the_difference(bench, baseline):
    stack = bench.stack("frames", rings(bench, 11))
    result = bench.integrate(stack, "out", "--baseline", baseline, "--window", "w=7:13")
    data, window = group(result, "data"), group(result, "windows/w")
    assert np.array_equal(data["I"], read(bench.integrate(stack, "plain")))
    inside = (data["radial_axis"] >= 7) & (data["radial_axis"] <= 13)
    x = data["radial_axis"][inside]
    assert not data["I"][:, 0].any()  # No pixel lies so near the beam.
    inside = inside[1:]
    for row, y in enumerate(data["I"][:, 1:].astype(float)):
        if baseline.startswith("snip"):
            wanted = Baseline().snip(y, max_half_window=15, pad_kwargs={"mode": "edge"})[0]
        else:
            wanted = Baseline().arpls(y, lam=1e4)[0]
        np.testing.assert_allclose(data["baseline"][row, 1:], wanted, rtol=2e-7)
        net = (y - data["baseline"][row, 1:])[inside]
        net -= np.linspace(net[0], net[-1], len(net))
        assert window["area"][row] == pytest.approx(net.sum() * (x[1] - x[0]), rel=1e-9)
        assert window["centroid"][row] == pytest.approx((x * net).sum() / net.sum(), rel=1e-9)


@pytest.mark.parametrize("empty", [0, -1, "nan"])
def test_empty_bins_are_left_out(bench, empty):
    np.save(bench.folder / "mask.npy", (abs(bench.q - 8) < 0.6).astype("u1"))
    stack = write_stack(bench.folder / "frames.h5", rings(bench, 1).astype("f4"))
    options = ["--mask", bench.folder / "mask.npy", f"--empty={empty}", "--split", "no", "--fit", "a=6:14"]
    result = bench.integrate(stack, "out", *options, "--baseline", "snip:20", errors=False)
    assert group(result, "peaks/a")["center"][0, 0] == pytest.approx(10, abs=0.01)
    baseline = read(result, "/entry/data/baseline")[0]
    np.testing.assert_equal(baseline[53], float(empty))
    assert baseline[45] > 50


def test_a_blank_is_subtracted_after_the_monitors_with_its_errors(bench):
    def measure(name, means, monitor, *options, **run):
        stack = bench.stack(f"{name}_frames", means, seed=len(monitor))
        with h5py.File(stack, "r+") as file:
            file["monitor"] = monitor
        return bench.integrate(stack, name, "--monitor", "::/monitor", *options, **run)

    blank = measure("blank", np.full((3, 64, 64), 40), [2.0, 0, 2.5], "--on-bad-frame", "skip", expect=3)
    plain = group(measure("plain", rings(bench, 2), [3.0, 4.0]), "data")
    net = group(
        measure("net", rings(bench, 2), [3.0, 4.0], "--subtract", blank, "--subtract-scale", 0.9), "data"
    )
    good = {name: values[[0, 2]].astype(float) for name, values in group(blank, "data").items()}
    np.testing.assert_allclose(net["I"], plain["I"] - 0.9 * good["I"].mean(0), rtol=2e-7)
    variance = plain["I_errors"] ** 2 + 0.81 * (good["I_errors"] ** 2).sum(0) / 4
    np.testing.assert_allclose(net["I_errors"], np.sqrt(variance), rtol=3e-7)


def test_a_dark_with_a_monitor_gets_a_notice(bench):
    stack = bench.stack("frames", rings(bench, 2))
    with h5py.File(stack, "r+") as file:
        file["monitor"] = [1.0, 2.0]
    np.save(bench.folder / "dark.npy", np.ones((64, 64)))
    bench.integrate(stack, "out", "--dark", bench.folder / "dark.npy", "--monitor", "::/monitor")
    assert "not scaled" in bench.said


def test_strain_is_found_despite_a_wrong_beam_centre(bench):
    def ring(exx, eyy, exy, last_chi=2 * np.pi / 3):
        along = exx * np.cos(bench.chi) ** 2 + eyy * np.sin(bench.chi) ** 2 + exy * np.sin(2 * bench.chi)
        center = 12 / (1 + np.cos(bench.two_theta / 2) ** 2 * along)
        return 50 + pseudo_voigt(bench.q, center, 1.2, 2e4, 0.2) * (bench.chi < last_chi)

    truth = {"exx": 2e-3, "eyy": -6e-4, "exy": 8e-4}
    stack = bench.stack(
        "frames", np.array([ring(**truth)] * 300 + [ring(0, 0, 0)] * 300 + [ring(0, 0, 0, -2)])
    )
    options = ["--npt-azim", 18, "--fit", "a=9.5:14.5", "--strain", f"a={20 * np.pi / 12}"]
    # The wrong centre changes the ring's spacing by up to 0.0055.
    result = bench.integrate(stack, "out", *options, poni=bench.geometry("wrong.poni", shift=0.1))
    assert read(result, "/entry/peaks/a/center").shape == (601, 18, 1)
    strain = group(result, "strain/a")
    for name, wanted in truth.items():
        loaded, unloaded = strain[name][:600].reshape(2, 300)
        # With a radius of only 25 pixels, even a true circle is 1e-4 off. That is the same in both.
        assert unloaded.mean() == pytest.approx(0, abs=2e-4), name
        assert loaded.mean() - unloaded.mean() == pytest.approx(wanted, abs=3e-5), name
        assert loaded.std() == pytest.approx(strain[f"{name}_errors"][:300].mean(), rel=0.15), name
        assert np.isnan(strain[name][-1])


def test_every_way_gives_the_same_bits_and_each_quantity_its_map(bench):
    stack = bench.stack("frames", rings(bench, 24))
    with h5py.File(stack, "r+") as file:
        file["monitor"] = np.arange(24) % 23
    shape = [
        "--npt-azim",
        8,
        "--scan-shape",
        "4,6",
        "--zigzag",
        "--monitor",
        "::/monitor",
        "--copy",
        "::/monitor",
    ]
    shape += ["--on-bad-frame", "skip"]
    blank = bench.integrate(bench.stack("air", np.full((2, 64, 64), 3)), "blank", "--npt-azim", 8)
    steps = [*STEPS, "--strain", "a=6.28", "--subtract", blank, "--subtract-scale", 0.01]
    direct = bench.integrate(stack, "direct", *shape, *steps, expect=3)
    wanted = contents(direct)
    assert (
        contents(bench.integrate(stack, "ranks", *shape, *steps, "--write", "collective", ranks=3, expect=3))
        == wanted
    )
    plain = bench.integrate(stack, "plain", *shape, expect=3)
    for ranks, mode in ((None, "subfiles"), (2, "virtual")):
        output = bench.folder / f"{mode}.h5"
        ringfold("analyze", plain, *steps, "--write", mode, "-o", output, ranks=ranks, expect=3)
        assert contents(output) == wanted
    (bench.folder / "stored.json").write_bytes(read(direct, "/entry/reduction/input/config"))
    again = bench.folder / "again.h5"
    ringfold("integrate", stack, "--config", bench.folder / "stored.json", *shape[2:], "-o", again, expect=3)
    assert contents(again) == wanted
    for name in ("peaks/b/center", "peaks/a/status", "windows/w/area", "strain/a/exx", "data/baseline"):
        rows = read(direct, f"/entry/{name}")
        lines = rows.reshape(4, 6, *rows.shape[1:])
        lines[1::2] = lines[1::2, ::-1].copy()
        np.testing.assert_array_equal(read(direct, f"/entry/map/{name.removeprefix('data/')}"), lines)
    assert np.isnan(read(direct, "/entry/strain/a/exx")).nonzero()[0].tolist() == [0, 23]


def test_each_output_is_analysed_and_a_change_counts_for_resuming(bench):
    stack = bench.stack("frames", rings(bench, 2))
    sectors = ["--sector=-40:40", "--sector", "50:130", "--npt-azim", 8]
    steps = ["--fit", "a=7:13", "--strain", "a=6.28"]
    direct = bench.integrate(stack, "direct", *sectors, *steps)
    later = bench.folder / "later.h5"
    analyze = ["analyze", bench.integrate(stack, "plain", *sectors), "-o", later, "--resume"]
    ringfold(*analyze, *steps)
    for name in ("sector_0/peaks/a/center", "sector_1/peaks/a/center", "cake/strain/a/exx"):
        assert np.isfinite(read(direct, f"/entry/{name}")).all()
        assert np.array_equal(read(direct, f"/entry/{name}"), read(later, f"/entry/{name}"))
    before = later.stat().st_mtime_ns
    ringfold(*analyze, "--fit", "a = 7.0:13", "--strain", "a=6.28")
    assert later.stat().st_mtime_ns == before
    assert "a=7:12" in ringfold(*analyze, "--fit", "a=7:12", expect=2).stderr
    bench.integrate(stack, "direct", *sectors, "--fit", "a=7:12", "--resume", expect=2)
    assert "a=7:12" in bench.said


def test_a_campaign_fits_and_redoes_what_a_new_blank_changes(bench):
    bench.stack("frames", rings(bench, 2))
    bench.integrate(bench.stack("air", np.full((2, 64, 64), 3)), "blank")
    options = {
        "poni": "bench.poni",
        "npt": 100,
        "radial-range": "0:15",
        "subtract": "blank.h5",
        "fit": "a=7:13",
    }
    manifest = bench.folder / "campaign.json"
    manifest.write_text(
        json.dumps({"options": options, "datasets": [{"input": "frames.h5", "output": "out.h5"}]})
    )
    ringfold("campaign", "run", manifest)
    first = group(bench.folder / "out.h5", "peaks/a")["background"]
    bench.integrate(bench.stack("air", np.full((2, 64, 64), 13)), "blank", "--overwrite")
    ringfold("campaign", "run", manifest)
    np.testing.assert_allclose(first - group(bench.folder / "out.h5", "peaks/a")["background"], 10, atol=1)


@pytest.mark.parametrize("errors", [True, False])
def test_an_average_lists_and_leaves_out_the_outliers(bench, errors):
    means = rings(bench, 16).copy()
    means[3] *= 1.1
    means[11] += 200 * np.exp(-bench.q)
    result = bench.integrate(bench.stack("frames", means), "rows", errors=errors)
    rows = group(result, "data")
    for flags, rejected in (([], []), (["--reject-outliers"], [3, 11])):
        output = bench.folder / f"mean{len(flags)}.h5"
        said = ringfold("analyze", result, "--average", *flags, "--fit", "a=6:14", "-o", output).stderr
        used = read(output, "/entry/average/used").astype(bool)
        assert np.flatnonzero(~used).tolist() == rejected and ("3, 11" in said) == bool(rejected)
        np.testing.assert_allclose(read(output), rows["I"][used].astype(float).mean(0)[None], rtol=1e-7)
        assert read(output, "/entry/peaks/a/status").tolist() == [0]
        if errors:
            wanted = np.sqrt((rows["I_errors"][used].astype(float) ** 2).sum(0)) / used.sum()
            np.testing.assert_allclose(read(output, "/entry/data/I_errors")[0], wanted, rtol=1e-7)


def test_what_cannot_work_is_refused_before_anything_is_written(bench):
    stack = bench.stack("frames", rings(bench, 2))
    plain = bench.integrate(stack, "plain")
    for options, words in [
        (["--window", "w=20:30"], "holds 0 bins"),
        (["--fit", "a=10:10.5"], "needs 8"),
        (["--fit", "a=7:13", "--fit", "a=6:14"], "twice"),
        (["--baseline", "snip:50"], "needs 101 bins"),
        (["--strain", "a=6.28"], "needs a fit"),
        (["--fit", "a=7:13", "--strain", "a=6.28"], "needs a cake"),
        (["--subtract-scale", 2], "--subtract"),
        (["--subtract", stack], "not a result"),
        (["--subtract", bench.integrate(stack, "coarse", bins=50)], "50"),
        (["--subtract", bench.integrate(stack, "angles", "--unit", "2th_deg")], "2theta"),
        (["--subtract", bench.integrate(stack, "shifted", "--radial-range", "0.01:15")], "--radial-range"),
        (["--subtract", bench.integrate(stack, "bare", errors=False)], "--error-model"),
    ]:
        bench.integrate(stack, "refused", *options, expect=2)
        assert words in bench.said
        assert (
            words in ringfold("analyze", plain, *options, "-o", bench.folder / "refused.h5", expect=2).stderr
        )
        assert not list(bench.folder.glob("refused*"))
    before = plain.read_bytes()
    bench.integrate(stack, "plain", "--subtract", plain, "--overwrite", expect=2)
    ringfold("analyze", plain, "--fit", "a=7:13", "-o", plain, "--overwrite", expect=2)
    assert plain.read_bytes() == before


def test_the_heating_and_strain_scenes_give_their_truth_back(tmp_path):
    def run(scene, frames, *options):
        stack, result = tmp_path / f"{scene}.h5", tmp_path / f"{scene}_out.h5"
        ringfold("simulate", "--scene", scene, "--frames", frames, "-o", stack)
        common = ["--poni", stack.with_suffix(".poni"), "--npt", 200, "--error-model", "poisson"]
        ringfold("integrate", stack, *common, *options, "-o", result)
        return {
            name.removeprefix("true_"): values for name, values in group(result, "frames").items()
        }, result

    truth, result = run("heating", 7, "--fit", "a=14:20:15.7,18.2")
    fit, there = group(result, "peaks/a"), truth["beta_share"] < 1
    assert read(result, "/entry/frames/temperature").tolist() == list(range(300, 901, 100))
    assert fit["status"].tolist() == [5, 5, 5, 0, 5, 5, 5]
    assert np.isfinite(fit["area"][:, 0]).tolist() == there.tolist()
    assert fit["d_spacing"][-1, 1] == pytest.approx(truth["beta_lattice"][-1], rel=3e-4)
    np.testing.assert_allclose(fit["d_spacing"][there, 0], truth["alpha_lattice"][there], rtol=3e-4)
    np.testing.assert_allclose(fit["area"][there, 0], 1000 * (1 - truth["beta_share"][there]), rtol=0.03)

    truth, result = run("strain", 25, "--npt-azim", 24, "--fit", "a=14:17.2", "--strain", "a=4")
    strain = group(result, "strain/a")
    for name in ("exx", "eyy", "exy"):
        np.testing.assert_allclose(
            strain[name], np.where(truth["beta_share"], np.nan, truth[name]), atol=1.5e-4
        )
