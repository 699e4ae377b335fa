"""What a check found, as data. These models are the stored JSON formats."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, JsonValue

from lemmacheck.properties.engine.options import Options

Verdict = Literal["holds", "refuted", "inconclusive"]
Kind = Literal["check", "replay", "audit", "property"]
"""A "property" result holds the code in `impl` to one statement. Its seed reproduces it."""


def _escape_surrogates(value: object) -> object:
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_escape_surrogates)]
"""A string that may come from users' code or file names. UTF-8 cannot encode a lone surrogate."""


class Record(BaseModel):
    # JSON has no NaN or infinity, and a refutation may be about one.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Step(Record):
    """One check of a result: a step of the proof, or a part of the subject's interface."""

    id: str
    verdict: Verdict
    detail: Text = ""
    cause: Text = ""
    """The likely cause of a refutation, and its cure."""
    round: int | None = None
    left: float | None = None
    right: float | None = None
    """The two sides where the check failed or, if it holds, where it came closest."""
    slack: float | None = None
    """`right - left`. Rounding can leave it slightly negative in a check that holds."""
    checks: int = 0
    """How many times the check was evaluated."""
    description: Text = ""
    """The claim's sentence on the check."""


class Witness(Record):
    """One case, with the checks that it refutes. Only its claim can read `case`."""

    steps: list[str]
    story: Text
    case: dict[str, JsonValue]


class Counterexample(Record):
    format: Literal[1] = 1
    kind: Literal["counterexample"] = "counterexample"
    subject: Text
    claim: str
    options: Options
    witnesses: list[Witness]


class Chart(Record):
    """Named series over one axis, thinned to a size that a page can show."""

    title: str
    x_label: str
    y_label: str
    x: list[float]
    series: dict[str, list[float]]
    style: Literal["lines", "heatmap", "stacked"] = "lines"
    """In a heatmap each series is one row of the picture."""


class Result(Record):
    format: Literal[1] = 1
    kind: Kind = "check"
    subject: Text
    claim: str
    claim_address: str | None = None
    """How a claim that is not built in was given. It is shown, and never imported."""
    summary: Text = ""
    """The claim's sentence."""
    verdict: Verdict
    tightness: float | None = None
    """The largest regret found, divided by its bound."""
    tightness_interval: tuple[float, float] | None = None
    """A 95% interval, where `tightness` is a mean over fresh seeds."""
    rounds: int
    steps: list[Step]
    counterexample: Counterexample | None = None
    saved: str | None = None
    """The file that holds the counterexample."""
    worst: Witness | None = None
    """The case behind `tightness`, unshrunk."""
    measures: dict[str, float] = {}
    """Named figures of the worst case, such as its regret and each term of its bound."""
    charts: list[Chart] = []
    coverage: dict[str, tuple[float, float]] = {}
    """The lowest and highest value tried of each parameter."""
    cases: int = 0
    notes: list[Text] = []
    bindings: dict[str, str] = {}
    """The role of each of the subject's arguments and methods that is not named after it."""
    unset_arguments: list[str] = []
    """The subject's optional arguments that kept their defaults."""
    options: Options
    versions: dict[str, str] = {}
    seconds: float = 0.0

    def step(self, check: str) -> Step:
        """Return the outcome of the check with this id."""
        return {step.id: step for step in self.steps}[check]


def get_worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=("holds", "inconclusive", "refuted").index, default="inconclusive")
