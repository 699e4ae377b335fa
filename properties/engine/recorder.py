"""The running record of a search. It can become a result at any moment, so an interruption loses nothing."""

import platform
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.results import (
    Chart,
    Counterexample,
    Kind,
    Result,
    Witness,
    get_worst_verdict,
)

type Progress = Callable[[float, int], None]
"""Called with the share of the search that is done, and the rounds played."""

RUNS = "runs"
"""The check that a crash of the subject refutes."""
INTERRUPTED = "Interrupted: this is what the search had found by then."
FAILED_FAST = "The search stopped at its first failure (--fail-fast)."


@dataclass
class ResultRecorder:
    checks: dict[str, CheckState] = field(default_factory=dict)
    essential: Sequence[str] = ()
    """The checks that must hold for the claim to hold. Any other check may be vacuous."""
    progress: Progress | None = None
    planned_rounds: int = 1
    rounds: int = 0
    cases: int = 0
    tightness: float | None = None
    tightness_interval: tuple[float, float] | None = None
    worst: Witness | None = None
    measures: dict[str, float] = field(default_factory=dict)
    charts: list[Chart] = field(default_factory=list)
    coverage: dict[str, tuple[float, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    stopped: str = ""
    """Why the search ended early, if it did."""
    claim_id: str = ""
    summary: str = ""
    descriptions: dict[str, str] = field(default_factory=dict)
    bindings: dict[str, str] = field(default_factory=dict)
    unset_arguments: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)

    def declare_checks(self, checks: Sequence[str], essential: Sequence[str]) -> None:
        """Name the checks, in the order of the proof."""
        self.checks = {check: CheckState() for check in checks}
        self.essential = essential

    def __getitem__(self, check: str) -> CheckState:
        return self.checks[check]

    def require_check(self, check: str) -> CheckState:
        """Return a check's state, after declaring it essential."""
        if check not in self.essential:
            self.essential = [*self.essential, check]
        return self.checks.setdefault(check, CheckState())

    @property
    def is_refuted(self) -> bool:
        return any(state.failure for state in self.checks.values())

    def add_rounds(self, rounds: int) -> None:
        self.rounds += rounds
        if self.progress is not None:
            self.progress(min(1.0, self.rounds / self.planned_rounds), self.rounds)

    def record_coverage(self, **parameters: float) -> None:
        """Count one case, and widen the coverage to its parameters."""
        self.cases += 1
        self._widen_coverage({name: (value, value) for name, value in parameters.items()})

    def _widen_coverage(self, ranges: dict[str, tuple[float, float]]) -> None:
        for name, added in ranges.items():
            low, high = self.coverage.get(name, added)
            self.coverage[name] = (min(low, added[0]), max(high, added[1]))

    def add_note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def merge(self, other: ResultRecorder) -> None:
        """Add another search of the same claim."""
        for check, state in other.checks.items():
            self.checks.setdefault(check, CheckState()).merge(state)
        self.essential = [*self.essential, *other.essential]
        self.rounds += other.rounds
        self.cases += other.cases
        self.stopped = self.stopped or other.stopped
        self._widen_coverage(other.coverage)
        self.notes += [note for note in other.notes if note not in self.notes]
        if other.tightness is not None and (self.tightness is None or other.tightness > self.tightness):
            self.tightness, self.tightness_interval = other.tightness, other.tightness_interval
            self.worst, self.measures, self.charts = other.worst, other.measures, other.charts

    def list_witnesses(self) -> list[Witness]:
        """Return each distinct case once, with all the checks that it fails."""
        witnesses: dict[str, Witness] = {}
        for check, state in self.checks.items():
            if state.witness is not None:
                key = state.witness.model_dump_json()
                witnesses.setdefault(key, state.witness.model_copy(update={"steps": []})).steps.append(check)
        return list(witnesses.values())


def build_result(
    recorder: ResultRecorder, kind: Kind, subject: str, claim: str, options: Options, start: float
) -> Result:
    """Return the recorder's result. `start` is the `time.perf_counter` at which the work began.

    A vacuous check leaves the verdict alone unless it is essential. A search that stopped early never holds.
    """
    stop_reason = "the search was cut short" if recorder.stopped else ""
    steps = [
        state.build_step(check, recorder.descriptions.get(check, ""), stop_reason)
        for check, state in recorder.checks.items()
    ]
    verdict = get_worst_verdict(
        step.verdict
        for step in steps
        if step.verdict == "refuted" or step.id in recorder.essential or recorder[step.id].inconclusive_reason
    )
    witnesses = recorder.list_witnesses()
    counterexample = Counterexample(subject=subject, claim=claim, options=options, witnesses=witnesses)
    return Result(
        kind=kind,
        subject=subject,
        claim=claim,
        verdict=verdict,
        tightness=recorder.tightness,
        tightness_interval=recorder.tightness_interval,
        rounds=recorder.rounds,
        steps=steps,
        counterexample=counterexample if witnesses else None,
        worst=recorder.worst,
        measures=recorder.measures,
        charts=recorder.charts,
        coverage=recorder.coverage,
        cases=recorder.cases,
        notes=[recorder.stopped, *recorder.notes] if recorder.stopped else recorder.notes,
        summary=recorder.summary,
        bindings=recorder.bindings,
        unset_arguments=recorder.unset_arguments,
        options=options,
        versions=recorder.versions or get_versions(),
        seconds=time.perf_counter() - start,
    )


def get_versions() -> dict[str, str]:
    """Return the versions of Python, of the required libraries and of the loaded array libraries."""
    loaded = {name: str(sys.modules[name].__version__) for name in ("torch", "jax") if sys.modules.get(name)}
    return _get_required_versions() | loaded


@cache
def _get_required_versions() -> dict[str, str]:
    libraries = ("lemmacheck", "numpy", "sympy", "hypothesis")
    return {"python": platform.python_version(), **{name: version(name) for name in libraries}}
