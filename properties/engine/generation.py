"""The default search's strategy: a claim's cases, at drawn values of its parameters."""

import inspect
import math
from typing import Any

from hypothesis import strategies as st

from lemmacheck.properties.engine.claim import Case, Claim
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.parameters import Parameter


def build_value_strategy(parameter: Parameter, low: float, high: float) -> st.SearchStrategy[float]:
    """Return a strategy for a parameter's values from `low` to `high`."""
    if parameter.integer or (low == high and low.is_integer() and parameter.low == parameter.high):
        return st.integers(int(low), int(high))
    if low == high:
        return st.just(float(low))
    if parameter.log and low > 0:
        exponents = st.floats(math.log10(low), math.log10(high))
        return exponents.map(lambda exponent: min(max(float(f"{10**exponent:.3g}"), low), high))
    return st.floats(low, high, allow_subnormal=False)


def build_case_strategy(claim: Claim[Any], options: Options) -> st.SearchStrategy[Any]:
    """Return the strategy of `claim.cases`, with `Case.parameters` filled in."""
    source = claim.cases
    assert source is not None
    if claim.case_type is None and isinstance(source, st.SearchStrategy):
        return source
    declared = {parameter.name: parameter for parameter in claim.parameters}
    parameters = [
        *declared.values(),
        *(Parameter(name, 0, 0) for name in options.parameters if name not in declared),
    ]
    ranges = {parameter.name: options.get_range(parameter) for parameter in parameters}
    # A formula is evaluated after the parameters that it may use.
    parameters.sort(key=lambda parameter: bool((given := ranges[parameter.name]) and given.variables))
    names = () if isinstance(source, st.SearchStrategy) else inspect.signature(source).parameters

    @st.composite
    def draw_case(draw: st.DrawFn) -> Any:
        values: dict[str, Any] = {}
        for parameter in parameters:
            given = ranges[parameter.name]
            low, high = given.evaluate(**values) if given else (parameter.low, parameter.high)
            values[parameter.name] = draw(build_value_strategy(parameter, low, high))
        keywords = {name: value for name, value in values.items() if name in names}
        case = draw(source if isinstance(source, st.SearchStrategy) else source(**keywords))
        if not isinstance(case, Case):
            raise SetupError(
                f"The claim {claim.id!r} generates {type(case).__name__} objects, not its case_type."
            )
        return case.model_copy(update={"parameters": values | case.parameters})

    return draw_case()
