"""Error bars and an error estimate from the labels already paid for.

Each chosen label was forecast before it was known, which makes it a test case. Chosen labels are
harder than the rest, so their errors count only relative to the deviation that was forecast.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fewsim.arrays import Floats
from fewsim.learning.posterior import NORMAL_MEAN_ERROR

LEVEL = 0.9
"""The probability of the intervals."""
FEWEST_FORECASTS = 30
"""The later half of the forecasts is used, but no fewer than this."""
FEWEST_TO_TRUST = 10
"""With fewer checked forecasts, no decision should rest on the error estimate."""
PRIOR_FORECASTS = 5
"""The model's own error bars weigh as much as this many forecasts."""

_NORMAL_REACH = NormalDist().inv_cdf((1 + LEVEL) / 2)


@dataclass(frozen=True)
class Calibration:
    """Factors on the model's standard deviation.

    Attributes:
        width: Makes the intervals cover LEVEL of the labels.
        mean_error: Gives the expected absolute error.
    """

    width: float = 1.0
    mean_error: float = NORMAL_MEAN_ERROR

    @classmethod
    def of(cls, errors: Floats, stds: Floats) -> "Calibration":
        """From the absolute errors (m,) of forecasts, oldest first, and their deviations (m,)."""
        if not len(errors):
            return cls()
        recent = slice(-max(FEWEST_FORECASTS, len(errors) // 2), None)
        errors, stds = errors[recent], stds[recent]
        trust = len(errors) / (len(errors) + PRIOR_FORECASTS)
        width = np.quantile(errors / stds, LEVEL, method="weibull") / _NORMAL_REACH
        return cls(
            width=float(trust * width + (1 - trust)),
            mean_error=float(trust * errors.sum() / stds.sum() + (1 - trust) * NORMAL_MEAN_ERROR),
        )
