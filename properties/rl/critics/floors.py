"""Compares a critic's exact loss, over every history of a bandit family, with the two floors."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from lemmacheck.properties.engine.claim import CaseResult
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.results import Chart
from lemmacheck.properties.engine.search import Search
from lemmacheck.properties.engine.shrinking import Shrinker
from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.critics.builder import Build
from lemmacheck.properties.rl.critics.checker import BLIND_FLOOR, FLOOR, GAIN, SMALL_SIZE_COUNT, CriticChecker
from lemmacheck.properties.rl.critics.leaks import compute_tolerance
from lemmacheck.properties.rl.laws import Histories
from lemmacheck.properties.rl.outputs import OutputError
from lemmacheck.properties.rl.tasks import TaskFamily
from lemmacheck.theory.compiled import load_compiled

_MAX_HISTORIES, _MAX_FAMILY_HISTORIES, _MAX_STORED_HISTORIES = 1300, 5000, 100_000
_MAX_PADDED_STEPS = 100_000
_LEAK_CAUSE = "No causal critic gets below the reward's noise: it sees the reward that it predicts."
_CAUSES = {
    FLOOR: _LEAK_CAUSE,
    BLIND_FLOOR: _LEAK_CAUSE,
    GAIN: "It makes too little use of the trace on this family. Train it for longer, or on this family.",
}


@dataclass
class FloorResult(CaseResult):
    curves: dict[str, Array] | None = None
    """The exact loss and both floors, at each step."""


class FloorCase(Build):
    kind: Literal["floor"] = "floor"
    means: (
        Annotated[list[list[list[Annotated[float, Field(ge=0, le=1)]]]], Field(min_length=1, max_length=100)]
        | None
    )
    """Each task's probability of a reward, (K, S, A), or None for the tasks of `--family`."""
    steps: int = Field(ge=1, le=16)

    @model_validator(mode="after")
    def _validate_family(self) -> Self:
        if self.means is not None and np.shape(self.means)[1:] != (self.states, self.actions):
            raise ValueError("each task needs a mean for every state and action")
        if (2 * self.states * self.actions) ** self.steps > _MAX_STORED_HISTORIES:
            raise ValueError("the family has too many histories to list")
        return self

    def evaluate_case(self, checker: CriticChecker) -> FloorResult:
        means = checker.family_means if self.means is None else np.array(self.means)
        if means is None or means.shape[1:] != (self.states, self.actions):
            raise SetupError(f"The case needs a --family with {self.actions} arms.")
        histories = Histories(TaskFamily.bandits(means), self.steps)
        batch = checker.pad_batch(
            np.array([histories.state, histories.action, histories.reward], dtype=np.float64)
        )
        checker.recorder.add_rounds(batch[0].size)
        try:
            predictions = checker.factory.build_critic(self).predict_values(batch)[:, : self.steps]
        except OutputError:
            return FloorResult()  # The trials report it.
        losses, floors = histories.compute_losses(predictions), histories.compute_floors()
        loss, floor, blind_floor = losses.mean(), floors.mean(), histories.blind_floor()
        # A prediction that rounds towards its reward by ε lowers the loss by at most 2ε.
        tolerance = 2 * compute_tolerance(predictions, batch)
        # A first step has no trace, so every critic is blind there.
        blind_sides = load_compiled(BLIND_FLOOR, "floor").sides(blind_floor=blind_floor, loss=losses[0])
        comparisons = [
            Comparison(
                FLOOR,
                *load_compiled(FLOOR).sides(floor=floor, loss=loss),
                tolerance,
                label="the floor, against the exact loss:",
            ),
            Comparison(
                BLIND_FLOOR, *blind_sides, tolerance, label="the floor, against the exact loss with no trace:"
            ),
        ]
        gap, min_gain = blind_floor - floor, checker.options.min_gain
        if self.means is None and min_gain is not None and gap > 100 * tolerance:
            gain = (blind_floor - loss) / gap
            # The tasks are a sample of the family, which moves a gain by about 1/√K.
            is_settled = bool(min_gain - gain > 5 / math.sqrt(len(means)))
            label = "--min-gain, against the share of the gap that it closes:"
            comparisons.append(
                Comparison(GAIN, min_gain, gain, tolerance / gap, label=label, settled=is_settled)
            )
        result = FloorResult(coverage={"states": self.states, "actions": self.actions, "T": batch.shape[2]})
        result.curves = {"loss": losses, FLOOR: floors, BLIND_FLOOR: np.full(self.steps, blind_floor)}
        result.add_comparisons(comparisons)
        for check, state in result.checks.items():
            state.failure = state.failure and replace(state.failure, cause=_CAUSES[check])
        return result

    def describe_case(self) -> str:
        heading = f"{self.describe_build()}. Batch: every history of T = {self.steps}, with uniform play"
        if self.means is None:
            return f"{heading}, on the tasks of --family"
        tasks = "; ".join(str(task.round(3).tolist()) for task in np.array(self.means)[:4, :, :8])
        return f"{heading}\nMean reward by state and action, in {len(self.means)} task(s): {tasks}"

    def shrink_case(self, shrinker: Shrinker[FloorCase]) -> None:
        # The gain is asserted at this length only.
        if shrinker.check != GAIN:
            shrinker.try_cases(self.model_copy(update={"steps": steps}) for steps in range(1, self.steps))
            means = np.full((1, self.states, self.actions), 0.5).tolist()
            shrinker.try_case(shrinker.case.model_copy(update={"means": means}))


def run_floors(search: Search[Any]) -> None:
    """Run `--family`, or a Dirichlet family of each small size, and record the loss and the floors."""
    checker, recorder = search.subject, search.recorder
    all_curves: list[Any] = []
    has_family = checker.family_means is not None
    limit = min(
        _MAX_FAMILY_HISTORIES if has_family else _MAX_HISTORIES, _MAX_PADDED_STEPS / checker.lengths[0]
    )
    for build in checker.builds[: 1 if has_family else SMALL_SIZE_COUNT]:
        steps = int(np.clip(math.log(limit, 2 * build.states * build.actions), 1, checker.lengths[1]))
        means = (
            None if has_family else search.rng.dirichlet(np.ones(build.actions), (8, build.states)).tolist()
        )
        result = search.run_case(FloorCase(means=means, steps=steps, **build.get_build_fields()))
        all_curves += filter(None, [getattr(result, "curves", None)])
    if not all_curves:
        return
    measures = {
        name: float(np.mean([curves[name].mean() for curves in all_curves])) for name in all_curves[0]
    }
    loss, floor, blind_floor = measures.values()
    families = "the family" if has_family else f"{len(all_curves)} Dirichlet bandit families"
    note = f"On {families} its exact loss averages {loss:.4f}. "
    note += f"With the trace the floor is {floor:.4f}, and without it {blind_floor:.4f}."
    if has_family and blind_floor - floor > 1e-9:
        measures["gain"] = (blind_floor - loss) / (blind_floor - floor)
        note += f" Over its first {steps} steps it closes {measures['gain']:.3f} of that gap."
    recorder.measures = measures
    recorder.add_note(note)
    series = {name: curve.tolist() for name, curve in all_curves[0].items()}
    recorder.charts.append(
        Chart(
            title="The critic's exact loss and its floors",
            x=list(range(len(series["loss"]))),
            series=series,
            x_label="steps in the trace",
            y_label="expected squared error",
        )
    )
