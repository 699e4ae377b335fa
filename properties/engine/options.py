"""The options of a check. They are stored in its result and in its counterexample."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from lemmacheck.properties.engine.errors import SetupError, build_name_error
from lemmacheck.properties.engine.parameters import Parameter, ParameterRange, parse_range

type Effort = Literal["quick", "standard", "thorough"]
MAX_ACTIONS = 10_000
MAX_HORIZON = 10_000_000
MAX_PAYOFFS = 2_000_000_000
"""Actions times horizon, in one run."""
COMMON_OPTIONS = ("seed", "effort", "time_limit", "fail_fast", "bindings", "parameters")
"""The options that every claim takes."""
CODE_OPTIONS = ("bound", "reference", "family")
"""The options that may be code. A stored file keeps only their names, so a replay is given them again."""
FLAG_PARAMETERS = {
    "actions": Parameter("actions", 2, 128, integer=True, minimum=2, maximum=MAX_ACTIONS),
    "horizon": Parameter("horizon", 1, MAX_HORIZON, integer=True, minimum=1, maximum=MAX_HORIZON),
    "step": Parameter("step", 0.001, 2, log=True, minimum=1e-12, maximum=1e6),
    "explore": Parameter("explore", 0.01, 1, log=True, minimum=1e-12, maximum=1),
    "discount": Parameter("discount", 0, 1, minimum=0, maximum=1),
    "lam": Parameter("lam", 0, 1, minimum=0, maximum=1),
}
"""The parameters that have a flag of their own. `--set step=1` is `--step 1`."""


def _format_range(value: object) -> str:
    return ":".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def _format_code(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


RangeText = Annotated[str, BeforeValidator(_format_range)]


class Options(BaseModel):
    """Everything that decides what a check does. Ranges are kept as the text that the command line takes."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    seed: int = Field(default=0, ge=0)
    effort: Effort = "standard"
    time_limit: float | None = Field(default=None, gt=0)
    fail_fast: bool = False
    bindings: dict[str, str] = {}
    parameters: dict[str, RangeText] = {}

    actions: RangeText | None = None
    horizon: RangeText | None = None
    step: RangeText | None = None
    explore: RangeText | None = None
    bound: Annotated[str | Callable[..., Any] | None, PlainSerializer(_format_code)] = None
    feedback: Literal["full", "bandit", "noisy"] | None = None
    losses: bool = False
    payoff_range: RangeText | None = None
    environment: Literal["adversarial", "iid"] | None = None
    comparator: Literal["fixed", "switching", "swap"] | None = None
    reference: Annotated[str | Callable[..., Any] | None, PlainSerializer(_format_code)] = None
    domain: Literal["ball", "simplex"] | None = None

    discount: RangeText | None = None
    lam: RangeText | None = None
    gradient: Literal["semi", "residual", "caller", "none"] | None = None
    loss: Literal["square", "huber"] | None = None
    axes: Literal["BT", "TB", "T"] | None = None
    output: Literal["return", "advantage"] | None = None
    output_index: int | None = None
    unit_axis: bool = False
    omit: Annotated[tuple[str, ...], BeforeValidator(lambda x: (x,) if isinstance(x, str) else x)] = ()
    target: Literal["max", "double", "soft"] | None = None
    family: Annotated[Any, PlainSerializer(_format_code)] = None
    min_gain: float | None = Field(default=None, ge=0, le=1)

    @classmethod
    def read(cls, **given: Any) -> Self:
        """Validate a user's keywords, where None stands for the default. Raises `SetupError`."""
        for name in given.keys() - cls.model_fields.keys():
            raise build_name_error("option", name, cls.model_fields)
        if isinstance(parameters := given.get("parameters"), Mapping):
            for name in parameters.keys() & FLAG_PARAMETERS.keys():
                if given.get(name) is not None:
                    raise SetupError(f"--{name} and --set {name} are both given. Drop one.")
                given[name] = parameters[name]
            given["parameters"] = {
                name: parameters[name] for name in parameters if name not in FLAG_PARAMETERS
            }
        try:
            options = cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            flag = format_flag(str(first["loc"][0]))
            raise SetupError(f"{flag} {first['input']!r} is not valid. {first['msg']}.") from None
        for name in (*FLAG_PARAMETERS, *options.parameters):
            options.get_range(name)
        return options

    def list_given(self) -> list[str]:
        """Return the names of the options that differ from their defaults."""
        return [
            name for name, field in type(self).model_fields.items() if getattr(self, name) != field.default
        ]

    def get_range(self, parameter: str | Parameter) -> ParameterRange | None:
        """Return the user's range for a parameter, or None. A `Parameter` also limits the valid values."""
        name = parameter if isinstance(parameter, str) else parameter.name
        has_flag = name in FLAG_PARAMETERS
        if (text := getattr(self, name) if has_flag else self.parameters.get(name)) is None:
            return None
        if isinstance(parameter, str):
            parameter = FLAG_PARAMETERS.get(name) or Parameter(name, 0, 0)
        return parse_range(parameter, text, name if has_flag else f"set {name}")

    def get_limits(self, name: str, low: float, high: float) -> tuple[float, float]:
        """Return the user's range for a parameter that takes no formula, or else (low, high)."""
        given = self.get_range(name)
        return (low, high) if given is None else given.evaluate()


def format_flag(option: str) -> str:
    """Return the command line's flag for a field of `Options`."""
    return "--" + {"bindings": "bind", "parameters": "set"}.get(option, option).replace("_", "-")
