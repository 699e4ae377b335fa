"""How far rounding can move a correct learner. docs/rounding.md derives each term.

The returned dtype does not reveal the precision inside, so every learner is allowed float32's.
"""

from dataclasses import dataclass

import numpy as np

from lemmacheck.properties.learners.phases import Array

UNIT = 2.0**-24
"""The largest relative error of one float32 operation."""


@dataclass(frozen=True)
class Precision:
    """Absolute errors in what was recorded. A log with few digits has larger ones."""

    probability: float = 2 * UNIT
    """One float32 spacing at 1: a probability may have been computed as 1 minus another."""
    payoff: float = 0.0

    def bound_entry_error(self, actions: int) -> float:
        """The error in any one probability: it may be 1 less the sum of all the others."""
        return self.probability + 2 * UNIT * (actions - 2)

    def bound_reading_error(self, size: Array) -> Array:
        """The error in a log-probability, from turning scores of this size into a strategy once.

        Four operations at the scores' size (the step's own rounding, scaling, shifting, the normaliser),
        and eight at size 1 for `exp`, the division and any mixing.
        """
        return UNIT * (4 * size + 8)

    def bound_update_error(self, size: Array, increment: Array | float) -> Array:
        """The error that one update leaves in a score for good.

        Two operations at the scores' size (adding, renormalising), and eight each at the increment's size
        and, for a learner that multiplies weights, at size 1.
        """
        return UNIT * (2 * size + 8 * (1 + increment))

    def bound_estimate_error(
        self, step: float, increment: Array, probability: Array, excess: Array, magnitude: float
    ) -> Array:
        """The error in an increment divided by `probability`, of a strategy that sums to 1 ± `excess`."""
        known = np.maximum(probability - self.probability, 0)
        relative = self.probability / known + excess
        return np.where(
            known > 0, increment * relative + step * (2 * UNIT * magnitude + self.payoff) / known, np.inf
        )

    def bound_log_error(self, size: Array, actions: int) -> Array:
        """The error in a log-probability, once the strategy has been divided by its sum."""
        return self.bound_reading_error(size) + actions * self.probability

    def bound_total_error(self, size: Array, actions: int) -> Array:
        """The error in the sum of a strategy. A normaliser summed in log space rounds at each action."""
        return np.expm1(self.bound_log_error(size, actions) + UNIT * actions * size)

    def bound_regret_error(self, rounds: Array | float, actions: int, magnitude: Array | float) -> Array:
        """The error in a regret that is summed from the record, with payoffs of this `magnitude`."""
        return np.asarray(rounds * (actions * self.probability * magnitude + 2 * self.payoff))

    def bound_bias_cost(self, drift: Array, step: float, spread: float) -> Array:
        """The regret that errors in Hedge's scores can add, if they sum to `drift`.

        An error δ is a bias δ/γ in the signal. `regret-general` charges that twice, and the wider range
        of the signal costs less than δ·`spread` more, where the signals span `spread`.
        """
        return drift * (2 / step + spread)

    def bound_black_box_error(self, rounds: Array, bound: Array, magnitude: float) -> Array:
        """An excess over its bound below this neither refutes a black box nor passes it.

        It is twice the summed error of float32 running totals, but never more than 1% of the bound.
        """
        return np.minimum(2 * UNIT * magnitude * rounds**2, 0.01 * np.abs(bound))
