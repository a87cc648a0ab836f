"""Writes config/detectors.json and config/sensors.json from the installed pyFAI.

Usage: python tools/detector_tables.py FOLDER

Each model is measured: uneven rows and columns are listed, any other model whose pixels are off the grid is
marked so, and the script stops if no rule of the table gives a model's mask.
"""

import json
import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyFAI
from pyFAI.detectors import ALL_DETECTORS, sensors


def is_on_grid(detector: Any) -> bool:
    if not (detector.uniform_pixel and detector.IS_FLAT):
        return False
    rows, columns = (np.linspace(0, extent - 1, 7).round() for extent in detector.shape)
    grid = np.meshgrid(rows, columns, indexing="ij")
    along1, along2, _ = detector.calc_cartesian_positions(*grid)
    return bool(
        np.allclose(along1, (grid[0] + 0.5) * detector.pixel1, rtol=1e-6, atol=0)
        and np.allclose(along2, (grid[1] + 0.5) * detector.pixel2, rtol=1e-6, atol=0)
    )


def mask_rule(detector: Any) -> dict[str, Any]:
    mask = detector.mask
    if mask is None or not mask.any():
        return {"border": "spline"} if type(detector).__name__ == "FReLoN" else {}
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    if hasattr(detector, "MODULE_GAP"):
        (height, width), gap = detector.MODULE_SIZE, detector.MODULE_GAP
        inside = np.flatnonzero(mask[0, :width]).tolist()
        rule = {"module": [height, width], "gap": gap} | ({"masked_module_columns": inside} if inside else {})
        place = columns % (width + gap[1])
        expected = (rows % (height + gap[0]) >= height) | (place >= width) | np.isin(place, inside)
    else:
        rule = {"border": "disc"}
        radius = mask.shape[0] // 2
        expected = np.hypot(rows + 0.5 - radius, columns + 0.5 - mask.shape[1] // 2) > radius
    if not np.array_equal(mask != 0, expected):
        raise SystemExit(f"no rule gives the mask of {detector.name}")
    return rule


def uneven_lines(begins: Any, ends: Any, pixel: float, masked: Any) -> dict[str, Any]:
    """pyFAI's corners are float32, so lengths are rounded to 0.1 micrometre."""
    sizes, gaps = (ends - begins).round(7), (begins - np.append(0, ends[:-1])).round(7)
    lines = {
        "size": {str(line): size for line, size in enumerate(sizes.tolist()) if size != round(pixel, 7)},
        "gap_before": {str(line): gap for line, gap in enumerate(gaps.tolist()) if gap},
        "masked": np.flatnonzero(masked).tolist(),
    }
    return {key: value for key, value in lines.items() if value}


def uneven_rule(detector: Any) -> dict[str, Any] | None:
    """For a flat model whose rectangular pixels lie in rows and columns."""
    # Jungfrau8M calls its pixels uniform, yet places them unevenly. Jungfrau_16M_cor needs a geometry file.
    if detector.uniform_pixel or type(detector).__name__ == "Jungfrau_16M_cor":
        return None
    if not detector.IS_FLAT or detector.CORNERS != 4:
        return None
    corners = detector.get_pixel_corners().astype(float)
    along1, along2 = corners[:, :1, :, 1], corners[:1, :, :, 2]
    mask = np.zeros(detector.shape, bool) if detector.mask is None else detector.mask != 0
    rows, columns = mask.all(axis=1), mask.all(axis=0)
    if (corners[..., 1] != along1).any() or (corners[..., 2] != along2).any():
        return None
    if not np.array_equal(mask, rows[:, None] | columns):
        raise SystemExit(f"no rule gives the mask of {detector.name}")
    return {
        "shape": detector.max_shape,
        "pixel": [detector.pixel1, detector.pixel2],
        "rows": uneven_lines(along1[:, 0, 0], along1[:, 0, 2], detector.pixel1, rows),
        "columns": uneven_lines(along2[0, :, 0], along2[0, :, 2], detector.pixel2, columns),
    }


def model_entry(model: Any, aliases: list[str]) -> dict[str, Any]:
    distinct: dict[str, str] = {}
    for name in [model.__name__, *aliases]:
        distinct.setdefault(name.lower().translate(str.maketrans("", "", " _-")), name)
    entry: dict[str, Any] = {"names": list(distinct.values())}
    detector = model()
    if detector.max_shape is None:
        return entry
    if not is_on_grid(detector):
        return entry | (uneven_rule(detector) or {"uniform": False})
    binning = detector.binning[0]
    entry |= {"shape": detector.max_shape, "pixel": [detector.pixel1 / binning, detector.pixel2 / binning]}
    optional = {
        "usual_binning": binning if binning > 1 else None,
        "binned_pixel": getattr(model, "BINNED_PIXEL_SIZE", None),
        "plate_pixel": getattr(model, "VALID_SIZE", None),
        "dummy": detector.dummy,
        "delta_dummy": detector.delta_dummy,
    }
    return entry | mask_rule(detector) | {key: value for key, value in optional.items() if value is not None}


def detector_table() -> str:
    aliases: dict[Any, list[str]] = {}
    for name, model in ALL_DETECTORS.items():
        aliases.setdefault(model, []).append(name)
    entries = [model_entry(model, names) for model, names in aliases.items()]
    # For a geometry that comes from a master file, which has its own sizes and mask.
    entries.append({"names": ["Dectris"], "dummy": -2, "delta_dummy": 1.5})
    lines = ",\n".join("  " + json.dumps(entry) for entry in entries)
    source = f"Measured from pyFAI {pyFAI.version} by tools/detector_tables.py"
    return f'{{"version": 1, "source": "{source}", "detectors": [\n{lines}\n]}}\n'


def sensor_table() -> str:
    lines = []
    for name, material in sensors.ALL_MATERIALS.items():
        points = np.vstack(list(material._data.values()))
        points = points[points[:, 0] <= 1000]
        entry = {
            "density_g_cm3": material.rho,
            "energy_kev": points[:, 0].round(9).tolist(),
            "mass_attenuation_cm2_g": points[:, 1].tolist(),
        }
        lines.append(f'  "{name}": {json.dumps(entry)}')
    source = f"X-ray mass attenuation coefficients (NIST), at the energies that pyFAI {pyFAI.version} uses"
    return f'{{"version": 1, "source": "{source}", "materials": {{\n' + ",\n".join(lines) + "\n}}\n"


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    logging.disable(logging.WARNING)
    folder = Path(sys.argv[1])
    (folder / "detectors.json").write_text(detector_table())
    (folder / "sensors.json").write_text(sensor_table())


if __name__ == "__main__":
    main()
