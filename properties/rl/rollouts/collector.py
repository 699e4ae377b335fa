"""Runs a collector on scripted environments, and compares its targets with those of their logs."""

from collections.abc import Sequence
from copy import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from lemmacheck.properties.engine.claim import Claim
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.rl.batches import Array, Batch, BatchCase, format_array, format_number
from lemmacheck.properties.rl.functions.checker import OUTPUT, Checker, Outcome, Outcomes
from lemmacheck.properties.rl.functions.claim import build_claim
from lemmacheck.properties.rl.functions.plan import Sizes
from lemmacheck.properties.rl.horizons import get_probe_length
from lemmacheck.properties.rl.outputs import OutputError, convert_output, read_output
from lemmacheck.properties.rl.targets import Target
from lemmacheck.properties.rl.tolerances import UNIT_ROUNDOFF
lazy from lemmacheck.properties.rl.rollouts.environment import OBSERVATION_SIZE, ScriptedEnvironment

FINAL_OBSERVATION = "final-observation"
_ROLES = {
    "make_environment": ["make_env", "env_fn", "env_factory"],
    "environment_count": ["num_envs", "n_envs", "env_count"],
    "step_count": ["num_steps", "rollout_length", "rollout_steps"],
}
_NETWORK_ROUNDINGS = 256
"""An allowance for a network that gives one observation slightly different values in different batches."""
_SIZES = Sizes(
    random_count=45,
    small=[(1, 2), (2, 2), (1, 3), (3, 3), (2, 5)],
    medium=[(1, 4), (2, 8), (4, 4), (3, 16), (8, 5), (2, 33)],
    long=[(1, 40), (2, 64)],
    large=[(1, 300)],
)


class RolloutChecker(Checker):
    """A batch is a script: row i holds the rewards and flags of environment i, and T is `step_count`."""

    shrink_budget = 150

    def __init__(self, subject: Subject, options: Options, targets: Sequence[Target], check: str) -> None:
        if find_spec("gymnasium") is None:
            raise SetupError(f"The claim {check!r} needs Gymnasium. Run: pip install gymnasium")
        scalars = {each.name: each.synonyms for target in targets for each in target.scalars}
        roles = dict.fromkeys(options.parameters, ()) | scalars | _ROLES
        ambiguous = {"n_steps": ["step_count", "n"]}
        taken = {*subject.bind_roles(roles, ambiguous).values()}
        given = taken | {name for name in scalars if options.get_range(name)}
        fitting = [target for target in targets if all(each.name in given for each in target.scalars)]
        if "make_environment" not in taken:
            raise SetupError(
                f"{subject.name} has no argument 'make_environment'. Add --bind ARGUMENT=make_environment."
            )
        if len(fitting) > 1:
            raise SetupError(
                f"{subject.name} is given the scalars of both {fitting[0].name} and {fitting[1].name}."
            )
        super().__init__(subject, options, (fitting or targets)[0], (check, FINAL_OBSERVATION))
        for name in self.scalars.keys() - taken:
            self.fix_scalar(name, None)
        self.is_flat, self.constants = "environment_count" not in taken, self.get_constants()
        self._probe_subject()

    def _probe_subject(self) -> None:
        batch = self.build_typical_batch((2, get_probe_length(self.options, 5)), seed=0)
        errors = []
        for script in (batch, batch.map_arrays(np.zeros_like)):
            try:
                outcome = self.compute_outcomes(script).get(self.checks[0])
            except OutputError as error:
                errors.append(error.failure.detail)
                continue
            if isinstance(outcome, Outcome) and not outcome.batch.next_value.any():
                self.inconclusive_reason = (
                    "`value_function` is 0 everywhere, which hides every bootstrap. Use another"
                )
            return
        raise SetupError(
            f"{self.subject.name} failed on every script, so nothing was checked: it {errors[0]}."
        )

    def restrict_batch(self, batch: Batch) -> Batch:
        # Trainers need two steps, and an n-step buffer is empty before its n-th.
        length = max(batch.shape[1], 2, 0 if self.length_range else getattr(batch, "n", 0))
        steps = np.arange(length) % batch.shape[1]
        batch = batch.map_arrays(lambda array: array[: 1 if self.is_flat else None, steps])
        return replace(batch, value=np.zeros(batch.shape), next_value=np.zeros(batch.shape))

    def _get_settings(self, batch: Batch) -> dict[str, float]:
        sizes = {"environment_count": batch.shape[0], "step_count": batch.shape[1]}
        return sizes | {name: getattr(batch, name) for name in self.scalars} | self.constants

    def compute_outcomes(self, batch: Batch, seed: int = 0) -> Outcomes:
        environments: list[ScriptedEnvironment] = []

        def make_environment() -> ScriptedEnvironment:
            environments.append(ScriptedEnvironment(batch, len(environments)))
            return environments[-1]

        settings = self._get_settings(batch)
        output = self.call_subject(lambda: self.subject(make_environment=make_environment, **settings), seed)
        observations, targets, value_function = _read_collection(output)
        environments = [each for each in environments if each.transitions]
        if not len(targets):
            return {}
        if not environments:
            raise OutputError("took no step, in this process, in an environment from `make_environment`")
        emitted = np.array([each for environment in environments for each in environment.observations])
        values = convert_output(self.call_subject(lambda: value_function(emitted.copy()), seed))
        if values.size != len(emitted):
            raise OutputError(f"has a value_function that maps shape {emitted.shape} to shape {values.shape}")
        log, steps = _build_log(batch, environments, read_output(values.ravel(), (len(emitted),)))
        indices = {observation.tobytes(): index for index, observation in enumerate(emitted)}
        expected = self.target.reference(log)
        actual, is_checked, failure = expected.copy(), np.zeros(log.shape, bool), None
        for observation, target in zip(observations, targets, strict=True):
            if (index := indices.get(observation.tobytes())) is None:
                raise OutputError(
                    f"returned an observation that no environment gave: {observation}. Return them unchanged"
                )
            if (step := steps.get(index)) is None:
                failure = Failure(
                    f"a target of {target:.7g} was returned for an observation from which no step was taken",
                    "The final observation of an episode is stored as a step. With next-step autoreset, the "
                    "step() after an episode's end only resets: leave it out of the buffer, or mask it.",
                )
            elif abs(target - expected[step]) >= abs(actual[step] - expected[step]):
                actual[step], is_checked[step] = target, True
        network_error = _NETWORK_ROUNDINGS * UNIT_ROUNDOFF * max(1.0, float(np.abs(values).max()))
        tolerance = np.where(is_checked, self.compute_tolerance(log) + network_error, np.inf)

        def describe_entry(index: tuple[int, ...], actual: str, expected: str) -> str:
            step = index[1] - log.shape[1] + len(environments[index[0]].transitions)
            label = f"the target of step {step} of environment {index[0]}"
            return f"{label} is {actual}, but {self.target.name} is {expected}"

        return {
            self.checks[0]: Outcome(log, actual, expected, tolerance, describe_entry),
            FINAL_OBSERVATION: failure,
        }

    def describe_batch(self, batch: Batch) -> str:
        settings = self._get_settings(batch)
        roles = self.subject.argument_roles or {}
        arguments = [
            f"{name}={format_number(settings[role])}" for name, role in roles.items() if role in settings
        ]
        arrays: dict[str, Any] = {
            name: getattr(batch, name) for name in ("reward", "terminated", "truncated")
        }
        if outcome := self.get_latest_outcome(batch):
            is_checked = np.isfinite(outcome.tolerance)
            arrays |= {"value": outcome.batch.value, "next_value": outcome.batch.next_value}
            arrays |= {"actual": np.where(is_checked, outcome.actual, np.nan), "expected": outcome.expected}
        lines = [format_array(name, array).replace("nan", "...") for name, array in arrays.items()]
        return "\n".join([f"{', '.join(arguments)}, with one row for each environment:", *lines])


