"""Sequential tests, and the false-alarm budget that they share."""

import math
from dataclasses import dataclass, field

import numpy as np

FALSE_ALARM = 1e-6
"""The most probability of refuting a correct subject, over all the statistical tests of one check."""
THOROUGH_SEARCH_COUNT = 8
SEARCH_FALSE_ALARM = FALSE_ALARM / THOROUGH_SEARCH_COUNT
"""The share of one search. A domain divides it among that search's tests."""

# Each betting fraction is a share of the largest that keeps the martingale nonnegative, and has a weight.
_FRACTIONS = np.array([1.0, 0.6, 0.3, 0.1, 0.03])
_WEIGHTS = np.array([1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 16])


def compute_student_quantile(degrees: int) -> float:
    """Return Student's 97.5% quantile to 0.2%, from Fisher's expansion, without importing SciPy."""
    if degrees < 3:
        return (12.706, 4.3027)[degrees - 1]
    return float(np.polyval([1.5895, 2.5559, 2.8225, 2.3723, 1.96], 1 / degrees))


@dataclass
class SequentialMeanTest:
    """Tests that the mean of independent samples, which are never below `lowest`, is at most `bound`.

    Under that hypothesis the statistic is a nonnegative supermartingale that starts at 1. By Ville's
    inequality it ever reaches 1/`level` with probability at most `level`, under any stopping rule.
    """

    bound: float
    lowest: float
    level: float
    samples: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._martingales = np.ones_like(_WEIGHTS)
        self._total = 0.0

    def add_sample(self, sample: float) -> None:
        self.samples.append(sample)
        self._total += sample
        excess = (sample - self.bound) / max(self.bound - self.lowest, 1e-9)
        self._martingales *= np.maximum(0, 1 + _FRACTIONS * excess)

    @property
    def is_rejected(self) -> bool:
        return bool(self._martingales @ _WEIGHTS >= 1 / self.level)

    def may_reject_within(self, sample_count: int) -> bool:
        """Return whether, at its growth rate so far, it rejects within `sample_count` samples in all."""
        count = len(self.samples)
        return count < sample_count and bool(self._martingales.max() >= self.level ** (-count / sample_count))

    @property
    def mean(self) -> float:
        return self._total / len(self.samples)

    def compute_interval(self) -> tuple[float, float]:
        """Return Student's 95% interval for the mean. It is descriptive: only `is_rejected` refutes."""
        count = len(self.samples)
        if count < 2:
            return self.lowest, math.inf
        margin = float(compute_student_quantile(count - 1) * np.std(self.samples, ddof=1) / math.sqrt(count))
        return self.mean - margin, self.mean + margin
