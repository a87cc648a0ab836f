"""Fast azimuthal integration of X-ray detector frames, with pyFAI's calls and numbers.

ai = ringfold.load("geometry.poni")
q, intensity = ai.integrate1d(frames, 1000)
result = ringfold.integrate("scan_master.h5", poni="geometry.poni", output="patterns.h5")
"""

from ._core import version as __version__
from ._errors import Error
from ._integrator import AzimuthalIntegrator, load
from ._jobs import analyze, integrate, reduce, tomo
from ._result import open

__all__ = [
    "AzimuthalIntegrator",
    "Error",
    "__version__",
    "analyze",
    "integrate",
    "load",
    "open",
    "reduce",
    "tomo",
]
