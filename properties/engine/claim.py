"""A claim, its cases, and the result of one case."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import Field

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.comparison import Comparison, Failure
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import COMMON_OPTIONS, Options, format_flag
from lemmacheck.properties.engine.parameters import Parameter
from lemmacheck.properties.engine.recorder import ResultRecorder
from lemmacheck.properties.engine.results import Record
from lemmacheck.properties.engine.subject import Subject

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class Case(Record):
    """The base of a claim's inputs: a frozen pydantic model, saved as JSON and validated on replay."""

    parameters: dict[str, int | float] = Field(default={}, exclude_if=lambda values: not values)
    """The values of the claim's parameters, and of those given by `--set`."""


@dataclass
class CaseResult:
    """What one case showed. A domain subclasses it to give its stages more."""

    checks: dict[str, CheckState] = field(default_factory=dict)
    cost: int = 1
    """The work done, in the units of the claim's budgets."""
    coverage: dict[str, float] = field(default_factory=dict)
    """The sizes and parameters that were really run."""

    def get_failure(self, check: str) -> Failure | None:
        return self.checks[check].failure if check in self.checks else None

    def add_comparisons(self, comparisons: Iterable[Comparison]) -> None:
        for comparison in comparisons:
            self.checks.setdefault(comparison.check, CheckState()).record_comparison(comparison)


@dataclass(frozen=True, eq=False)
class Claim[C]:
    """A property of code, with the cases to search for a counterexample.

    Args:
        id: Letters, digits, hyphens and underscores. It names the claim in results and saved cases.
        case_type: The subclass of `Case`, or a union of them, that saved cases are read as. With None, a
            case is any object and only its description is saved.
        compare: `(subject, case)` to the `Comparison`s that must hold, or to a `CaseResult`.
        cases: A Hypothesis strategy for cases, or a function that returns one. The function receives the
            parameters that its signature names.
        summary: One sentence on what the subject claims.
        checks: A sentence for each check id. A listed check that no case tests makes the result inconclusive.
        parameters: The numbers that the search varies and `--set` fixes.
        explicit_cases: Cases to run before the generated ones.
        case_count: How many cases a standard search generates. A quick one generates a fifth.
        describe: `(subject, case)` to the text that shows a case. By default its fields are listed.
        diagnose: `(subject, check, case, failure)` to a likely cause. It is called once, after shrinking.
        options: The fields of `Options` that it takes, beside the common ones and its parameters.
        prepare: `(subject, options, recorder)` to the object that replaces the subject in every other
            function. It binds roles and declares the checks, for a search and for a replay.
        stages: Functions of a `Search` that replace the default search. They run in order.
        measure_size: `(case, failure)` to a size. Each check's smallest failing case is the one shrunk.
        shrink: A function of a `Shrinker` that replaces Hypothesis's shrinking.
        shrink_budget: The cost allowed for shrinking each check, or a function of the prepared subject.
    """

    id: str
    _: KW_ONLY
    case_type: Any
    compare: Callable[[Any, C], Iterable[Comparison] | CaseResult]
    cases: SearchStrategy[C] | Callable[..., SearchStrategy[C]] | None = None
    summary: str = ""
    checks: Mapping[str, str] = field(default_factory=dict)
    parameters: Sequence[Parameter] = ()
    explicit_cases: Sequence[C] = ()
    case_count: int = 500
    describe: Callable[[Any, C], str] | None = None
    diagnose: Callable[[Any, str, C, Failure], str] | None = None
    options: Sequence[str] = ()
    prepare: Callable[[Subject, Options, ResultRecorder], Any] | None = None
    stages: Sequence[Callable[[Any], None]] | None = None
    measure_size: Callable[[C, Failure], float] | None = None
    shrink: Callable[[Any], None] | None = None
    shrink_budget: int | Callable[[Any], int] = 2000

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not re.fullmatch(r"\w[\w-]{0,79}", self.id):
            raise SetupError(f"The claim id {self.id!r} must be 1 to 80 letters, digits, _ and -.")
        if isinstance(self.case_type, type) and not issubclass(self.case_type, Case):
            raise SetupError(f"The case_type of the claim {self.id!r} must subclass lemmacheck.Case.")
        if self.cases is None and self.stages is None and not self.explicit_cases:
            raise SetupError(f"The claim {self.id!r} has no cases. Give it a strategy as `cases`.")

    def validate_options(self, options: Options) -> None:
        """Raise `SetupError` for an option that this claim would ignore."""
        own_options = dict.fromkeys([*self.options, *(parameter.name for parameter in self.parameters)])
        for option in options.list_given():
            if option not in (*COMMON_OPTIONS, *own_options):
                flags = [
                    format_flag(name) if name in Options.model_fields else f"--set {name}"
                    for name in own_options
                ]
                raise SetupError(
                    f"The claim {self.id!r} does not use {format_flag(option)}. "
                    f"It takes {', '.join(flags) or 'no option of its own'}."
                )
