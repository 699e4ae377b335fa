"""The search for the smallest shift of a regression family at which meta-training does harm."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from hypothesis import strategies as st
from torch import Tensor

from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.family import Learner, use_random_stream
from lemmacheck.impl.metacritic.goals import compute_interval
from lemmacheck.impl.metacritic.regression import GAUSSIAN_PROCESS, TEST_POINTS, Regression, build_curves
from lemmacheck.impl.metacritic.results import Curves, Goal, Shift, ShiftScore, Transfer, Verdict
from lemmacheck.properties.engine.sampling import run_examples
from lemmacheck.properties.engine.statistics import FALSE_ALARM, SequentialMeanTest

SEARCH_STREAM, CONFIRMATION_STREAM, CHART_STREAM = 4, 5, 6
"""Distinct from the streams of training and evaluation."""
UNIT, MAX_UNITS = 0.25, 12
"""A shift is a whole number of units on each of at most two axes."""
EXAMPLE_COUNT, TASK_COUNT = 30, 200
MAX_CONFIRMATIONS, CONFIRMATION_BATCHES = 3, 20
ERROR_CAP = 2.0
"""The test needs bounded samples, so it caps a task's MSE at this many variances of the shifted labels."""
CHART_MULTIPLES = (0, 0.5, 1, 1.5, 2, 3, 4)


class TaskData(NamedTuple):
    x: Tensor  # (M, shots, states)
    y: Tensor  # (M, shots, actions)
    unlabelled: Tensor  # (M, N, states)
    query: Tensor  # (M, Q, states)
    truth: Tensor  # (M, Q, actions), without the added noise


def build_shift_strategy(max_units: int) -> st.SearchStrategy[Shift]:
    """Return the shifts whose size is at most `max_units` units."""
    moves = [
        (axis, sign) for axis in Shift.model_fields for sign in (1, -1) if (axis, sign) != ("label_noise", -1)
    ]

    def build_shift(units: int, first: tuple[str, int], second: tuple[str, int], is_split: bool) -> Shift:
        second_units = units // 2 * (is_split and first[0] != second[0])
        return Shift(
            **{second[0]: second[1] * second_units * UNIT}
            | {first[0]: first[1] * (units - second_units) * UNIT}
        )

    units = st.integers(0, max_units) | st.just(max_units)
    return st.builds(build_shift, units, st.sampled_from(moves), st.sampled_from(moves), st.booleans())


