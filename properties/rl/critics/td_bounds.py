"""A critic's own TD loss: that it is the loss of its predictions, and that the TD bounds hold with it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from hypothesis import strategies as st
from pydantic import Field

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import CaseResult
from lemmacheck.properties.engine.comparison import Comparison, Failure
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.properties.engine.search import Search
from lemmacheck.properties.engine.shrinking import Shrinker, shrink_with_hypothesis
from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.critics.builder import Build, Critic
from lemmacheck.properties.rl.critics.calls import BatchCase, StoredBatch, has_binary_rewards
from lemmacheck.properties.rl.critics.checker import CEILING, ERROR, LOSS, CriticChecker, has_failure
from lemmacheck.properties.rl.critics.leaks import compute_tolerance, get_max_noise, measure_noise
from lemmacheck.properties.rl.critics.trials import BatchRecipe, fit_recipe
from lemmacheck.properties.rl.families import MdpRecipe, mdp_recipes
from lemmacheck.properties.rl.laws import enumerate_rollouts
from lemmacheck.properties.rl.outputs import OutputError
from lemmacheck.properties.rl.shrinking import shrink_arrays
from lemmacheck.properties.rl.strategies import rate_strategy
from lemmacheck.properties.rl.tolerances import UNIT_ROUNDOFF
from lemmacheck.theory.compiled import load_compiled

_MAX_ROLLOUTS, _MAX_ROLLOUT_STEPS, _REPLICATED_ROWS, _MAX_ENTRIES = 600, 8, 512, 1_000_000
_STALE_CAUSE = (
    "The loss is not built from the critic's own predictions. Look for a target with the task embedding "
    "z_t where z_{t+1} belongs, a next state or action that is not shifted, or a separate target network."
)


def compute_td_errors(values: Array, batch: Array, discount: float) -> Array:
    """Return δ at every step but the last, (B, T − 1), for (B, T) values and a (4, B, T) batch."""
    return np.asarray(values[:, :-1] - batch[2, :, :-1] - discount * (1 - batch[3, :, :-1]) * values[:, 1:])


def _list_mistakes(
    values: Array, batch: Array, discount: float
) -> Iterator[tuple[str, float | np.floating[Any]]]:
    """Yield known mistakes, each with the loss that it would give."""
    errors, flags = compute_td_errors(values, batch, discount), batch[3]
    for cause, wrong_flags in (
        ("It bootstraps after termination. Multiply the next value by 1 − terminated.", 0 * flags),
        (
            "The terminal mask is shifted. Step t's next value is masked by terminated[t].",
            np.roll(flags, -1, 1),
        ),
        (
            "The terminal mask is shifted. Step t's next value is masked by terminated[t].",
            np.pad(flags, ((0, 0), (1, 0)))[:, :-1],
        ),
        ("The terminal mask is inverted.", 1 - flags),
    ):
        yield (
            cause,
            np.square(compute_td_errors(values, np.array([*batch[:3], wrong_flags]), discount)).mean(),
        )
    yield (
        "It masks the whole TD error at termination, not the next value alone.",
        np.square(errors * (1 - flags[:, :-1])).mean(),
    )
    yield "It leaves the discount out.", np.square(compute_td_errors(values, batch, 1.0)).mean()
    yield "It is half the mean squared error.", np.square(errors).mean() / 2
    yield "It is a sum. Return the mean over rows and steps.", np.square(errors).sum()
    total = np.square(errors).sum() + np.square(values[:, -1] - batch[2, :, -1]).sum()
    yield "It includes each row's last step, which has no next value.", total / values.size


def _bound_loss_rounding(errors: Array, prediction_error: float) -> float:
    """Each δ is off by two predictions' errors, and a mean of N squares adds N + 8 roundings."""
    squares = np.square(np.abs(errors) + 2 * prediction_error).mean()
    return float(squares - np.square(errors).mean() + (errors.size + 8) * UNIT_ROUNDOFF * squares)


