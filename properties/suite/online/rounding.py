"""What float64 rounding can do to the code in `impl`, and to the compiled statements that check it.

Each bound counts operations to first order. A sum of n terms costs n roundings at the size of its terms'
total, and `exp` and `log` are allowed 4 each.
"""

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.streams import Array, Number

UNIT = 2.0**-53
"""The largest relative error of one operation."""


def sum_norms(*values: ArrayLike) -> float:
    """Return the sum of the sup norms of `values`."""
    return sum(float(np.abs(np.asarray(each)).max()) for each in values)


def bound_strategy_error(actions: int) -> float:
    """Return the error in the 1-norm of a softmax, whatever the scores' size.

    A weight exp(−d) is off by d + 4 roundings, in the numerator and again in the sum. The mean of d is at
    most the entropy, log A ≤ A. The sum adds A, and dividing 2.
    """
    return UNIT * (3 * actions + 10)


def bound_potential_error(actions: int, scores: float) -> float:
    """Return the error in Φ: the normaliser's, 4 log A for `log`, and 2 roundings of size `scores`."""
    return bound_strategy_error(actions) + UNIT * (5 * actions + 2 * scores)


def bound_hessian_error(actions: int) -> float:
    """Return the error summed over the entries of diag(x) − xxᵀ.

    That holds x three times and has a 1-norm below 2. The result includes
    the A² roundings at that size of a quadratic form in a vector of norm 1.
    """
    return 3 * bound_strategy_error(actions) + 2 * UNIT * (actions**2 + 4)


def bound_regret_error(rounds: Number, actions: int, step: float, signal: float) -> Array:
    """Return the error in Hedge's regret less its bound, on signals of size m.

    Round t rounds scores of size γmt after at most 4 operations on its own signal, so it is exact Hedge
    with a bias of m(t + 4) roundings. `regret-general` charges a bias b at most (2 + γm)b. Adding up the
    regret and the variance term costs as much again, and reading each strategy costs m times its error.
    """
    biases = UNIT * signal * rounds * (rounds + 9) / 2
    readings = signal * rounds * (bound_strategy_error(actions) + UNIT * actions)
    return np.asarray(2 * (2 + step * signal) * biases + readings + 6 * UNIT * np.log(actions) / step)
