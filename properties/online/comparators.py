"""The regret after each round against each class of comparators, as a (T, K) array.

A column is one comparator that a test in expectation can freeze, or the best of the whole class.
"""

import numpy as np

from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.trajectory import Run


def compute_regrets(run: Run) -> Array:
    """Against the comparators that `run.setting` names."""
    if run.setting.comparator == "swap":
        return _compute_swap_regret(run)[:, None]
    totals = run.accumulate_rows("payoffs", run.payoffs)
    if run.setting.domain == "ball":
        totals = run.radius * np.linalg.norm(totals, axis=1, keepdims=True)
    elif run.setting.comparator == "switching":
        totals = _compute_switching_totals(run, totals).max(axis=1, keepdims=True)
    return totals - run.accumulate_rows("earned", run.earned)[:, None]


def _compute_switching_totals(run: Run, totals: Array) -> Array:
    """The best total of a sequence that ends at each action. Each pass allows one more switch."""
    best = totals
    for switch in range(int(run.parameters["switches"])):
        gains = best.max(axis=1, keepdims=True) - totals
        best = totals + run.accumulate_rows(("switch", switch), gains, np.maximum)
    return best


def _compute_swap_regret(run: Run) -> Array:
    """Under the frozen map `swaps`, or else the best map. gains[t, a, b] is from playing b in place of a."""
    if (swaps := run.parameters.get("swaps")) is not None:
        swapped = np.einsum("ta,ta->t", run.strategies, run.payoffs[:, swaps])
        return run.accumulate_rows("swapped", swapped - run.earned)
    best, size = [], max(1, 2**17 // run.actions**2)
    for start in range(0, len(run), size):
        gains = run.strategies[start : start + size, :, None] * run.payoffs[start : start + size, None, :]
        best.append(run.accumulate_rows("swap gains", gains).max(axis=2).sum(axis=1))
    return np.concatenate(best) - run.accumulate_rows("earned", run.earned)