@dataclass
class TransferSearch:
    """Compares `method` with the Gaussian process. `learners` has both, and any others to chart."""

    family: Regression
    learners: Mapping[str, Learner]
    method: str
    shots: int
    seed: int
    progress: Callable[[float, int], None]
    task_count: int = 0
    screenings: dict[Shift, SequentialMeanTest] = field(default_factory=dict)
    """Each shift tried, on the same search tasks."""

    def __post_init__(self) -> None:
        with use_random_stream(SEARCH_STREAM, self.seed, 1):
            x, y = self.family.sample_labelled(self.family.sample(1000), 32)
        self._input_moments, self._label_moments = (torch.std_mean(each, dim=(0, 1)) for each in (x, y))
        if not self._label_moments[0].any():
            raise MetaCriticError(f"Every label of {self.family.name} is the same, so a shift has no unit.")

    def sample_data(self, shift: Shift, *stream: int) -> TaskData:
        """Draw `TASK_COUNT` tasks and shift them. One `stream` gives the same tasks under every shift."""

        def transform(
            values: Tensor, moments: tuple[Tensor, Tensor], offset: float, octaves: float
        ) -> Tensor:
            deviation, mean = moments
            return mean + math.exp2(octaves) * (values - mean) + offset * deviation

        with use_random_stream(*stream, self.seed):
            tasks = self.family.sample(TASK_COUNT)
            x, y = self.family.sample_labelled(tasks, self.shots)
            y = y + shift.label_noise * self._label_moments[0] * torch.randn_like(y)
            unlabelled = self.family.inputs(tasks, self.family.unlabelled)
            query, truth = self.family.sample_labelled(tasks, TEST_POINTS)
        x, unlabelled, query = (
            transform(each, self._input_moments, shift.input_offset, shift.input_octaves)
            for each in (x, unlabelled, query)
        )
        y, truth = (
            transform(each, self._label_moments, shift.label_offset, shift.label_octaves)
            for each in (y, truth)
        )
        return TaskData(x, y, unlabelled, query, truth)

    def predict_labels(self, method: str, data: TaskData) -> Tensor:
        self.task_count += TASK_COUNT * (method == self.method)
        self.progress(min(0.99, self.task_count / (100 * TASK_COUNT)), self.task_count)
        # The actors' initial weights are independent of the data, and of every other call.
        with use_random_stream(SEARCH_STREAM, self.seed, 2, self.task_count):
            return self.family.predict_labels(self.learners[method], *data[:4])[0]

    def compute_errors(self, method: str, data: TaskData) -> Tensor:
        """Return each task's MSE, (M,). An actor that diverged has an infinite one."""
        errors = (self.predict_labels(method, data) - data.truth).square().mean(dim=(1, 2))
        return errors.nan_to_num(torch.inf, torch.inf)

    def create_test(self, shift: Shift) -> SequentialMeanTest:
        variance = (math.exp2(shift.label_octaves) * self._label_moments[0]).square().mean().item()
        return SequentialMeanTest(0.0, -ERROR_CAP * variance, FALSE_ALARM / MAX_CONFIRMATIONS)

    def add_batch(self, test: SequentialMeanTest, shift: Shift, *stream: int) -> Tensor:
        """Give the test the differences on one batch of tasks, and return both methods' errors, (2, M)."""
        data = self.sample_data(shift, *stream)
        errors = torch.stack([self.compute_errors(each, data) for each in (self.method, GAUSSIAN_PROCESS)])
        capped = errors.clamp(max=-test.lowest)
        for difference in (capped[0] - capped[1]).tolist():
            test.add_sample(difference)
        return errors

    def is_candidate(self, shift: Shift) -> bool:
        """Whether, on the search tasks, the harm is large enough for a confirmation to be likely."""
        if shift not in self.screenings:
            self.screenings[shift] = self.create_test(shift)
            self.add_batch(self.screenings[shift], shift, SEARCH_STREAM, 0)
        test = self.screenings[shift]
        return test.compute_interval()[0] > 0 and test.may_reject_within(
            TASK_COUNT * CONFIRMATION_BATCHES // 2
        )

    def find_candidates(self) -> list[Shift]:
        """Return the harmful shifts, smallest first. Each search is confined below the smallest so far."""
        candidates: list[Shift] = []
        max_units = MAX_UNITS
        while max_units >= 0:
            run_examples(
                build_shift_strategy(max_units), self.is_candidate, EXAMPLE_COUNT, self.seed, mutate=False
            )
            candidates = sorted(filter(self.is_candidate, self.screenings), key=lambda shift: shift.size)
            if not candidates or candidates[0].size > max_units * UNIT:
                break
            max_units = round(candidates[0].size / UNIT) - 1
        return candidates

    def confirm_shift(self, shift: Shift, attempt: int) -> str | None:
        """Test a shift on fresh tasks. Return the evidence if the method is worse there, or else None."""
        test, batches = self.create_test(shift), []
        for batch in range(CONFIRMATION_BATCHES):
            batches.append(self.add_batch(test, shift, CONFIRMATION_STREAM, attempt, batch))
            method_error, baseline_error = torch.cat(batches, dim=1).mean(dim=1).tolist()
            if test.is_rejected and method_error > baseline_error:
                return (
                    f"{shift}: MSE {method_error:.3g} against {baseline_error:.3g} for {GAUSSIAN_PROCESS}, "
                    f"on {len(test.samples):,} fresh tasks"
                )
        return None

    def chart_direction(self, direction: Shift) -> list[ShiftScore]:
        scores = []
        for multiple in CHART_MULTIPLES if direction.size else [0]:
            shift = Shift(**{axis: multiple * value for axis, value in direction})
            data = self.sample_data(shift, CHART_STREAM)
            for method in self.learners:
                errors = self.compute_errors(method, data)
                mean, interval = errors.mean().item(), compute_interval(errors)
                scores.append(ShiftScore(method=method, size=shift.size, mean=mean, interval=interval))
        return scores

    def build_example(self, shift: Shift) -> Curves | None:
        """Return the task on which the method's excess error is the median, if it can be drawn."""
        if not self.family.design.states == self.family.design.actions == 1:
            return None
        data = self.sample_data(shift, CHART_STREAM)
        predictions = {method: self.predict_labels(method, data) for method in self.learners}
        errors = {
            method: (each - data.truth).square().mean(dim=(1, 2)) for method, each in predictions.items()
        }
        task = (errors[self.method] - errors[GAUSSIAN_PROCESS]).argsort()[TASK_COUNT // 2, None]
        points, tested = torch.cat(data[:2], dim=-1)[task], torch.cat(data[3:], dim=-1)[task]
        curves = [
            build_curves(method, points, torch.cat([tested, each[task]], dim=-1))[0]
            for method, each in predictions.items()
        ]
        methods = {method: values for each in curves for method, values in each.methods.items()}
        return curves[0].model_copy(update={"methods": methods})

    def run_search(self, command: str) -> Transfer:
        """Search, confirm and chart. `command` is stored in the record."""
        start_time, candidates = time.process_time(), self.find_candidates()
        verdict: Verdict = "inconclusive" if candidates else "holds"
        detail = (
            f"{len(candidates)} shift(s) looked harmful, but fresh tasks confirmed none"
            if candidates
            else f"no harm found at {len(self.screenings)} shifts, of sizes up to {MAX_UNITS * UNIT:g}"
        )
        confirmed = None
        for attempt, shift in enumerate(candidates[:MAX_CONFIRMATIONS]):
            if evidence := self.confirm_shift(shift, attempt):
                verdict, detail, confirmed = "refuted", evidence, shift
                break
        direction = confirmed or max(
            self.screenings, key=lambda shift: self.screenings[shift].mean / -self.screenings[shift].lowest
        )
        scores, example = self.chart_direction(direction), self.build_example(direction)
        return Transfer(
            family=self.family.name,
            method=self.method,
            command=command,
            verdict=verdict,
            rounds=self.task_count,
            steps=[Goal(id="no-harm", verdict=verdict, detail=detail)],
            shots=self.shots,
            seed=self.seed,
            shift=confirmed,
            direction=direction,
            scores=scores,
            example=example,
            notes=[f"{len(self.screenings)} shifts were screened, each on {TASK_COUNT} tasks."],
            seconds=time.process_time() - start_time,
        )
