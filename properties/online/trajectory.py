"""The record of a run, as `play` returns it and as a theorem's functions receive it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.rounding import Precision
from lemmacheck.properties.online.setting import Setting


@dataclass(frozen=True)
class Trajectory:
    """Consecutive rounds of one run. The arrays have a row for each round."""

    strategies: Array
    """(T, A). For a learner that only acts, all the probability is on its draw."""
    payoffs: Array
    """(T, A) gains. Where a bound is on expected regret under `iid`, they are the means."""
    drawn: NDArray[np.int64] | None = None
    start: int = 0
    """How many rounds came before these."""
    observed: Array | None = None
    """`signals`, where they differ from `payoffs`."""

    def __len__(self) -> int:
        return len(self.strategies)

    @property
    def actions(self) -> int:
        return int(self.strategies.shape[1])

    @property
    def signals(self) -> Array:
        """(T, A): the gains that the feedback was made from, with any noise and bias."""
        return self.payoffs if self.observed is None else self.observed

    @cached_property
    def rounds(self) -> Array:
        """(T,), counted from 1."""
        return np.arange(self.start + 1.0, self.start + len(self) + 1)

    @cached_property
    def earned(self) -> Array:
        """(T,): ⟨v_t, x_t⟩."""
        return np.asarray(np.einsum("ta,ta->t", self.payoffs, self.strategies))

    @property
    def regret(self) -> float:
        """Against the best fixed action over these rounds."""
        return float(self.payoffs.sum(axis=0).max() - self.earned.sum())

    def select_drawn(self, values: Array) -> Array:
        """(T,): each round's entry of the (T, A) `values` for the action that was drawn."""
        assert self.drawn is not None
        return values[np.arange(len(self)), self.drawn]

    def importance_weighted(self, values: Array) -> Array:
        """(T, A): the (T,) `values` over the probability of each draw, and 0 for the other actions."""
        estimates = np.zeros_like(self.strategies)
        estimates[np.arange(len(self)), self.drawn] = values / self.select_drawn(self.strategies)
        return estimates

    def select_rows(self, index: Any) -> Trajectory:
        """The trajectory of each array at `index`, such as `slice(count)` for the first rounds."""
        drawn, observed = (None if each is None else each[index] for each in (self.drawn, self.observed))
        return Trajectory(self.strategies[index], self.payoffs[index], drawn, self.start, observed)


@dataclass(frozen=True, kw_only=True)
class Run(Trajectory):
    """What a theorem's functions receive: the whole run, or consecutive chunks if the theorem is `streaming`.

    The methods that take a `key` keep their state between chunks, so call each once a chunk for each key.
    """

    setting: Setting
    parameters: Mapping[str, Any]
    """`actions`, `horizon` and the claim's parameters."""
    precision: Precision
    state: dict[Hashable, Any]

    @property
    def received(self) -> Array:
        """(T, A): the signals as `update` receives them, which are losses under `--losses`."""
        return self.setting.encode_signals(self.signals)

    @property
    def radius(self) -> float:
        """Of the ball: 1, unless the parameter `radius` is set."""
        return float(self.parameters.get("radius", 1))

    def get_state[State](self, key: Hashable, create: Callable[[], State]) -> State:
        """The run's object under `key`, which `create` makes on first use."""
        if key not in self.state:
            self.state[key] = create()
        return self.state[key]  # type: ignore[no-any-return]

    def accumulate_rows(self, key: Hashable, values: Array, operation: np.ufunc = np.add) -> Array:
        """The running sum of `values` from round 1, or their running `np.maximum` or `np.minimum`."""
        result: Array = operation.accumulate(values, axis=0)
        if key in self.state:
            operation(result, self.state[key], out=result)
        self.state[key] = result[-1].copy()
        return result

    def shift_rows(self, key: Hashable, values: Array, initial: ArrayLike = 0.0) -> Array:
        """Each round's previous row of `values`, with `initial` before round 1."""
        result = np.empty_like(values)
        result[0], result[1:] = self.state.get(key, initial), values[:-1]
        self.state[key] = values[-1].copy()
        return result
