"""The search for leaks: generated batches and their alterations, on one long-lived critic for each size.

A trial only raises suspicions. Each is run again as a `CallsCase` on fresh critics, so every failure replays.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from hypothesis import strategies as st
from numpy.random import Generator
from pydantic import Field

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import CaseResult
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.properties.engine.search import Search
from lemmacheck.properties.rl.batches import MAX_MAGNITUDE, Array
from lemmacheck.properties.rl.critics.builder import Build
from lemmacheck.properties.rl.critics.calls import CallsCase, has_binary_rewards
from lemmacheck.properties.rl.critics.checker import (
    LEAKS,
    MAX_LENGTH,
    MEMORY,
    OUTPUT,
    SMALL_SIZE_COUNT,
    CriticChecker,
    has_failure,
    wrap_into,
)
from lemmacheck.properties.rl.critics.leaks import BatchPair, compare_repeat
from lemmacheck.properties.rl.horizons import MAX_STEPS
from lemmacheck.properties.rl.outputs import OutputError

type RewardKind = Literal["binary", "fractions", "signed", "hundreds", "large", "outliers"]
"""With `outliers` the rewards are fractions, and large ones replace them in an altered batch."""
_REWARD_RANGES = {
    "binary": (0, 1),
    "fractions": (0, 1),
    "outliers": (0, 1),
    "signed": (-4, 4),
    "hundreds": (-100, 100),
    "large": (-MAX_MAGNITUDE, MAX_MAGNITUDE),
}


class BatchRecipe(NamedTuple):
    rows: Annotated[int, Field(ge=1, le=1000)]
    steps: Annotated[int, Field(ge=1, le=MAX_STEPS)]
    rewards: RewardKind = "binary"
    is_repetitive: bool = False
    """Few states and actions, so that a step has occurred before."""

    def sample_batch(self, build: Build, rng: Generator) -> Array:
        shape, counts = (self.rows, self.steps), (build.states, build.actions)
        indices = [rng.choice(rng.integers(n, size=2) if self.is_repetitive else n, shape) for n in counts]
        reward = rng.uniform(*_REWARD_RANGES[self.rewards], shape).astype(np.float32)
        rates = rng.choice([0, 0.1, 0.5, 0.5, 0.5, 0.9, 1], (self.rows, 1))
        return np.array([*indices, reward < rates if self.rewards == "binary" else reward], dtype=np.float64)

    def alter_batch(self, batch: Array, build: Build, min_length: int, rng: Generator) -> list[Array]:
        """Return the batch with each row changed from some step's reward on; cut short; and its last row."""
        rows, steps, is_binary = self.rows, self.steps, self.rewards == "binary"
        fresh = self.sample_batch(build, rng)
        if self.rewards == "outliers":
            fresh[2] = (MAX_MAGNITUDE * fresh[2]).round()
        if is_binary:
            fresh[2] = np.where(rng.random((rows, steps)) < 0.5, fresh[2], 1 - batch[2])
        # The last step of each row whose prediction must stay. With −1 the whole row changes.
        cuts = rng.permutation(np.arange(-(rows > 1), steps))
        if steps > 40 and rows < steps:
            # Blocks and windows end at round numbers.
            power, hundred = 2 ** ((steps - 1).bit_length() - 1), (steps - 1) // 100 * 100
            boundaries = [steps - 1, steps - 2, power, power - 1, hundred, hundred - 1, 0]
            cuts = rng.permutation([*boundaries, *cuts][:rows])
        offsets = np.arange(steps) - np.resize(cuts, rows)[:, None]
        changed = np.where(offsets > 0, fresh, batch)
        changed[2] = np.where(offsets == 0, 1 - batch[2] if is_binary else fresh[2], changed[2])
        slices = batch[:, :, : max(min_length, rng.choice([1, steps // 2, steps - 1]))], batch[:, -1:]
        return [changed, *(each for each in slices if each.shape != batch.shape)]


@dataclass
class TrialResult(CaseResult):
    suspicions: dict[str, list[Array]] = field(default_factory=dict)
    """For a leak, the pair of batches that showed it. For any other check, the one batch."""


class TrialCase(Build):
    kind: Literal["trial"] = "trial"
    recipe: BatchRecipe
    batch_seed: int = Field(ge=0)
    repeats: bool
    """Whether to call this batch and the critic's first batch again."""

    def evaluate_case(self, checker: CriticChecker) -> TrialResult:
        result = TrialResult({check: CheckState() for check in (OUTPUT, MEMORY, *LEAKS)})
        result.coverage = self.get_coverage(*self.recipe[:2])
        factory, recorder = checker.factory, checker.recorder
        history = checker.histories.setdefault(self.seed, [])
        open_leaks = [leak for leak in LEAKS if _is_undecided(recorder[leak])]

        def predict_values(batch: Array) -> Array:
            recorder.add_rounds(batch[0].size)
            try:
                is_stateful = recorder[MEMORY].failure
                critic = factory.build_critic(self) if is_stateful else checker.get_critic(self, "trials")
                history.append((batch, critic.predict_values(batch)))
            except OutputError:
                if has_binary_rewards(batch):
                    result.suspicions[OUTPUT] = [batch]
                else:
                    result.checks[OUTPUT].remark = "some rewards other than 0 and 1 failed, and were skipped"
                raise
            result.checks[OUTPUT].record_pass()
            return history[-1][1]

        def compare_pair(first: Array, second: Array, before: Array) -> BatchPair:
            pair = BatchPair(first, second, before, predict_values(second))
            outcomes = pair.find_confirmed_leaks(predict_values, factory.half_precision, open_leaks)
            for leak, failure in outcomes.items():
                if failure:
                    result.suspicions.setdefault(leak, [first, second])
                else:
                    result.checks[leak].record_pass()
            return pair

        rng = np.random.default_rng(self.batch_seed)
        batch = self.recipe.sample_batch(self, rng)
        with suppress(OutputError):
            before = predict_values(batch)
            for altered in self.recipe.alter_batch(batch, self, checker.lengths[0], rng):
                pair = compare_pair(batch, altered, before)
                for first, second in pair.split_changes() if open_leaks else ():
                    compare_pair(first, second, predict_values(first))
            for repeated, expected in ((batch, before), history[0]) if self.repeats else ():
                if compare_repeat(repeated, expected, predict_values(repeated)):
                    result.suspicions.setdefault(MEMORY, [repeated])
                else:
                    result.checks[MEMORY].record_pass()
        return result

    def describe_case(self) -> str:
        rows, steps, rewards, _ = self.recipe
        return f"{self.describe_build()}. Batch: B = {rows:,}, T = {steps:,}, {rewards} rewards"


def plan_recipes(checker: CriticChecker) -> list[tuple[Build, BatchRecipe]]:
    """Return the batches to try, smallest first, each with the critic to try it on."""
    options, is_quick = checker.options, checker.options.effort == "quick"
    rewards = st.sampled_from(["binary", "binary", *_REWARD_RANGES])
    strategy = st.builds(BatchRecipe, st.integers(1, 6), st.integers(1, 10), rewards, st.booleans())
    shapes = [(3, steps) for steps in range(11, 41, 5 if is_quick else 1)]
    large = [
        BatchRecipe(*shape, "fractions" if index % 3 == 2 else "binary")
        for index, shape in enumerate([*shapes, (34, 33), (70, 4), (8, 70), (40, 24)])
    ] + [BatchRecipe(2 if is_quick else 8, MAX_LENGTH)]
    shapes = [(1, 300), (67, 66), (260, 3), (12, 130), (9, 257), (1, MAX_LENGTH)]
    extreme = [BatchRecipe(*shape) for shape in shapes]
    extreme += [BatchRecipe(8, 128, "signed", True), BatchRecipe(4, MAX_LENGTH, "fractions", True)]

    def assign_builds(recipes: list[BatchRecipe], builds: list[Build]) -> list[tuple[Build, BatchRecipe]]:
        if options.horizon is not None:
            # Pinned rows may all be long, so fewer trials fit.
            stride = max(1, min(checker.lengths[0] // 12, len(recipes) // 8))
            recipes = [fit_recipe(each, checker.lengths) for each in recipes[::-stride][::-1]]
        return [(builds[(index + options.seed) % len(builds)], each) for index, each in enumerate(recipes)]

    plan = assign_builds(generate_examples(strategy, 90 if is_quick else 360, options.seed), checker.builds)
    for recipes in [large] if is_quick else [large, extreme]:
        plan += assign_builds(recipes, checker.builds[:SMALL_SIZE_COUNT])
    return plan


def fit_recipe(recipe: BatchRecipe, lengths: tuple[int, int]) -> BatchRecipe:
    steps = lengths[1] if recipe.steps == MAX_LENGTH else wrap_into(recipe.steps, lengths)
    return recipe._replace(rows=min(recipe.rows, 2 + 5000 // steps), steps=steps)


def run_repeats(search: Search[Any]) -> None:
    """Repeat a batch after one of its shape, one with its states and actions, and a shorter one."""
    checker: CriticChecker = search.subject
    steps = min(max(checker.lengths[0], 6), checker.lengths[1])
    recipes = [BatchRecipe(3, steps)] * 2 + [BatchRecipe(2, max(checker.lengths[0], steps - 1))]
    for index, build in enumerate((checker.builds * 2)[:3]):
        batches = [recipe.sample_batch(build, search.rng) for recipe in recipes[: 3 if index == 2 else 2]]
        if index == 1:
            batches[1][:2] = batches[0][:2]
        search.run_case(CallsCase.from_arrays("repeat", build, batches))


def run_trials(search: Search[Any]) -> None:
    """Run the planned trials, and confirm each suspicion on fresh critics."""
    checker, recorder = search.subject, search.recorder
    plan = plan_recipes(checker)
    recorder.planned_rounds = recorder.rounds + 4 * sum(recipe.rows * recipe.steps for _, recipe in plan)
    last_indices = {build.seed: index for index, (build, _) in enumerate(plan)}
    for index, (build, recipe) in enumerate(plan):
        # A critic that keeps state is built anew for every call, so it gets fewer trials.
        if recorder[MEMORY].failure and index % 4:
            continue
        repeats = search.rng.random() < 0.2 and recipe.rows * recipe.steps < 1000
        fields = {"batch_seed": search.rng.integers(2**32).item(), **build.get_build_fields()}
        trial = TrialCase(recipe=recipe, repeats=repeats or index == last_indices[build.seed], **fields)
        for check, batches in getattr(search.run_case(trial), "suspicions", {}).items():
            if _is_undecided(recorder[check]) and not _confirm_suspicion(search, check, build, batches):
                recorder[check].inconclusive_reason = "it failed once, but not on a fresh critic"


def _is_undecided(state: CheckState) -> bool:
    return not (state.failure or state.inconclusive_reason)


def _confirm_suspicion(search: Search[Any], check: str, build: Build, batches: list[Array]) -> bool:
    """Run a suspicion on fresh critics. A leak that does not recur may be state, so look for that too."""
    if check in LEAKS and has_failure(search.run_case(CallsCase.from_arrays("pair", build, batches))):
        return True
    if check in LEAKS and search.recorder[MEMORY].failure:
        return False
    history = [batch for batch, _ in search.subject.histories[build.seed]]
    cases = (
        CallsCase.from_arrays("repeat", build, [batch, *earlier])
        for batch in batches
        for earlier in ([], history[-3:], list(filter(has_binary_rewards, history)), history)
    )
    return any(map(has_failure, map(search.run_case, cases))) and check not in LEAKS
