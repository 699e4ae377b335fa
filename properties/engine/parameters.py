"""A claim's numeric parameters, and the ranges that users restrict them to."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cache

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.expressions import Expression


@dataclass(frozen=True)
class Parameter:
    """A number that the search varies, unless `--set NAME=VALUE` fixes it.

    Args:
        name: The name in `--set`, in `Case.parameters` and in the subject's signature.
        low: The lower end of the default range.
        high: The upper end of the default range.
        integer: Whether its values are whole numbers.
        log: Whether it is drawn on a logarithmic scale.
        minimum: The lowest value that `--set` accepts.
        maximum: The highest value that `--set` accepts.
    """

    name: str
    low: float
    high: float
    _: KW_ONLY
    integer: bool = False
    log: bool = False
    minimum: float = -math.inf
    maximum: float = math.inf

    def __post_init__(self) -> None:
        if not self.low <= self.high or (self.log and self.low <= 0):
            raise SetupError(
                f"The parameter {self.name!r} has low={self.low} and high={self.high}. It needs low <= high, "
                "and low > 0 if log=True."
            )


@dataclass(frozen=True)
class ParameterRange:
    """One value or `LOW:HIGH`, as a user gave it. Either end may be a formula."""

    parameter: Parameter
    low: Expression
    high: Expression

    @property
    def variables(self) -> set[str]:
        return self.low.variables | self.high.variables

    def evaluate(self, *, clip: bool = False, **variables: float) -> tuple[float, float]:
        """Return (low, high) at these variables. With `clip`, a formula is limited to the maximum."""
        parameter, flag = self.parameter, f"--{self.low.option}"
        low, high = float(self.low(**variables)), float(self.high(**variables))
        if clip and self.variables:
            low, high = min(low, parameter.maximum), min(high, parameter.maximum)
        point = ", ".join(f"{name} = {variables[name]:.10g}" for name in sorted(self.variables))
        where = f" at {point}" if point else ""
        for value in (low, high):
            is_in_domain = math.isfinite(value) and parameter.minimum <= value <= parameter.maximum
            if not is_in_domain or (parameter.integer and not value.is_integer()):
                kind = "a whole number" if parameter.integer else "a finite number"
                raise SetupError(
                    f"{flag} is {value:,.10g}{where}, but must be {kind} from {parameter.minimum:,.10g} "
                    f"to the limit of {parameter.maximum:,.10g}."
                )
        if low > high:
            raise SetupError(f"{flag} runs from {low:g} down to {high:g}{where}. Write LOW:HIGH.")
        return low, high


@cache
def parse_range(parameter: Parameter, text: str, option: str) -> ParameterRange:
    """Parse `VALUE` or `LOW:HIGH`, and validate it unless it has variables. Errors name `--option`."""
    ends = [Expression(end, option, vectors=()) for end in text.split(":")]
    if len(ends) > 2:
        raise SetupError(f"--{option} {text!r} has more than one colon. Write a value or LOW:HIGH.")
    parsed = ParameterRange(parameter, ends[0], ends[-1])
    if not parsed.variables:
        parsed.evaluate()
    return parsed
