"""Hypothesis strategies for families of tasks. Each draws a short recipe, and NumPy expands it.

A pair of numbers is a range, ends included. Nothing here needs torch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeInt

from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.recipes import Shape, Span
from lemmacheck.properties.rl.strategies import rate_strategy
from lemmacheck.properties.rl.tasks import TaskFamily

Moves = Literal["cycle", "mixing", "rare"]
"""States follow each other in turn; at random; or at random, with the last one seldom reached."""
Curve = Literal["sine", "line"]
Count = Annotated[int, Field(ge=1, le=8)]
"""The sizes that a stored recipe may have."""

SEEDS = st.integers(0, 255)
RARE = 1e-6


def _require_argument(condition: bool, message: str) -> None:
    if not condition:
        raise InvalidArgument(message)


def _build_counts(name: str, span: Shape) -> st.SearchStrategy[int]:
    _require_argument(1 <= span[0] <= span[1], f"{name}={span} must be (low, high), with 1 <= low <= high.")
    return st.integers(*span)


class MdpRecipe(NamedTuple):
    """The few numbers that determine a family of MDPs."""

    tasks: Count
    states: Count
    actions: Count
    discount: Annotated[float, Field(ge=0, lt=1)]
    moves: Moves
    ends: Annotated[float, Field(ge=0, le=1)]
    random_rewards: bool
    spread: Annotated[float, Field(ge=0, le=1)]
    seed: NonNegativeInt

    def build_family(self) -> TaskFamily:
        tasks, states, actions, discount, moves, ends, random_rewards, spread, seed = self
        rng = np.random.default_rng(seed)

        def sample_distributions(*shape: int) -> Array:
            """Distributions over the last axis, for each task. They differ from a shared one by `spread`."""
            shared, own = (rng.dirichlet(np.ones(shape[-1]), (count, *shape[:-1])) for count in (1, tasks))
            return (1 - spread) * shared + spread * own

        start, following = sample_distributions(states), sample_distributions(states, actions, states)
        if moves == "cycle":
            following = np.broadcast_to(np.roll(np.eye(states), 1, axis=1)[:, None], following.shape)
        elif moves == "rare":
            for table in (start, following):
                table[..., -1] *= RARE
                table /= table.sum(axis=-1, keepdims=True)
        reward_law = sample_distributions(states, actions, 2)
        low, high = ((0.0, 1.0), (-1.0, 1.0), (-0.5, 3.0))[seed % 3]
        facts = [
            f"discount {discount:g}",
            f"{'random' if random_rewards else 'fixed'} rewards of {low:g} or {high:g}",
            f"a step ends its episode with probability {ends:g}",
            *[{"cycle": "states in a cycle", "mixing": "random moves", "rare": "a rare state"}[moves]]
            * (states > 1),
            *["near-identical tasks"] * (spread < 1 and tasks > 1),
        ]
        return TaskFamily(
            prior=np.full(tasks, 1 / tasks),
            start=start,
            policy=sample_distributions(states, actions),
            rewards=np.array([low, high]),
            reward_probabilities=reward_law if random_rewards else np.eye(2)[reward_law.argmax(axis=-1)],
            moves=following,
            ends=np.full((tasks, states, actions), ends),
            discount=discount,
            description=", ".join(facts),
        )


def mdp_recipes(
    *,
    tasks: Shape = (1, 4),
    states: Shape = (1, 5),
    actions: Shape = (1, 3),
    discount: Span = (0.0, 0.9999),
    moves: Sequence[Moves] = ("cycle", "mixing", "rare"),
    ends: Sequence[float] = (1.0, 0.0, 0.3, 0.01),
    random_rewards: Sequence[bool] = (False, True),
) -> st.SearchStrategy[MdpRecipe]:
    """The recipes of `mdp_families`, which a case can store."""
    _require_argument(
        0 <= discount[0] <= discount[1] < 1, f"discount={discount} must be a range within [0, 1)."
    )
    _require_argument(
        all(0 <= probability <= 1 for probability in ends), f"ends={ends} must be probabilities, from 0 to 1."
    )
    _require_argument(
        set(moves) <= {"cycle", "mixing", "rare"}, f"moves={moves} may hold cycle, mixing and rare."
    )
    return st.builds(
        MdpRecipe,
        _build_counts("tasks", tasks),
        _build_counts("states", states),
        _build_counts("actions", actions),
        rate_strategy(discount),
        *(st.sampled_from(list(choices)) for choices in (moves, ends, random_rewards, (1.0, 1.0, 1e-3))),
        SEEDS,
    )


def mdp_families(**ranges: Any) -> st.SearchStrategy[TaskFamily]:
    """Finite MDPs with a fixed policy each, which `TaskFamily` solves exactly.

    They include near-identical tasks, rare states and discounts near 1.

    Args:
        **ranges: `tasks`, `states`, `actions` and `discount`, as (low, high); and the values to draw from for
            `moves`, for `random_rewards` and for `ends`, the probability that a step terminates.
    """
    return mdp_recipes(**ranges).map(MdpRecipe.build_family)


def _build_bandits(tasks: int, states: int, arms: int, concentration: float, seed: int) -> TaskFamily:
    means = np.random.default_rng(seed).dirichlet(np.full(arms, concentration), (tasks, states))
    shown = f" with means {means[:, 0].round(2).tolist()}" if states == 1 and means.size <= 8 else ""
    return replace(TaskFamily.bandits(means), description=f"Bernoulli bandits{shown}")


def bandit_families(
    *, tasks: Shape = (1, 8), arms: Shape = (2, 6), states: Shape = (1, 1)
) -> st.SearchStrategy[TaskFamily]:
    """Bernoulli bandits whose `mean_rewards` are Dirichlet draws: flat, lopsided, or nearly equal."""
    sizes = _build_counts("tasks", tasks), _build_counts("states", states), _build_counts("arms", arms)
    return st.builds(_build_bandits, *sizes, st.sampled_from([1.0, 0.3, 1000.0]), SEEDS)


@dataclass(frozen=True)
class Curves:
    """Regression tasks: y = a sin(x + b) + cx + d, for x from −5 to 5."""

    parameters: Array
    """One row (a, b, c, d) to a task, as the families `sine` and `sine-linear` take them."""

    def labels(self, x: ArrayLike) -> Array:
        """The (tasks, N) labels of (N,) shared inputs, or of (tasks, N) inputs."""
        a, b, c, d = self.parameters.T[..., None]
        labels: Array = a * np.sin(x + b) + c * np.asarray(x) + d
        return labels


def regression_families(
    *, tasks: Shape = (1, 8), kinds: Sequence[Curve] = ("sine", "line")
) -> st.SearchStrategy[Curves]:
    """Sines of amplitude 1 to 5 and phase 0 to π, and lines of slope and intercept −3 to 3."""
    zero, coefficient = st.just(0.0), st.floats(-3, 3, width=32)
    rows = {
        "sine": st.tuples(st.floats(1, 5, width=32), st.floats(0, np.pi), zero, zero),
        "line": st.tuples(zero, zero, coefficient, coefficient),
    }
    _require_argument(bool(kinds) and set(kinds) <= rows.keys(), f"kinds={kinds} may hold sine and line.")
    return _build_tables(st.one_of([rows[kind] for kind in kinds]), tasks).map(Curves)


def cartpole_families(*, tasks: Shape = (1, 8), half_length: Span = (0.5, 5.0)) -> st.SearchStrategy[Array]:
    """Poles' half-lengths in metres (Gymnasium's `length`), of shape (tasks, 1) as `cartpole` takes them."""
    _require_argument(
        0 < half_length[0] <= half_length[1], f"half_length={half_length} must be a positive range."
    )
    return _build_tables(st.tuples(st.floats(*half_length)), tasks)


def _build_tables(row: st.SearchStrategy[tuple[float, ...]], tasks: Shape) -> st.SearchStrategy[Array]:
    _build_counts("tasks", tasks)
    return st.lists(row, min_size=tasks[0], max_size=tasks[1]).map(np.array)
