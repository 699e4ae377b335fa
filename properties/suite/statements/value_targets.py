"""The value targets of `impl` satisfy the identities that are proved of their definitions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from hypothesis import strategies as st

from lemmacheck.impl import targets
from lemmacheck.impl.targets import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.rounding import UNIT
from lemmacheck.properties.suite.online.vectors import draw_vectors, format_vector
from lemmacheck.theory.compiled import load_compiled

type Target = Callable[..., Array]

STEP_COUNT = 5
SUPPORT = np.linspace(-1, 1, STEP_COUNT)
# Each side takes at most 16 operations for each step or atom, on values below 3 for each step.
TOLERANCE = 2 * (16 * STEP_COUNT) * (3 * STEP_COUNT) * UNIT


@dataclass(frozen=True)
class Rollout:
    """One rollout. Every array has shape (1, 5), and the transition targets take its first step."""

    reward: Array
    value: Array
    next_value: Array
    terminated: targets.Mask
    truncated: targets.Mask
    discount: float
    lam: float
    n: int

    @property
    def inputs(self) -> dict[str, Any]:
        """The keywords of the compiled statements about a rollout."""
        last = self.terminated | self.truncated | (np.arange(STEP_COUNT) == STEP_COUNT - 1)
        arrays = {"rewards": self.reward, "values": self.value, "next_values": self.next_value}
        return arrays | {"terminated": self.terminated, "last": last, "discount": self.discount}

    def __str__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return ", ".join(
            f"{name} = {format_vector(value) if np.ndim(value) else value}" for name, value in values.items()
        )


def build_rollout(
    reward: Array, value: Array, ends: tuple[str, ...], discount: float, lam: float, n: int
) -> Rollout:
    terminated, truncated = (np.array([ends]) == end for end in ("terminated", "truncated"))
    next_value = np.where(terminated | truncated, 1 - np.abs(value), np.roll(value, -1))
    return Rollout(reward[None], value[None], next_value, terminated, truncated, discount, lam, n)


ROLLOUTS = st.builds(
    build_rollout,
    draw_vectors(1.0),
    draw_vectors(1.0),
    st.tuples(*[st.sampled_from(["", "", "terminated", "truncated"])] * STEP_COUNT),
    st.sampled_from([0.5, 0.9, 1.0, 0.0]),
    st.sampled_from([0.5, 0.95, 1.0, 0.0]),
    st.sampled_from([3, 1, 2, STEP_COUNT]),
)


def accumulate_weights(decay: Array) -> Array:
    """Return w with w_1 = 1 and w_{t+1} = decay_t w_t, shaped like `decay`."""
    return np.cumprod(np.insert(decay[:, :-1], 0, 1, axis=1), axis=1)


def compare_masked_return(compute_target: Target, case: Rollout) -> Iterator[Comparison]:
    """The steps that are marked as truncated serve as the masked ones."""
    lemma, mask = load_compiled("td-return-masked"), ~case.truncated
    returns = compute_target(case.reward, case.value, mask, case.discount, case.lam)
    carried = lemma.unroll("carried_values", mask=mask, values=case.value)
    sides = lemma.sides(
        returns=(returns * mask)[0, mask.argmax()],
        carried_values=carried,
        next_values=np.append(carried[:, 1:], 0),
        weights=accumulate_weights(np.where(mask, case.discount * case.lam, 1)),
        **{"mask": mask, "rewards": case.reward, "values": case.value, "discount": case.discount},
    )
    yield Comparison("with the truncated steps masked, the first advantage", *sides, TOLERANCE, equal=True)


def count_masked_steps(reward: Array, value: Array, mask: targets.Mask, discount: float, lam: float) -> Array:
    """Zeroes the reward and value of a masked step, and still discounts across it."""
    return targets.compute_masked_return(reward * mask, value * mask, np.ones_like(mask), discount, lam)


def compare_n_step_return(compute_target: Target, case: Rollout) -> Iterator[Comparison]:
    returns = compute_target(
        case.reward, case.next_value, case.terminated, case.truncated, case.discount, case.n
    )
    inputs = case.inputs | {"last": case.inputs["last"] | (np.arange(STEP_COUNT) == case.n - 1)}
    weights = accumulate_weights(case.discount * ~inputs["last"])
    sides = load_compiled("n-step-return", "errors").sides(**inputs, returns=returns, weights=weights)
    yield Comparison("the first advantage", *sides, TOLERANCE, equal=True)


def cross_episode_ends(reward: Array, next_value: Array, terminated: targets.Mask, *rest: Any) -> Array:
    """Adds up n rewards even if the episode terminates among them."""
    return targets.compute_n_step_return(reward, next_value, np.zeros_like(terminated), *rest)


def compare_v_trace(compute_target: Target, case: Rollout) -> Iterator[Comparison]:
    lemma, arrays = load_compiled("v-trace"), (case.reward, case.value, case.next_value)
    target = compute_target(
        *arrays, case.terminated, case.truncated, np.ones_like(case.value), case.discount, case.lam
    )
    returns = lemma.unroll("returns", **case.inputs, lam=case.lam)
    sides = lemma.sides(values=case.value, corrections=target - case.value, returns=returns)
    yield Comparison("the first on-policy target", *sides, TOLERANCE, equal=True)


def ignore_lambda(*arguments: Any) -> Array:
    """Leaves λ out of the trace, which goes unnoticed at the default of 1."""
    return targets.compute_v_trace(*arguments[:-1])


def compare_double_target(compute_target: Target, case: Rollout) -> Iterator[Comparison]:
    """`next_value` serves as the target network's values, and `value` as the online network's."""
    step = {
        "rewards": case.reward[:, 0],
        "terminated": case.terminated[:, 0],
        "discount": case.discount,
        "n": case.n,
    }
    target = compute_target(
        step["rewards"], case.next_value, case.value, step["terminated"], case.discount, case.n
    )
    lemma, label = load_compiled("q-target", "double"), "with next_q = next_value, the target"
    expected = lemma.value("double_target", **step, next_q=case.next_value, selected=case.value.argmax())
    yield Comparison(label, target, expected, TOLERANCE, equal=True)
    yield Comparison(label, *lemma.sides(**step, next_q=case.next_value, double_target=target), TOLERANCE)


def discount_once(*arguments: Any) -> Array:
    """Does not raise the discount to n."""
    return targets.compute_double_target(*arguments[:-1])


def compare_split(compute_target: Target, case: Rollout) -> Iterator[Comparison]:
    """At a terminal step every atom moves to the reward, so the target is that point's split."""
    points, uniform = case.reward[0], np.full((STEP_COUNT, STEP_COUNT), 1 / STEP_COUNT)
    shares = compute_target(points, uniform, SUPPORT, np.full(STEP_COUNT, True), case.discount)
    for part in ("mass", "mean"):
        sides = load_compiled("linear-split", part).sides(shares=shares, support=SUPPORT, point=points)
        yield Comparison(f"the {part} of a reward's split", *sides, TOLERANCE, equal=True)


