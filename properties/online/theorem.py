"""What a claim about a learner states: the update rule, the steps of its proof, and the bound."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import FLAG_PARAMETERS
from lemmacheck.properties.engine.parameters import Parameter
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.comparators import compute_regrets
from lemmacheck.properties.online.setting import Setting
from lemmacheck.properties.online.trajectory import Run
from lemmacheck.theory.compiled import CompiledPart

type RunFunction = Callable[..., Any]
"""Takes a `Run`, and by keyword whichever it names of the parameters and of the rule's values."""

type Sides = tuple[Array, Array, Array]
"""The left side, the right side and the tolerance of an inequality, broadcast to (T,) or (T, K)."""

STEP, EXPLORE = FLAG_PARAMETERS["step"], FLAG_PARAMETERS["explore"]
SHARE = Parameter("share", 1e-4, 0.5, log=True, minimum=1e-12, maximum=0.5)
SWITCHES = Parameter("switches", 0, 8, integer=True, minimum=0, maximum=8)
NOISE = Parameter("noise", 0.05, 4.0, log=True, minimum=0, maximum=1e6)
BIAS = Parameter("bias", 1e-4, 0.1, log=True, minimum=0, maximum=1e6)


class Rule(Protocol):
    """An `UpdateRule` or `ExponentialWeights`."""

    @property
    def check_ids(self) -> Sequence[str]: ...

    def process_chunk(self, run: Run, stated: Run, checks: dict[str, CheckState]) -> dict[str, Any]:
        """Record the checks, and return the rule's values, with `has_moved` and `regret_error` (T,).

        `stated` is `run` before its strategies were divided by their sums.
        """


@dataclass(frozen=True, kw_only=True)
class Theorem:
    """A learner's guarantee. Each function takes a `Run`, and by keyword any parameters that it names.

    `bound`: a formula as `--bound` takes it, a `Statement` about payoffs in [0, 1], or a function
        that returns the bound at the run's end, after each round (T,), or also against each action (T, A).
    `check`: the id of the bound's check.
    `rule`: the algorithm that the subject must be. Without one, it may be any learner.
    `steps`: by check id, functions that return `(left, right, tolerance)` for each round.
    `regret`: a function that returns the (T, K) left sides of the bound. The default follows the comparator.
    `parameters`: what the search varies. `distributions`: the names of generated (A,) probability vectors.
    `derived`: by name, functions of the parameters that give further arguments of the subject.
    `streaming`: whether the functions accept consecutive chunks of a run. If not, they see whole runs.
    `round_cost`: the time of a round relative to Hedge's, by which a search's budget is divided.
    """

    bound: str | CompiledPart | RunFunction | None = None
    check: str = "regret"
    rule: Rule | None = None
    steps: Mapping[str, RunFunction] = field(default_factory=dict)
    regret: RunFunction = compute_regrets
    setting: Setting = field(default_factory=Setting)
    parameters: Sequence[Parameter] = ()
    distributions: Sequence[str] = ()
    derived: Mapping[str, Callable[[Mapping[str, Any]], float]] = field(default_factory=dict)
    streaming: bool = False
    round_cost: float = 1.0
    bound_variables: Collection[str] = ()
    """The names that the bound reads. `learner_claim` derives them."""

    @property
    def essential_checks(self) -> list[str]:
        """The checks that must have been tested for the claim to hold."""
        return ["update-rule" if self.rule else self.check]

    @property
    def check_ids(self) -> list[str]:
        """In the order of the proof."""
        return [
            *("runs", "isolation", "distribution" if self.setting.domain == "simplex" else "feasibility"),
            *(["draws"] if self.setting.is_bandit else []),
            *(self.rule.check_ids if self.rule else []),
            *self.steps,
            *([] if self.bound is None else [self.check]),
        ]


@lru_cache(maxsize=256)
def list_named_arguments(function: RunFunction) -> list[str]:
    """The arguments of `function` after the run."""
    _, *named = inspect.signature(function).parameters.values()
    return [each.name for each in named if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def evaluate_function(function: RunFunction, run: Run, values: Mapping[str, Any]) -> Any:
    """Call one of a theorem's functions with the `values` that it names. Its errors are set-up errors."""
    try:
        return function(
            run, **{name: values[name] for name in list_named_arguments(function) if name in values}
        )
    except SetupError:
        raise
    except Exception as error:
        name = getattr(function, "__name__", type(function).__name__)
        raise SetupError(
            f"The claim's function {name} raised {describe_crash(error)}. It is given the run, and any of "
            f"{', '.join(run.parameters)} that it names."
        ) from error
