"""Feeds a log to the trajectory checker, with the parameters that the user gave."""

from collections.abc import Callable, Sequence
from copy import replace
from typing import Any

import numpy as np

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import FLAG_PARAMETERS, Options
from lemmacheck.properties.engine.statistics import FALSE_ALARM
from lemmacheck.properties.online.audit.log import Log
from lemmacheck.properties.online.audit.precision import estimate_unit
from lemmacheck.properties.online.checker import TrajectoryChecker
from lemmacheck.properties.online.rounding import Precision
from lemmacheck.properties.online.theorem import Theorem
from lemmacheck.properties.online.trajectory import Trajectory


class Playback:
    """Checks `log`, or another reading of it. `errors` are those of a probability and of a payoff.

    `variants` holds the checker's parameters: one dict, or one for each number of `switches`.
    """

    def __init__(self, log: Log, theorem: Theorem, options: Options, errors: tuple[float, float]) -> None:
        self.theorem, self.errors = theorem, errors
        round_count, action_count = log.strategies.shape
        if theorem.setting.is_bandit and log.action is None:
            raise SetupError("This claim is about bandit feedback, but the log has no actions.")
        if not theorem.setting.is_bandit and not log.has_all_payoffs:
            raise SetupError(
                "This claim needs every action's payoff, but the log has only the drawn one's. "
                "Use exp3, exp3-explore, or regret with --feedback bandit."
            )
        first_round, horizon = map(int, options.get_limits("horizon", round_count, round_count))
        fewest, most = options.get_limits("actions", action_count, action_count)
        if round_count > horizon or not fewest <= action_count <= most:
            raise SetupError(
                f"--horizon or --actions rules out a log with T = {round_count:,} and A = {action_count:,}."
            )
        self.first_round = 1 if theorem.rule else first_round
        values, switch_counts = _evaluate_parameters(theorem, options, horizon, action_count)
        values |= {"actions": action_count, "horizon": horizon}
        values |= {name: derive(values) for name, derive in theorem.derived.items()}
        self.variants = [values | {"switches": count} for count in switch_counts] or [values]

    def check_log(
        self,
        log: Log,
        errors: Sequence[float],
        values: dict[str, Any],
        report_rounds: Callable[[int], None] | None = None,
        *,
        fail_fast: bool = False,
    ) -> TrajectoryChecker:
        """Return the checker after it has seen `log`, with tolerances widened by `errors`."""
        theorem, round_count, probability_error = self.theorem, len(log.strategies), errors[0]
        if theorem.distributions:
            prior, prior_error = _read_prior(log, theorem, errors[0])
            values, probability_error = values | {"prior": prior}, max(errors[0], prior_error)
        checker = TrajectoryChecker(
            replace(theorem, bound=None) if theorem.setting.in_expectation else theorem,
            values,
            round_count,
            first_round=self.first_round,
            # The draws are an audit's one statistical test, so they get the whole false-alarm probability.
            draws_level=FALSE_ALARM if theorem.setting.is_bandit else None,
            precision=Precision(Precision().probability + probability_error, errors[1]),
        )
        for start in range(0, round_count, checker.chunk_length):
            chunk = build_chunk(log, checker, start, checker.chunk_length)
            if report_rounds:
                report_rounds(len(chunk))
            if not checker.process_chunk(chunk) or (
                fail_fast and any(each.failure for each in checker.checks.values())
            ):
                break
        return checker

    def find_failure(self, log: Log) -> int | None:
        """Return the index of the first round of `log` that fails a check, or None if none does."""
        checks = self.check_log(log, self.errors, self.variants[0], fail_fast=True).checks.values()
        return min(((each.failure.round or 1) - 1 for each in checks if each.failure), default=None)


def build_chunk(log: Log, checker: TrajectoryChecker, start: int, length: int) -> Trajectory:
    """Return `length` rounds of `log` from index `start`, as `checker` takes them."""
    rows, setting = slice(start, start + length), checker.theorem.setting
    strategies, drawn = np.array(log.strategies[rows], order="F"), None
    # If only the drawn action's payoff is known, no check reads the others.
    payoffs = np.asfortranarray(np.broadcast_to(log.payoffs[rows], strategies.shape))
    if setting.is_bandit and log.action is not None:
        drawn = log.action[rows].astype(np.int64)
        # A drawn action's probability may have been printed as 0. Its estimate must stay finite.
        index = np.arange(len(drawn)), drawn
        strategies[index] = np.where(
            strategies[index] == 0, checker.precision.probability / 2, strategies[index]
        )
    return Trajectory(strategies, payoffs, drawn, start, payoffs if setting.feedback == "noisy" else None)


def _evaluate_parameters(
    theorem: Theorem, options: Options, horizon: int, action_count: int
) -> tuple[dict[str, Any], range]:
    """Return the one value of each parameter, and the range of `switches`, which is not the learner's."""
    values: dict[str, Any] = {}
    switch_counts = range(0)
    ranges = [(parameter, options.get_range(parameter)) for parameter in theorem.parameters]
    # A formula may use the parameters that are not formulas in other parameters.
    for parameter, given in sorted(ranges, key=lambda pair: bool(pair[1] and pair[1].variables - {"T", "A"})):
        name, (low, high) = parameter.name, (parameter.low, parameter.high)
        flag = f"--{name}" if name in FLAG_PARAMETERS else f"--set {name}"
        if given:
            low, high = given.evaluate(T=horizon, A=action_count, clip=name in ("explore", "share"), **values)
        is_read = theorem.rule or theorem.steps or name in {*theorem.bound_variables, "radius"}
        if given and not is_read:
            raise SetupError(f"{flag} has no effect on an audit of this claim. Leave it out.")
        if name == "switches":
            switch_counts = range(min(int(low), horizon - 1), min(int(high), horizon - 1) + 1)
        elif low != high and name not in ("noise", "bias"):
            raise SetupError(f"This claim needs the one value of {flag} that the learner used.")
        values[name] = (
            int(low) if parameter.integer or (low.is_integer() and parameter.minimum == -np.inf) else low
        )
    return values, switch_counts


def _read_prior(log: Log, theorem: Theorem, error: float) -> tuple[np.ndarray, float]:
    """Return the first strategy, and an error in each probability that covers the error in its logarithm."""
    if list(theorem.distributions) != ["prior"]:
        raise SetupError(
            f"A log does not hold the claim's {', '.join(theorem.distributions)}. Use `lemmacheck check`."
        )
    prior, action = log.strategies[0], int(log.strategies[0].argmin())
    # Small numbers may have more decimals than large ones.
    error = min(error, estimate_unit(log.strategies[:4, action]))
    if not prior[action] > error:
        location = log.locate("strategies", 0, action)
        raise SetupError(
            f"{location} is {prior[action]:g}. The first row is the prior: print it with more digits."
        )
    # The checker allows a log-probability the errors of all the entries.
    return prior / prior.sum(), error / (prior[action] - error) / len(prior)