def compare_projection(compute_target: Target, case: Rollout) -> Iterator[Comparison]:
    """The probabilities are proportional to 2 + `value`, on 5 atoms from −1 to 1."""
    step = {"rewards": case.reward[:, 0], "terminated": case.terminated[:, 0], "discount": case.discount}
    probabilities = (2 + case.value) / (2 + case.value).sum()
    target = compute_target(step["rewards"], probabilities, SUPPORT, step["terminated"], case.discount)
    for part in ("mass", "mean"):
        lemma = load_compiled("categorical-target", part)
        sides = lemma.sides(**step, target=target, next_probabilities=probabilities, support=SUPPORT)
        yield Comparison(f"the target's {part}", *sides, TOLERANCE, equal=True)


def weight_by_other_neighbour(
    reward: Array, next_probabilities: Array, support: Array, terminated: targets.Mask, discount: float
) -> Array:
    """Weights the floor by the distance to the ceiling and the reverse. On an atom, both distances are 0."""
    atoms = (reward[:, None] + discount * ~terminated[:, None] * support).clip(support[0], support[-1])
    kept = next_probabilities * ~np.isin(atoms, support)
    return targets.compute_categorical_target(reward, kept, support, terminated, discount)


_TABLE: list[tuple[str, Target, Callable[[Target, Rollout], Iterator[Comparison]], Target]] = [
    ("td-return-masked", targets.compute_masked_return, compare_masked_return, count_masked_steps),
    ("n-step-return", targets.compute_n_step_return, compare_n_step_return, cross_episode_ends),
    ("v-trace", targets.compute_v_trace, compare_v_trace, ignore_lambda),
    ("q-target", targets.compute_double_target, compare_double_target, discount_once),
    ("linear-split", targets.compute_categorical_target, compare_split, weight_by_other_neighbour),
    ("categorical-target", targets.compute_categorical_target, compare_projection, weight_by_other_neighbour),
]
PROPERTIES = [
    Property(statement, subject, ROLLOUTS, compare, (faulty,), case_count=25, shrink_budget=15)
    for statement, subject, compare, faulty in _TABLE
]
