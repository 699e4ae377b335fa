"""Estimates from a log's values how far they can be from the ones that the learner used.

The text is no guide: numbers rounded to 3 decimals may be printed with 6 or 18.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lemmacheck.properties.learners.phases import Array

_SAMPLE_SIZE = 10_000
_MAX_DIGITS = 8
"""More digits than this are below float32's spacing, which every tolerance already allows."""
_WINDOW_SIZE = 16
"""This many consecutive distinct values lack their last decimal by chance with probability 10⁻¹⁶."""


def estimate_errors(strategies: Array, payoffs: Array, payoff_width: float) -> tuple[float, float]:
    """Return the largest recording error in `strategies` (T, A), and in `payoffs` (T, A) or (T, 1).

    `payoff_width` is the length of the payoffs' range.
    """
    strategies, payoffs = _sample_rows(strategies), _sample_rows(payoffs)
    probability_unit, payoff_unit = estimate_unit(strategies), estimate_unit(payoffs)
    if np.isin(strategies, (0, 1)).all():
        probability_unit = 0.0
    levels = np.unique(payoffs) * 20 / payoff_width
    if payoff_unit >= 1 and payoff_width <= 20:
        payoff_unit = 0.0
    elif np.allclose(levels, levels.round(), rtol=0, atol=1e-5) and (
        len(levels) < 9 or (levels.round() % 2).any()
    ):
        # Payoffs such as 0.25 and 0.5 do not fill a decimal grid, as rounded ones would.
        payoff_unit = min(payoff_unit, probability_unit * payoff_width)
    # Rounding errs by half a unit. Truncation errs by a whole one, and no sum then exceeds 1.
    totals = strategies.sum(axis=1)
    is_truncated = totals.max() <= 1 + 1e-7 and 1 - totals.min() > max(probability_unit / 2, 1e-7)
    return (probability_unit, payoff_unit) if is_truncated else (probability_unit / 2, payoff_unit / 2)


def _sample_rows(values: Array) -> Array:
    """Return the first rows of `values` (T, N), followed by evenly spaced later ones."""
    count = max(2 * _WINDOW_SIZE, _SAMPLE_SIZE // values.shape[1])
    return np.concatenate([values[:count], values[count :: len(values) // count + 1]])


def estimate_unit(sample: Array) -> float:
    """Return the coarsest spacing that fits `sample`, of fixed decimals, significant digits or float16."""
    values = np.abs(sample.ravel(order="F"))
    values = values[(values > 1e-300) & (values < np.inf)]
    # Keep the first of any values that agree to float32's precision, such as those that converge to 1.
    values = values[np.sort(np.unique(np.round(np.log2(values) * 2**20), return_index=True)[1])]
    if not len(values):
        return 1.0
    exponents = np.floor(np.log10(values) + 1e-7) + 1
    scaled = values / 10**exponents * 10.0 ** np.arange(1, _MAX_DIGITS)[:, None]
    # A rounded value may have been stored as float32.
    digits = _MAX_DIGITS - np.logical_or.accumulate(abs(scaled - scaled.round()) <= scaled * 2**-23).sum(
        axis=0
    )
    # Windows find a column or a stretch of rounds that has a coarser format than the rest.
    decimals = sliding_window_view(digits - exponents, min(_WINDOW_SIZE, len(values))).max(axis=1).min()
    largest_exponent = np.ceil(np.log10(values.max()) - 1e-7)
    unit = float(10 ** max(-decimals, largest_exponent - digits.max()))
    if unit < 1e-4 and np.allclose(values.astype(np.float16), values, rtol=0, atol=unit):
        unit += float(np.spacing(np.float16(values.max() * 0.999)))
    return unit
