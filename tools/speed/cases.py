"""What is measured."""

from dataclasses import dataclass

RADIAL_BINS = 1000
AZIMUTHAL_BINS = 360
POLARIZATION = 0.99
USUAL_CODEC = "bitshuffle-lz4"


@dataclass(frozen=True)
class Case:
    name: str
    label: str
    scene: str
    frames: int = 512
    pyfai_frames: int = 16
    codec: str = USUAL_CODEC
    corrected: bool = False  # Mask, flat and polarization.
    poisson: bool = False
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
        return "poisson" if self.poisson else None


CASES = (
    Case("tutorial", "`tutorial`", "tutorial"),
    Case("powder", "`powder`", "powder"),
    Case("sparse", "`sparse`", "sparse"),
    Case("lit", "`lit`: uint16, 0.5% of the pixels lit", "lit"),
    Case("lit-errors", "`lit` with Poisson errors", "lit", poisson=True),
    Case(
        "corrected",
        "`powder` with mask, flat, polarization and Poisson errors",
        "powder",
        corrected=True,
        poisson=True,
    ),
    Case("cake", "`powder`, 1000 x 360 cake", "powder", frames=256, pyfai_frames=12, cake=True),
    Case("clip", "`powder`, sigma clipping", "powder", pyfai_frames=6, reducer="sigma-clip"),
    Case("median", "`powder`, median", "powder", frames=128, pyfai_frames=2, reducer="median"),
    Case("zstd", "`powder` in bitshuffle-zstd", "powder", frames=256, codec="bitshuffle-zstd"),
    Case("small", "`small`: 100,000 frames of 256 x 256 uint16", "small", frames=100_000, pyfai_frames=2000),
)


def case_named(name: str) -> Case:
    return next(case for case in CASES if case.name == name)
