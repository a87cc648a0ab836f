"""pyFAI's results: tuples that also have attributes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class _Patterns(tuple[Array, ...]):
    radial: Array
    intensity: Array
    sigma: Array | None
    sem: Array | None
    sum_signal: Array | None
    sum_normalization: Array | None
    sum_normalization2: Array | None
    sum_variance: Array | None
    count: Array | None  # type: ignore[assignment]  # As in pyFAI, it hides the tuple's method.
    method: tuple[str, str, str]
    metadata: Any

    @property
    def std(self) -> Array | None:
        """The scatter of the pixels in each bin, where `sem` is the error of their mean."""
        if self.sigma is None or self.sum_variance is None or self.sum_normalization2 is None:
            return None
        filled = self.sum_normalization2 > 0
        scatter = self.sigma.copy()
        scatter[filled] = np.sqrt(self.sum_variance[filled] / self.sum_normalization2[filled])
        return scatter


class Integrate1dResult(_Patterns):
    """`(radial, intensity)`, and `sigma` third if there is an error model."""

    unit: str


class Integrate2dResult(_Patterns):
    """`(intensity, radial, azimuthal)`, and `sigma` fourth if there is an error model."""

    azimuthal: Array
    unit: tuple[str, str]
    radial_unit: str
    azimuthal_unit: str
