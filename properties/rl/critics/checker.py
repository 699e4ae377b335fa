"""The prepared subject of `meta-critic`: its sizes, its convention, and the critics that a search reuses."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from lemmacheck.properties.engine.claim import CaseResult
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import ResultRecorder
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.critics.builder import (
    INPUT_NAMES,
    Build,
    Critic,
    CriticFactory,
    probe_convention,
)
from lemmacheck.properties.rl.horizons import get_horizon_range, get_probe_length
lazy from lemmacheck.properties.rl.critics.sources import sample_bandit_means

OUTPUT, MEMORY = "critic-output", "critic-earlier-calls"
LEAKS = OWN, FUTURE, OTHERS = "critic-own-reward", "critic-future", "critic-other-tasks"
FLOOR, BLIND_FLOOR, GAIN = "td-floor", "td-blind-floor", "critic-gain"
LOSS, ERROR, CEILING = "critic-loss", "td-error", "td-ceiling"

MAX_LENGTH = 512
_SIZES = [(1, 2), (2, 2), (3, 2), (1, 3), (4, 4), (3, 7), (12, 9), (33, 3), (2, 17)]
"""States and actions. The first `SMALL_SIZE_COUNT` are small enough to list every history."""
SMALL_SIZE_COUNT = 4
_SYNONYMS = {
    "states": ("n_states", "num_states", "state_count"),
    "actions": ("n_actions", "num_actions", "action_count", "n_arms"),
}


@dataclass
class CriticChecker:
    factory: CriticFactory
    options: Options
    recorder: ResultRecorder
    builds: list[Build]
    lengths: tuple[int, int]
    """The range of T that the critic accepts."""
    family_means: Array | None
    """The (K, 1, A) tasks of `--family`."""
    critics: dict[str, Critic] = field(default_factory=dict)
    histories: dict[int, list[tuple[Array, Array]]] = field(default_factory=dict)
    """By build seed, each batch that the leak trials gave their critic, with its predictions."""

    def get_critic(self, build: Build, purpose: str) -> Critic:
        """Return a critic that cases share, since a build may be slow. Its failures are only suspicions."""
        fields = build.get_build_fields()
        key = repr([purpose, [fields[name] for name in fields if name != "discount" or self.takes_discount]])
        if key not in self.critics:
            self.critics[key] = self.factory.build_critic(build)
        return self.critics[key]

    @property
    def takes_discount(self) -> bool:
        return "discount" in self.factory.subject.bound_roles.values()

    def evaluate_on_shared(self, build: Build, evaluate: Callable[[Critic], CaseResult]) -> CaseResult:
        """Evaluate on a shared critic, and after a failure on a fresh one, so that the case replays."""
        result = evaluate(self.get_critic(build, "bounds"))
        return evaluate(self.factory.build_critic(build)) if has_failure(result) else result

    def pad_batch(self, batch: Array) -> Array:
        """Append steps of zeros up to the shortest length that the critic accepts."""
        return np.pad(batch, ((0, 0), (0, 0), (0, max(0, self.lengths[0] - batch.shape[2]))))


def has_failure(result: CaseResult) -> bool:
    return any(state.failure for state in result.checks.values())


def wrap_into(value: int, limits: tuple[int, int]) -> int:
    """Return the number in the inclusive range `limits` that is congruent to `value`."""
    return limits[0] + (value - limits[0]) % (limits[1] - limits[0] + 1)


def prepare_checker(subject: Subject, options: Options, recorder: ResultRecorder) -> CriticChecker:
    """Bind the subject, probe its convention, and declare the checks that the options ask for."""
    if isinstance(subject.target, torch.nn.Module) or {*INPUT_NAMES} <= {*subject.parameters}:
        raise SetupError(
            f"{subject.name} is a critic itself. Name its class, or a function of `states` and "
            "`actions` that builds it: a check builds many fresh ones."
        )
    if options.discount is not None and options.get_limits("discount", 0, 1)[0] == 1:
        raise SetupError("--discount must be below 1 for a critic: td-error divides by 1 − discount.")
    discount_role = {} if options.discount is None else {"discount": ("gamma",)}
    subject.bind_roles(_SYNONYMS | discount_role | dict.fromkeys(options.parameters, ()))
    lengths = get_horizon_range(options, MAX_LENGTH)
    family_means = None if options.family is None else sample_bandit_means(options.family)
    if family_means is None and options.min_gain is not None:
        raise SetupError("--min-gain is a share of the gap on one family. Add --family, such as bandit-2.")
    builds = _plan_builds(options, family_means)
    factory = probe_convention(subject, builds, get_probe_length(options))
    if factory.half_precision:
        recorder.add_note(
            "It computes in half precision, so another B or T may move its predictions by 1/64."
        )
    checks = [OUTPUT, MEMORY, *LEAKS, FLOOR, BLIND_FLOOR]
    if options.min_gain is not None:
        checks.append(GAIN)
    if options.discount is not None:
        checks += [LOSS, ERROR, CEILING] if factory.flag_type else [ERROR, CEILING]
        if not factory.flag_type:
            recorder.add_note("It has no compute_loss, so the TD loss was computed from its predictions.")
    elif factory.flag_type:
        recorder.add_note("Its compute_loss was not checked. Add --discount to check it.")
    # A single step has no future.
    recorder.declare_checks(checks, essential=[each for each in checks if each != FUTURE or lengths[1] > 1])
    return CriticChecker(factory, options, recorder, builds, lengths, family_means)


def _plan_builds(options: Options, family_means: Array | None) -> list[Build]:
    sizes = _SIZES
    low, high = map(int, options.get_limits("actions", 2, MAX_LENGTH))
    if family_means is not None:
        sizes = [(1, family_means.shape[2])] * 2
        if options.actions is not None and not low <= sizes[0][1] <= high:
            raise SetupError(
                f"--actions is {options.actions}, but --family has {sizes[0][1]}. Drop --actions."
            )
    elif options.actions is not None:
        sizes = list(
            dict.fromkeys([*((states, wrap_into(each, (low, high))) for states, each in sizes), (2, high)])
        )
    rng = np.random.default_rng(options.seed)

    def draw_parameter(name: str) -> float:
        low, high = options.get_limits(name, 0, 0)
        is_integer = (
            low.is_integer() and high.is_integer() and (low == high or (name != "discount" and low >= 1))
        )
        return int(rng.integers(int(low), int(high) + 1)) if is_integer else rng.uniform(low, high)

    return [
        Build(
            states=states,
            actions=actions,
            seed=int(rng.integers(2**32)),
            discount=None if options.discount is None else draw_parameter("discount"),
            parameters={name: draw_parameter(name) for name in options.parameters},
        )
        for states, actions in sizes
    ]
