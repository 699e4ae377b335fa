"""Payoff paths in continuous time: pieces that are smooth, with jumps between them."""

from dataclasses import dataclass, replace

import numpy as np
from hypothesis import strategies as st

from lemmacheck.impl.continuous import Rate
from lemmacheck.impl.streams import Array
from lemmacheck.properties.suite.online.rounding import sum_norms
from lemmacheck.properties.suite.online.vectors import draw_vectors, format_vector

STEP_TOLERANCE = 1e-9
"""The error that one of the solver's steps may make, relative to 1 plus the size of the solution."""
SOLVER_TOLERANCE = STEP_TOLERANCE / 100
"""What the solver is asked for. It only estimates its error, and an estimate can fall short."""


@dataclass(frozen=True)
class Piece:
    """v(t) = `level` + `amplitude` sin(`frequency` t) − `reaction` x(t)."""

    duration: float
    level: Array
    amplitude: Array
    frequency: float = 1.0
    reaction: float = 0.0

    def compute_rate(self, time: float, strategy: Array) -> Array:
        return np.asarray(
            self.level + self.amplitude * np.sin(self.frequency * time) - self.reaction * strategy
        )

    def __str__(self) -> str:
        angle = "t" if self.frequency == 1 else f"{self.frequency:g}t"
        wave = f" + {format_vector(self.amplitude)} sin({angle})" if self.amplitude.any() else ""
        reaction = f" − {self.reaction:g} x(t)" if self.reaction else ""
        return f"v(t) = {format_vector(self.level)}{wave}{reaction} for a time of {self.duration:g}"


@dataclass(frozen=True)
class PayoffPath:
    parts: tuple[Piece, ...]

    @property
    def actions(self) -> int:
        return len(self.parts[0].level)

    @property
    def pieces(self) -> list[tuple[float, Rate]]:
        """As `lemmacheck.impl.continuous.flow` takes them."""
        return [(part.duration, part.compute_rate) for part in self.parts]

    def bound_solver_error(self, step_count: int) -> float:
        """Return the error in the regret's identity, if no step exceeds `STEP_TOLERANCE`.

        The solver measures that as a root mean square over A + 1 entries. The exact flow conserves
        ∫⟨v, x⟩ − Φ(y) from any start, so errors in it add and never grow, and it moves by at most twice the
        largest error of an entry.
        """
        scale = sum(
            part.duration * sum_norms(part.level, part.amplitude, part.reaction) for part in self.parts
        )
        return float(2 * step_count * np.sqrt(self.actions + 1) * STEP_TOLERANCE * (1 + scale))

    def __str__(self) -> str:
        return ", then ".join(map(str, self.parts))


def _build_path(action_count: int, pieces: list[Piece]) -> PayoffPath:
    index = slice(action_count)
    return PayoffPath(
        tuple(replace(each, level=each.level[index], amplitude=each.amplitude[index]) for each in pieces)
    )


def payoff_paths() -> st.SearchStrategy[PayoffPath]:
    """Return a strategy for paths of up to three `Piece`s, for 2 to 5 actions."""
    pieces = st.builds(
        Piece,
        st.sampled_from([1.0, 0.1, 3.0, 10.0]),
        draw_vectors(1.0, 3.0),
        draw_vectors(0.0, 1.0),
        st.sampled_from([1.0, 0.3, 3.0]),
        st.sampled_from([0.0, 0.0, 1.0, 3.0]),
    )
    return st.builds(_build_path, st.sampled_from([2, 3, 5]), st.lists(pieces, min_size=1, max_size=3))
