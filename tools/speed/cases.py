"""What is measured, and the speed that each case aims for."""

from dataclasses import dataclass

RADIAL_BINS = 1000
AZIMUTHAL_BINS = 360
POLARIZATION = 0.99


@dataclass(frozen=True)
class Case:
    name: str
    label: str
    scene: str
    target: float  # Times pyFAI.
    frames: int = 512
    pyfai_frames: int = 16
    corrected: bool = False  # Mask, flat, polarization and Poisson errors.
    cake: bool = False
    reducer: str = "mean"

    @property
    def split(self) -> str:
        # With splitting, pyFAI's bins share their rejections, and it warns that the result is wrong.
        return "no" if self.reducer == "sigma-clip" else "full"

    @property
    def error_model(self) -> str | None:
        if self.reducer == "sigma-clip":
            return "azimuthal"
        return "poisson" if self.corrected else None


CASES = (
    Case("tutorial", "`tutorial`", "tutorial", 30),
    Case("powder", "`powder`", "powder", 20),
    Case("sparse", "`sparse`", "sparse", 30),
    Case("lit", "`lit`: uint16, 0.5% of the pixels lit", "lit", 55),
    Case("corrected", "`powder` with mask, flat, polarization, Poisson errors", "powder", 15, corrected=True),
    Case("cake", "`powder`, 1000 x 360 cake", "powder", 8, frames=256, pyfai_frames=12, cake=True),
    Case("clip", "`powder`, sigma clipping", "powder", 4, frames=32, pyfai_frames=6, reducer="sigma-clip"),
    Case("median", "`powder`, median", "powder", 2, frames=16, pyfai_frames=2, reducer="median"),
    Case(
        "small", "`small`: 100,000 frames of 256 x 256 uint16", "small", 20, frames=100_000, pyfai_frames=2000
    ),
)


def case_named(name: str) -> Case:
    return next(case for case in CASES if case.name == name)