def _read_collection(output: Any) -> tuple[Array, Array, Any]:
    if not isinstance(output, tuple | list) or len(output) != 3 or not callable(output[2]):
        raise OutputError(f"returned a {type(output).__name__}, not (observations, targets, value_function)")
    observations, targets = convert_output(output[0]), convert_output(output[1])
    if observations.size != OBSERVATION_SIZE * targets.size or (
        targets.size and observations.shape[-1] != OBSERVATION_SIZE
    ):
        raise OutputError(
            f"returned observations of shape {observations.shape} and targets of shape {targets.shape}"
        )
    finite_targets = read_output(targets.ravel(), (targets.size,))
    return observations.reshape(-1, OBSERVATION_SIZE).astype(np.float32), finite_targets, output[2]


def _build_log(
    script: Batch, environments: list[ScriptedEnvironment], values: Array
) -> tuple[Batch, dict[int, tuple[int, int]]]:
    """What the environments did, and the (row, step) of each observation from which a step was taken.

    `values` has an entry for each observation, in order. Shorter rows are padded on the left.
    """
    length = max(len(each.transitions) for each in environments)
    stack, steps, start = np.zeros((6, len(environments), length)), {}, 0
    for row, environment in enumerate(environments):
        transitions = environment.transitions
        followers = [*(each.observation for each in transitions[1:]), len(environment.observations) - 1]
        for step, (each, follower) in enumerate(
            zip(transitions, followers, strict=True), length - len(transitions)
        ):
            step_values = values[start + np.array([each.observation, each.next_observation, follower])]
            stack[:, row, step] = each.reward, each.terminated, each.truncated, *step_values
            steps[start + each.observation] = row, step
        start += len(environment.observations)
    numbers = dict(zip(("value", "next_value", "following_value"), stack[3:], strict=True))
    return replace(script, reward=stack[0], terminated=stack[1] > 0, truncated=stack[2] > 0, **numbers), steps


def make_rollout_claim(id: str, targets: Sequence[Target], *, summary: str = "") -> Claim[BatchCase]:
    """A claim that a collector returns `(observations, targets, value_function)` with the right targets.

    Args:
        id: The id of the claim, and of the check that compares the numbers.
        targets: Sequential targets without inputs of their own. The subject's scalars choose one.
        summary: One sentence on what the subject claims.
    """
    checks = {
        OUTPUT: "On every script the collector returns finite targets for observations that it was given.",
        id: "Each target is the return of what the environment really did from that observation on.",
        FINAL_OBSERVATION: "No target belongs to an observation from which no step was taken.",
    }
    return build_claim(
        id,
        summary,
        checks,
        targets,
        lambda subject, options: RolloutChecker(subject, options, targets, id),
        ["horizon"],
        _SIZES,
    )
