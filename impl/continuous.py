"""Exponential weights in continuous time: the scores grow at the rate of the payoffs."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from lemmacheck.impl.hedge import softmax
from lemmacheck.impl.streams import Array

Rate = Callable[[float, Array], Array]
"""The payoffs at a time, which may depend on the strategy then."""


class Flow(NamedTuple):
    """The solution at the end of each of the solver's steps."""

    times: Array
    scores: Array
    earned: Array
    """∫⟨v, x⟩ so far."""

    @property
    def regret(self) -> Array:
        return np.asarray(self.scores.max(axis=1) - self.earned)


def flow(actions: int, pieces: Iterable[tuple[float, Rate]], precision: float) -> Flow:
    """Solve ẏ = v(t, x) with x = Λ(y) and y(0) = 0.

    Each piece is a duration and a rate that is smooth throughout it. The solver starts afresh at each, so it
    never steps across a jump. `precision` is its absolute and relative tolerance in one step.
    """
    from scipy.integrate import solve_ivp  # Slow to import, and nothing else here needs it.

    def slope(time: float, state: Array, rate: Rate) -> Array:
        x = softmax(state[:-1])
        v = rate(time, x)
        if not np.isfinite(v).all():
            raise ValueError(f"The payoffs must be finite, but at time {time:g} they are {v}.")
        return np.append(v, v @ x)

    times, states = [0.0], [np.zeros(actions + 1)]
    for duration, rate in pieces:
        if not 0 < duration < np.inf:
            raise ValueError(f"A piece must last a positive and finite time, not {duration}.")
        span = times[-1], times[-1] + duration
        solved = solve_ivp(slope, span, states[-1], "DOP853", args=(rate,), rtol=precision, atol=precision)
        if not solved.success:
            raise ArithmeticError(f"The solver stopped at time {solved.t[-1]:g}: {solved.message}")
        times.extend(solved.t[1:])
        states.extend(solved.y.T[1:])
    table = np.array(states)
    return Flow(np.array(times), table[:, :-1], table[:, -1])
