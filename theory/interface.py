"""The NumPy functions of a statement, over whatever supplies its compiled programs. It imports no SymPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from lemmacheck.theory.runtime import Array, Program

type Output = Literal["sides", "running", "left", "right", "terms", "value", "recursion", "tuned"]


class CompiledPart(ABC):
    """The numeric interface of one conclusion. Values are given by keyword, as `statement.py` describes."""

    def __init__(self) -> None:
        self._programs: dict[tuple[Output, str, frozenset[str]], Program] = {}

    @abstractmethod
    def compile_output(self, output: Output, name: str, given: frozenset[str]) -> Program:
        """The program for `output`, given those keywords. `name` selects what it is about, or is empty."""

    @property
    @abstractmethod
    def tuned_ceilings(self) -> Mapping[str, float]:
        """The tuned parameters in the order in which they are computed, each with its upper limit."""

    def _get_program(self, output: Output, values: Mapping[str, Any], name: str = "") -> Program:
        if (key := (output, name, frozenset(values))) not in self._programs:
            self._programs[key] = self.compile_output(*key)
        return self._programs[key]

    def sides(self, **values: Any) -> tuple[Array, Array]:
        """Both sides, broadcast together. Free indices of the conclusion are trailing axes."""
        return _broadcast_sides(self._get_program("sides", values)(values))

    def left(self, **values: Any) -> Array:
        """The left side alone, which needs only its own inputs."""
        return self._get_program("left", values)(values)[0]

    def right(self, **values: Any) -> Array:
        """The right side alone, which needs only its own inputs."""
        return self._get_program("right", values)(values)[0]

    def right_terms(self, **values: Any) -> dict[str, Array]:
        """The right side's summands by name, in the order written."""
        program = self._get_program("terms", values)
        return dict(zip(program.outputs, program(values), strict=True))

    def value(self, name: str, /, **values: Any) -> Array:
        """The abbreviation `name`, computed from its definition: `value("potential", scores=y)`."""
        return self._get_program("value", values, name)(values)[0]

    def running(self) -> Callable[..., tuple[Array, Array]]:
        """A function to feed consecutive chunks of rounds. It returns both sides after each of their rounds.

        Rounds are the last axis of the results, and only the sums so far are kept between calls. Give the
        same keywords each time, and no `horizon`.
        """
        totals: dict[int, Array] = {}
        first_keywords: frozenset[str] | None = None

        def process_chunk(**values: Any) -> tuple[Array, Array]:
            nonlocal first_keywords
            if first_keywords is None:
                first_keywords = frozenset(values)
            if first_keywords != values.keys():
                raise TypeError(
                    f"Every chunk needs the keywords of the first: {', '.join(sorted(first_keywords))}."
                )
            return _broadcast_sides(self._get_program("running", values)(values, totals))

        return process_chunk

    def unroll(self, name: str, /, **values: Any) -> Array:
        """Solve the hypothesis `name`, a recursion `G[t] = c[t] + d[t] G[t + 1]`, from the last round back.

        `statement("td-return").unroll("returns", rewards=, next_values=, terminated=, last=, discount=,
        lam=)` is the λ-return of (..., T) arrays. `last` marks each episode's last step and the rollout's.
        """
        offset, slope = np.broadcast_arrays(*self._get_program("recursion", values, name)(values))
        result, slope = np.moveaxis(offset, -1, 0).copy(), np.moveaxis(slope, -1, 0).copy()
        # After the pass with span n, each entry includes the 2n − 1 rounds that follow it.
        span = 1
        while span < len(result):
            result[:-span] += slope[:-span] * result[span:]
            slope[:-span] = slope[:-span] * slope[span:]
            span *= 2
        return np.moveaxis(result, 0, -1)

    def best(self, **sizes: Any) -> dict[str, Any]:
        """The tuned parameters by name, from `actions` and `horizon`. One with a ceiling is clipped to it."""
        values = dict(sizes)
        for name, ceiling in self.tuned_ceilings.items():
            values[name] = np.minimum(self._get_program("tuned", values, name)(values)[0], ceiling)
        return {
            name: value if np.ndim(value) else float(value)
            for name, value in values.items()
            if name not in sizes
        }


def _broadcast_sides(sides: Sequence[Array]) -> tuple[Array, Array]:
    left, right = sides
    if np.shape(left) != np.shape(right):
        left, right = np.broadcast_arrays(left, right)
    return left, right