def check_losses(
    critic: Critic,
    batch: Array,
    discount: float,
    compare: Callable[[Array, float, float], Iterator[Comparison]] | None = None,
) -> CaseResult:
    """Check the critic's own loss on a (4, B, T) batch.

    `compare` gives further comparisons from the predictions, from the critic's loss minus that of its
    predictions, and from the rounding error of one prediction.
    """
    coverage: dict[str, float] = {"B": batch.shape[1], "T": batch.shape[2], "discount": discount}
    try:
        values = critic.predict_values(batch)
    except OutputError:
        return CaseResult()  # The trials report it.
    errors = compute_td_errors(values, batch, discount)
    expected = float(np.square(errors).mean())
    try:
        actual = critic.compute_loss(batch, discount) if critic.factory.flag_type else expected
    except OutputError as error:
        failure = replace(error.failure, detail=f"compute_loss {error.failure.detail}")
        return CaseResult({LOSS: CheckState(failure=failure)} if has_binary_rewards(batch) else {})

    def compare_with_noise(noise: float) -> CaseResult:
        result, prediction_error = CaseResult(coverage=coverage), compute_tolerance(values, batch) + noise
        if critic.factory.flag_type:
            tolerance = _bound_loss_rounding(errors, prediction_error)
            label = "compute_loss, against the TD loss of its predictions:"
            result.add_comparisons([Comparison(LOSS, actual, expected, tolerance, equal=True, label=label)])
            if failure := result.get_failure(LOSS):
                causes = (
                    cause
                    for cause, loss in _list_mistakes(values, batch, discount)
                    if abs(loss - actual) <= tolerance
                )
                result.checks[LOSS].failure = replace(failure, cause=next(causes, _STALE_CAUSE))
        result.add_comparisons(compare(values, actual - expected, prediction_error) if compare else ())
        return result

    max_noise = get_max_noise(values, batch)
    result = compare_with_noise(max_noise if critic.factory.half_precision else 0.0)
    if has_failure(result) and not has_failure(compare_with_noise(max_noise)):
        return compare_with_noise(min(max_noise, measure_noise(critic.predict_values, batch)))
    return result


def diagnose_loss(checker: CriticChecker, check: str, case: Build, _: Failure) -> str:
    """Name a wrong loss's cause on a larger batch, since several mistakes may explain a shrunk one."""
    if check != LOSS:
        return ""
    rng = np.random.default_rng(0)
    batch = fit_recipe(BatchRecipe(6, 10), checker.lengths).sample_batch(case, rng)
    batch = np.vstack([batch, rng.random(batch[:1].shape) < 0.4])
    failure = check_losses(checker.factory.build_critic(case), batch, case.discount or 0.0).get_failure(LOSS)
    return failure.cause if failure else ""


class LossCase(BatchCase):
    """One batch with `terminated` flags."""

    kind: Literal["loss"] = "loss"
    discount: float = Field(ge=0, le=1)

    def evaluate_case(self, checker: CriticChecker) -> CaseResult:
        batch = self.batches[0].to_array()
        if len(batch) < 4 or batch.shape[2] < max(2, checker.lengths[0]):
            return CaseResult()
        checker.recorder.add_rounds(batch[0].size)
        return checker.evaluate_on_shared(self, partial(check_losses, batch=batch, discount=self.discount))

    def shrink_case(self, shrinker: Shrinker[LossCase]) -> None:
        shrink_arrays(
            self.batches[0].to_array(),
            lambda batch: shrinker.try_case(self.with_arrays([batch])),
            self.normalize_batch,
            call_count=4,
        )


