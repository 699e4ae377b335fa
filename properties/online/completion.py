"""Completes a theorem from the options of a check, and refuses combinations that mean nothing."""

from collections.abc import Callable
from dataclasses import replace

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.expressions import Expression
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.parameters import Parameter, parse_range
from lemmacheck.properties.online.bounds import RUN_VARIABLES, FormulaBound, StatementBound
from lemmacheck.properties.online.setting import Setting
from lemmacheck.properties.online.theorem import (
    BIAS,
    EXPLORE,
    NOISE,
    SHARE,
    STEP,
    SWITCHES,
    Theorem,
    list_named_arguments,
)


def complete_theorem(id: str, source: Theorem | Callable[[Options], Theorem], options: Options) -> Theorem:
    """The theorem of the claim `id`, with its whole setting, all its parameters and a callable bound."""
    theorem = source if isinstance(source, Theorem) else source(options)
    if theorem.rule is None and theorem.bound is None:
        raise SetupError(f"The theorem of the claim {id!r} has no rule and no bound, so it states nothing.")
    setting, bound, variables = _complete_setting(id, theorem, options), theorem.bound, set[str]()
    if isinstance(bound, str):
        formula = Expression(bound, "bound")
        bound, variables = FormulaBound(formula), formula.variables
    elif hasattr(bound, "running"):
        bound, variables = StatementBound(bound), set(bound.inputs)  # type: ignore[arg-type, attr-defined]
    elif bound is not None:
        variables = set(list_named_arguments(bound))
    # A parameter is varied if the theorem declares it, the bound names it, or the user gives it.
    given = {*options.parameters, *(name for name in ("step", "explore") if getattr(options, name))}
    implied = {"switching": {"switches"}, "noisy": {"noise", "bias"}}
    for name, value in ("comparator", "switching"), ("feedback", "noisy"):
        if getattr(setting, name) == value:
            variables = variables | implied[value]
        elif theorem.rule is not None or not isinstance(bound, FormulaBound):
            for unused in given & implied[value] - variables:
                raise SetupError(f"--set {unused} has no effect without --{name} {value}.")
    parameters = {name: Parameter(name, 0, 0) for name in sorted(given)}
    parameters |= {
        each.name: each
        for each in (STEP, EXPLORE, SHARE, SWITCHES, NOISE, BIAS)
        if each.name in given | variables and each.name not in theorem.derived
    }
    parameters |= {each.name: each for each in theorem.parameters}
    if isinstance(bound, FormulaBound):
        _validate_formula(bound.formula, setting, [*parameters, *theorem.derived])
    named = (
        bound.formula.variables
        if isinstance(bound, FormulaBound)
        else set(list_named_arguments(bound))
        if bound
        else set()
    )
    if setting.feedback == "noisy" and theorem.rule is None:
        # A bound that does not grow with the noise or the bias is about one value of it.
        if "noise" not in given | named:
            raise SetupError(
                "The bound does not depend on `noise`, so say which it is for, as in --set noise=0.5."
            )
        if "bias" not in given | named:
            parameters["bias"] = replace(BIAS, low=0, high=0, log=False)
    streaming = theorem.streaming or (
        isinstance(bound, FormulaBound | StatementBound) and theorem.rule is None and not theorem.steps
    )
    return replace(
        theorem,
        setting=setting,
        bound=bound,
        parameters=list(parameters.values()),
        streaming=streaming,
        bound_variables=variables,
    )


def _complete_setting(id: str, theorem: Theorem, options: Options) -> Setting:
    setting = theorem.setting
    for name in ("feedback", "comparator", "domain"):
        if getattr(options, name) not in (None, own := getattr(setting, name)):
            raise SetupError(
                f"The theorem of the claim {id!r} is about --{name} {own}, not {getattr(options, name)}. "
                "To check a bound of your own in that setting, use --claim regret --bound FORMULA."
            )
    if options.payoff_range is not None:
        limits = parse_range(
            Parameter("payoff_range", 0, 1, minimum=-1e9, maximum=1e9), options.payoff_range, "payoff-range"
        ).evaluate()
        if limits[0] == limits[1]:
            raise SetupError(f"--payoff-range {options.payoff_range} must be LOW:HIGH with LOW below HIGH.")
        setting = replace(setting, low=limits[0], high=limits[1])
    setting = replace(
        setting,
        losses=options.losses or setting.losses,
        environment=options.environment or setting.environment,
    )
    if setting.domain == "ball":
        if setting.feedback != "full" or setting.comparator != "fixed":
            raise SetupError(
                "On --domain ball a strategy is a point, so it needs full feedback and the fixed comparator."
            )
        if setting.losses:
            # The range is that of what `update` receives.
            setting = replace(setting, low=-setting.high, high=-setting.low)
    if setting.environment == "iid" and setting.comparator == "switching" and theorem.rule is None:
        raise SetupError(
            "Under --environment iid one action has the best mean in every round, so "
            "--comparator switching means nothing."
        )
    is_stochastic = setting.environment == "iid" and theorem.rule is None and setting.domain == "simplex"
    return replace(setting, in_expectation=setting.feedback != "full" or is_stochastic)


def _validate_formula(formula: Expression, setting: Setting, parameters: list[str]) -> None:
    Expression(formula.text, "bound", [*RUN_VARIABLES, *parameters])
    if "gap" in formula.variables and not (setting.environment == "iid" and setting.in_expectation):
        raise SetupError("`gap` is a difference of two actions' mean payoffs, so it needs --environment iid.")
    if "path_length" in formula.variables and setting.is_bandit:
        raise SetupError(
            "`path_length` is about the vectors that `update` receives, and a bandit receives none."
        )
