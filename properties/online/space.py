"""The cases that a search may try: its defaults, narrowed by the user's ranges."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.numbers import round_to_two_digits
from lemmacheck.properties.engine.options import MAX_HORIZON, MAX_PAYOFFS, Effort, Options
from lemmacheck.properties.engine.parameters import Parameter
from lemmacheck.properties.learners.phases import Constant, Independent
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online.case import MAX_BATCH, LearnerCase, compute_cost
from lemmacheck.properties.online.setting import NoiseModel
from lemmacheck.properties.online.theorem import Theorem


@dataclass(frozen=True)
class Scale:
    rule_budget: int
    black_box_budget: int
    """In rounds, as `compute_cost` counts them. A black box must meet each kind of adversary at length."""
    longest: int
    long_run_count: int
    """However long the pinned horizon, the budget covers this many runs of it."""


# A standard horizon outlasts a 16-bit counter. A thorough check is several searches of its scale.
SCALES: dict[Effort, Scale] = {
    "quick": Scale(45_000, 60_000, 4_000, 2),
    "standard": Scale(140_000, 560_000, 33_000, 4),
    "thorough": Scale(700_000, 900_000, 70_000, 4),
}


class Space:
    def __init__(self, theorem: Theorem, options: Options) -> None:
        self.theorem, self.options, self.setting = theorem, options, theorem.setting
        self.rng = np.random.default_rng([options.seed, 1])
        self.parameters = {parameter.name: parameter for parameter in theorem.parameters}
        ranges = {name: options.get_range(parameter) for name, parameter in self.parameters.items()}
        self.given_ranges = {name: given for name, given in ranges.items() if given}
        self.accepted_limits: dict[str, tuple[float, float]] = {}
        """The part of a parameter's range that the subject's constructor accepts, if that is not all."""
        self.batch_sizes: tuple[int | None, ...] = (None,)
        """The sizes for a short run. A subject that takes `batch` has others."""
        # Swap regret, and a learner that has none, cost A² a round.
        most_actions = 12 if self.setting.comparator == "swap" else 128
        self.actions = _convert_to_integers(options.get_limits("actions", 2, most_actions))
        self.horizon = _convert_to_integers(options.get_limits("horizon", 1, MAX_HORIZON))
        self.follows_horizon = any("T" in given.variables for given in self.given_ranges.values())
        scale = SCALES[options.effort]
        self.longest = self.horizon[1] if options.horizon else scale.longest
        if self.longest * self.actions[1] > MAX_PAYOFFS:
            raise SetupError(
                f"{self.longest:,} rounds of {self.actions[1]:,} actions pass the limit of {MAX_PAYOFFS:,} "
                "payoffs in a run. Pin a shorter --horizon or fewer --actions."
            )
        for horizon in (self.horizon[0], self.longest):
            for actions in self.actions:
                self.choose_values(horizon, actions, lambda _, low, high: high)
        if theorem.rule:
            budget, long_run_count = scale.rule_budget / theorem.round_cost, scale.long_run_count
        else:
            budget, long_run_count = scale.black_box_budget / theorem.round_cost, 3 * scale.long_run_count
        self.budget = int(
            max(
                budget, long_run_count * compute_cost(self.longest, self.actions[0]) if options.horizon else 0
            )
        )

    def choose_values(
        self, horizon: int, actions: int, choose: Callable[[Parameter, float, float], float]
    ) -> dict[str, float]:
        """Each parameter's value: what `choose` returns for its range at these sizes, clipped to it."""
        values: dict[str, float] = {}
        # A formula may use the parameters that are not formulas in other parameters.
        for name in sorted(
            self.parameters,
            key=lambda each: (
                each in self.given_ranges and bool(self.given_ranges[each].variables - {"T", "A"})
            ),
        ):
            parameter, given = self.parameters[name], self.given_ranges.get(name)
            low, high = parameter.low, parameter.high
            if given:
                low, high = given.evaluate(T=horizon, A=actions, clip=name in ("explore", "share"), **values)
            low, high = self.accepted_limits.get(name, (low, high))
            value = min(high, max(low, choose(parameter, low, high)))
            is_integer = parameter.integer or (
                low == high and float(value).is_integer() and parameter.minimum == -np.inf
            )
            values[name] = round(value) if is_integer else float(value)
        return values

    def clip_actions(self, actions: float) -> int:
        return min(self.actions[1], max(self.actions[0], round(actions)))

    def clip_length(self, round_count: float) -> int:
        return min(self.longest, max(self.horizon[0], round(round_count)))

    def build_case(self, program: Program, fraction: float = 0.5, **values: float) -> LearnerCase:
        """`fraction` places the step and the exploration in their ranges, unless `values` names them.

        Any other parameter, distribution and noise model is drawn at random.
        """

        def choose_value(parameter: Parameter, low: float, high: float) -> float:
            share = fraction if parameter.name in ("step", "explore") else self.rng.random()
            is_logarithmic = low > 0 and (parameter.log or high > 100 * low)
            value = low * (high / low) ** share if is_logarithmic else low + share * (high - low)
            return round_to_two_digits(values.get(parameter.name, value))

        horizon, rng = max(program.length, self.horizon[0]), self.rng
        noise_model = None
        if self.setting.feedback == "noisy":
            noise_model = NoiseModel(
                probability=rng.choice([0.5, 0.3, 0.1, 0.02]), action=int(rng.integers(2))
            )
        weights = {
            name: tuple(
                map(round_to_two_digits, rng.choice([0.3, 1e-2, 1e-9]) ** rng.random(rng.integers(2, 6)))
            )
            for name in self.theorem.distributions
        }
        case = LearnerCase(
            program=program.with_actions(program.actions),
            horizon=horizon,
            weights=weights,
            noise_model=noise_model,
            revision=2,
        )
        return case.with_values(self.choose_values(horizon, program.actions, choose_value)).copy_with(
            batch=self._choose_batch(program)
        )

    def _choose_batch(self, program: Program) -> int | None:
        """A large batch is cheap on a long run, unless the adversary or the rule is a loop in Python."""
        has_slow_rule = self.theorem.rule is not None and self.theorem.round_cost >= 2
        if self.batch_sizes == (None,) or program.adaptive or has_slow_rule or program.length < 1000:
            return self.batch_sizes[self.rng.integers(len(self.batch_sizes))]
        return int(np.clip(160 // program.actions, 2, MAX_BATCH))

    def fit_case(self, case: LearnerCase, program: Program, values: Mapping[str, float] = {}) -> LearnerCase:
        """The case with another program and these `values`, with each parameter clipped to its range."""
        horizon, numbers = max(program.length, self.horizon[0]), case.numbers | dict(values)
        chosen = self.choose_values(horizon, program.actions, lambda parameter, *_: numbers[parameter.name])
        comparator = None if case.comparator is None else case.comparator % program.actions
        swaps = case.swaps and tuple((np.resize(case.swaps, program.actions) % program.actions).tolist())
        program = program.with_actions(program.actions)
        return case.with_values(chosen).copy_with(
            program=program, horizon=horizon, comparator=comparator, swaps=swaps
        )

    def allows_program(self, program: Program) -> bool:
        """Whether it suits the environment and the ranges of the sizes."""
        is_iid = len(program.phases) == 1 and isinstance(program.phases[0], Constant | Independent)
        return (is_iid or self.setting.environment != "iid") and self.clip_actions(
            program.actions
        ) == program.actions

    def validate_case(self, case: LearnerCase) -> None:
        """Raise `SetupError` for a saved case that lacks what the claim needs."""
        required = {*self.parameters, *self.theorem.distributions}
        for name in required - case.build_arguments().keys():
            raise SetupError(f"The counterexample is damaged: a case has no {name}.")
        if (case.noise_model is not None) != (self.setting.feedback == "noisy"):
            raise SetupError(
                "The counterexample is damaged: a case's noise_model does not suit its --feedback."
            )


def _convert_to_integers(limits: tuple[float, float]) -> tuple[int, int]:
    return int(limits[0]), int(limits[1])