class TaskCase(Build):
    """Every rollout of a small family of MDPs, as one finite task in the sense of `td-error`.

    A pair is a task and a history up to an action, and its weight is its probability over T. The last step
    pays its true value and terminates. So the weights are stationary, and Q^π is the family's own.
    """

    kind: Literal["tasks"] = "tasks"
    family: MdpRecipe

    def evaluate_case(self, checker: CriticChecker) -> CaseResult:
        family, discount = self.family.build_family(), self.family.discount
        max_steps = min(_MAX_ROLLOUT_STEPS, checker.lengths[1])
        rollouts, true_values, probabilities = enumerate_rollouts(family, _MAX_ROLLOUTS, max_steps)
        steps = rollouts.shape[2]
        # `compute_loss` takes no weights, so each rollout is repeated in proportion to its probability.
        counts = np.rint(probabilities * _REPLICATED_ROWS).clip(min=1).astype(int)
        if steps < 2 or counts.sum() * checker.lengths[0] > _MAX_ENTRIES:
            return CaseResult()
        rollouts, true_values = rollouts.repeat(counts, axis=1), true_values.repeat(counts, axis=0)
        weights, batch = (probabilities / counts).repeat(counts) / steps, checker.pad_batch(rollouts)
        checker.recorder.add_rounds(batch[0].size)

        def sum_squares(*tables: Array) -> float:
            return float(weights @ np.square(np.hstack(tables)).sum(axis=1))

        def compare_bounds(
            values: Array, loss_difference: float, prediction_error: float
        ) -> Iterator[Comparison]:
            rounding = _bound_loss_rounding(compute_td_errors(values, batch, discount), prediction_error)
            values, share = values[:, :steps], (batch.shape[2] - 1) / steps
            loss = sum_squares(compute_td_errors(values, rollouts, discount), (values - true_values)[:, -1:])
            # This is the critic's own loss, corrected for the rounding of the counts and for the last step.
            loss, rounding = max(0.0, loss + share * loss_difference), share * rounding
            given = {"error": np.sqrt(sum_squares(values - true_values)), "discount": discount}
            error, bound = load_compiled(ERROR, "stationary").sides(loss=loss, **given)
            tolerance = (
                load_compiled(ERROR, "stationary").right(loss=loss + rounding, discount=discount) - bound
            )
            label = "the error ‖Q − Q^π‖, against the bound from its loss:"
            yield Comparison(
                ERROR,
                error,
                bound,
                tolerance + 2 * prediction_error / (1 - discount),
                label=label,
                ratio=True,
            )
            true_loss = sum_squares(compute_td_errors(true_values, rollouts, discount))
            root, ceiling = load_compiled(CEILING).sides(loss=loss, true_loss=true_loss, **given)
            tolerance = root - np.sqrt(max(0.0, loss - rounding)) + 2 * prediction_error
            yield Comparison(
                CEILING, root, ceiling, tolerance, label="the root of its loss, against the ceiling:"
            )

        build = self.model_copy(update={"discount": discount})
        return checker.evaluate_on_shared(
            build, partial(check_losses, batch=batch, discount=discount, compare=compare_bounds)
        )

    def describe_case(self) -> str:
        return f"{self.describe_build()}. Batch: every short rollout, with {self.family.build_family()}"

    def shrink_case(self, shrinker: Shrinker[TaskCase]) -> None:
        shrink_with_hypothesis(shrinker)


def run_td_bounds(search: Search[Any]) -> None:
    """Under `--discount`, run batches through `compute_loss`, and then Hypothesis's task families."""
    checker, options, rng = search.subject, search.options, search.rng
    if options.discount is None:
        return
    low, high = options.get_limits("discount", 0, 1)
    count, (min_length, max_length) = 15 if options.effort == "quick" else 50, checker.lengths
    if checker.factory.flag_type and max_length > 1:
        kinds = st.sampled_from(["binary", "binary", "fractions", "signed"])
        recipes = generate_examples(
            st.builds(BatchRecipe, st.integers(1, 5), st.integers(2, 12), kinds), 2 * count, options.seed
        )
        discounts = generate_examples(rate_strategy((low, high)), 8, options.seed)
        for index, recipe in enumerate(
            [*recipes, BatchRecipe(40, 20), BatchRecipe(3, 70), BatchRecipe(2, 300)]
        ):
            build = checker.builds[index % len(checker.builds)]
            batch = fit_recipe(recipe, (max(2, min_length), max_length)).sample_batch(build, rng)
            terminated = rng.random(batch[:1].shape) < rng.choice([0.3, 0.3, 0.6, 0.05, 0, 1])
            fields = build.get_build_fields() | {"discount": rng.choice([high, *discounts])}
            search.run_case(
                LossCase(batches=[StoredBatch.from_array(np.vstack([batch, terminated]))], **fields)
            )

    def build_strategy(build: Build) -> st.SearchStrategy[TaskCase]:
        states, actions = min(build.states, 3), min(build.actions, 3 if build.states == 1 else 2)
        discount_range = low, min(high, max(low, 0.9999))
        recipes = mdp_recipes(
            tasks=(1, 2), states=(states, states), actions=(actions, actions), discount=discount_range
        )
        fields = build.get_build_fields()
        return recipes.map(
            lambda recipe: TaskCase.model_validate({**fields, "family": recipe, "discount": recipe.discount})
        )

    search.run_generated(st.one_of([build_strategy(build) for build in checker.builds[:3]]), count)
