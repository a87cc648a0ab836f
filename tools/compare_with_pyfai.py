"""Integrates some frames of a ringfold result again with pyFAI, and says how far the two differ.

It takes the settings and the frames' files from the result. The exit code is 0 if they agree and 1 if not.
"""

import argparse
import json
import logging
from typing import Any

import fabio
import h5py
import hdf5plugin  # noqa: F401 (it registers the filters)
import numpy as np
import pyFAI
from pyFAI import units

Config = dict[str, Any]


def read_frames(spec: str, index: int | None = None, dataset: str = "") -> Any:
    """One frame of "FILE[::/dataset]", or all of them as a stack."""
    path, _, inside = spec.partition("::")
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            return select(file[inside or dataset or largest_dataset(file)], index)
    if path.endswith(".npy"):
        return select(np.load(path, mmap_mode="r"), index)
    with fabio.open(path) as image:
        if index is not None:
            return (image.get_frame(index) if index else image).data
        return np.stack([frame.data for frame in image.frames()])


def largest_dataset(file: Any) -> str:
    names: list[str] = []
    file.visit(names.append)
    return max(names, key=lambda name: getattr(file[name], "size", 0) or 0)


def select(array: Any, index: int | None) -> Any:
    if index is None:
        return np.asarray(array).reshape(-1, *array.shape[-2:])
    return np.asarray(array[np.unravel_index(index, array.shape[:-2])])


def stack_of(specs: str | list[str]) -> Any:
    return np.concatenate([read_frames(spec) for spec in np.atleast_1d(specs).tolist()])


def without_invalid(frame: Any, config: Config, dummy: float | None, delta: float | None) -> Any:
    """NaN where ringfold drops a pixel, since pyFAI heeds one dummy only, and none while clipping."""
    values = frame.astype("float32")
    low, high = map(float, config.get("valid_range") or ("-inf", "inf"))
    invalid = (frame < low) | (frame > high) | ~np.isfinite(values)
    if frame.dtype == np.uint32:
        invalid |= frame == 2**32 - 1
    if dummy is not None:
        invalid |= np.abs(values - np.int64(dummy).astype(frame.dtype).astype("float32")) <= (delta or 0)
    if config["val_dummy"] is not None:
        invalid |= np.abs(values - np.float32(config["val_dummy"])) <= config["delta_dummy"]
    return np.where(invalid, np.nan, values)


def unit_of(spec: Any) -> Any:
    return spec if isinstance(spec, str) else units.get_unit_fiber(**spec)


def corrections(ai: Any, config: Config, shape: tuple[int, int], extra_mask: str | None) -> Config:
    mask = np.zeros(shape, bool)
    if config.get("detector_mask", True) and ai.detector.mask is not None:
        gaps = ai.detector.mask != 0
        rows, columns = (
            ai.detector.binning if gaps.shape != shape else (1, 1)
        )  # pyFAI does not bin every mask.
        whole = gaps[: shape[0] * rows, : shape[1] * columns]
        mask |= whole.reshape(shape[0], rows, shape[1], columns).any(axis=(1, 3))
    for specs in filter(None, (config.get("mask_file"), extra_mask)):
        mask |= (stack_of(specs) != 0).any(axis=0)

    def mean(key: str) -> Any:
        return stack_of(config[key]).mean(axis=0, dtype="float64") if key in config else None

    # As part of the flat, these reach the pyFAI functions that have no argument for them.
    factors = [image for image in (mean("flat_field"), mean("absorption_file")) if image is not None]
    if config["polarization_description"]:
        factors.append(ai.polarization(shape, *config["polarization_description"]))
    flat = np.prod(factors, axis=0) if factors else None
    return {"mask": mask, "dark": mean("dark_current"), "flat": flat}


def integrate(config: Config, frame: Any, monitor: float, edges: Any, extra_mask: str | None) -> Any:
    fibre = config.get("integrator_class") == "FiberIntegrator"
    from_master = config["poni"]["detector"] == "Dectris"
    poni = config["poni"] | ({"detector": "Detector"} if from_master else {})
    ai = pyFAI.load(poni, type_="FiberIntegrator" if fibre else "AzimuthalIntegrator")
    if ai.detector.shape is None:  # Without one, pyFAI does not turn the solid angle with the orientation.
        ai.detector.shape = frame.shape
    dummy = (-2, 1.5) if from_master else (ai.detector.dummy, ai.detector.delta_dummy)
    data = without_invalid(frame, config, *dummy)
    if config["chi_discontinuity_at_0"]:
        ai.setChiDiscAtZero()
    keys = corrections(ai, config, frame.shape, extra_mask)
    keys |= {"method": tuple(config["method"]), "correctSolidAngle": config["correct_solid_angle"]}
    keys["normalization_factor"] = config["normalization_factor"] * monitor
    if fibre:
        keys |= {key: config[key] for key in ("npt_ip", "npt_oop", "ip_range", "oop_range")}
        keys |= {key: unit_of(config[key]) for key in ("unit_ip", "unit_oop")}
        if config["integration_1d"]:
            return ai.integrate_fiber(data, vertical_integration=config["vertical_integration"], **keys)
        return ai.integrate2d_fiber(data, **keys)
    keys |= {key: config[key] for key in ("radial_range", "azimuth_range")} | config.get("extra_options", {})
    if "quantile" in keys:
        keys["percentile"] = [100 * quantile for quantile in keys.pop("quantile")]
    if config["nbpt_azim"] > 1:
        unit = (unit_of(config["unit"]), unit_of(config.get("azimuth_unit", "chi_deg")))
        return ai.integrate2d(data, config["nbpt_rad"], config["nbpt_azim"], unit=unit, **keys)
    method = config.get("integrator_method", "integrate1d")
    if method == "sigma_clip":
        keys["error_model"] = config["error_model"]
    if (
        method == "medfilt1d_ng"
    ):  # Its sort goes wrong on invalid pixels, and masking them must not move the bins.
        keys["mask"] |= np.isnan(data)
        keys["radial_range"] = keys["radial_range"] or (edges[0], edges[-1] / (1 + 2.0**-23))
    function = {
        name: getattr(ai, name) for name in ("integrate1d", "integrate_radial", "sigma_clip", "medfilt1d_ng")
    }
    return function[method](data, config["nbpt_rad"], unit=unit_of(config["unit"]), **keys)


def compare(ours: Any, theirs: Any, label: str) -> bool:
    """Bins that hold less than a pixel are left out: pyFAI's weights are too coarse there."""
    bins = theirs.count >= 1
    if not bins.any():
        print(f"{label}: no bin holds a whole pixel")
        return False
    expected = theirs.intensity[bins]
    noise = (
        np.sqrt(np.maximum(np.abs(theirs.sum_signal), theirs.count))[bins] / theirs.sum_normalization[bins]
    )
    difference = np.abs(ours[bins] - expected)
    outside = int((~(difference <= 4e-5 * np.abs(expected) + 2e-3 * np.abs(noise))).sum())
    relative = (difference / np.where(expected != 0, np.abs(expected), np.inf)).astype(float)
    print(
        f"{label}: relative difference {np.median(relative):.1e} (median), {relative.max():.1e} (largest); "
        f"{outside} of {bins.sum()} bins outside the tolerance"
    )
    return outside == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", help="a file that ringfold integrate wrote")
    parser.add_argument("--rows", type=int, nargs="+", default=[0], help="the rows to check (default: 0)")
    parser.add_argument("--dataset", default="", help="of the frames in an HDF5 file (default: the largest)")
    parser.add_argument("--mask", help="a further mask for pyFAI, such as MASTER.h5::/path/to/pixel_mask")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    agrees = True
    with h5py.File(arguments.result, "r") as file:
        entry = file["entry"]
        config = json.loads(entry["reduction/input/config"][()])
        if "multi_geometry" in config or int(config.get("sum_frames", 1)) > 1:
            parser.error("rows of several frames are not compared; check a run of single frames")
        for row in arguments.rows:
            path = entry["frames/files"].asstr()[entry["frames/file"][row]]
            frame = read_frames(path, int(entry["frames/index"][row]), arguments.dataset)
            monitor = float(entry["monitor/data"][row]) if "monitor" in entry else 1.0
            for output in config.get("outputs", [{"name": "."}]):
                data = entry[output["name"]]["data"]
                theirs = integrate(config | output, frame, monitor, data["radial_axis_edges"], arguments.mask)
                label = f"row {row}" + (f", {output['name']}" if "outputs" in config else "")
                agrees &= compare(data["I"][row], theirs, label)
    return 0 if agrees else 1


if __name__ == "__main__":
    raise SystemExit(main())
