"""The shrink driver: it reduces each check's failing case, with Hypothesis or with the claim's shrinker."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.recorder import RUNS
from lemmacheck.properties.engine.search import REPLAY_ATTEMPTS, Search, StopSearch

MIN_EXCESS = 8.0
"""A shrunk case stays this many tolerances off, so that it replays on other hardware."""


class Shrinker[C]:
    """Holds the smallest known case that fails `check`, as `case` and `failure`."""

    def __init__(self, search: Search[C], check: str) -> None:
        self.search, self.subject, self.check = search, search.subject, check
        failure = search.recorder[check].failure
        assert failure is not None
        self.case, self.failure = search.failing_cases[check], failure
        self.budget = _get_budget(search)
        self._start, self._min_excess = search.spent, min(failure.excess, MIN_EXCESS)
        self._tried: set[int] = set()

    @property
    def spent(self) -> int:
        return self.search.spent - self._start

    @property
    def is_exhausted(self) -> bool:
        return self.spent > self.budget

    def adopt_case(self, case: C, failure: Failure) -> None:
        """Record a case as the check's counterexample."""
        self.case, self.failure = case, failure
        self.search.record_failure(self.check, case, failure)

    def try_case(self, candidate: Any) -> bool:
        """Adopt `candidate` if it is new, the budget allows it and it fails the check clearly."""
        key = hash(candidate.model_dump_json())
        if self.is_exhausted or key in self._tried:
            return False
        self._tried.add(key)
        failure = self.search.evaluate(candidate).get_failure(self.check)
        if failure is None or failure.excess < self._min_excess:
            return False
        self.adopt_case(candidate, failure)
        return True

    def try_cases(self, candidates: Iterable[C]) -> bool:
        """Adopt the first of `candidates` that fails."""
        return any(map(self.try_case, candidates))

    def bisect_lowest(self, value: int, lowest: int, build_case: Callable[[int], C]) -> None:
        """Find the lowest integer from `lowest` to `value` whose case still fails, to within 2%."""
        if value <= lowest or self.try_case(build_case(lowest)):
            return
        while value - lowest > max(1, value // 50):
            middle = (value + lowest) // 2
            value, lowest = (middle, lowest) if self.try_case(build_case(middle)) else (value, middle)


def shrink_failures(search: Search[Any]) -> None:
    """Shrink each refuted check's case, unless an earlier check's shrunk case refutes it too."""
    shrunk_cases: list[Any] = []
    for check in [check for check in search.recorder.checks if check in search.failing_cases]:
        shrinker, original = Shrinker(search, check), search.failing_cases[check]
        for case in shrunk_cases:
            if failure := search.evaluate(case).get_failure(check):
                shrinker.adopt_case(case, failure)
                break
        else:
            if not (search.options.fail_fast and shrunk_cases):
                with suppress(StopSearch):
                    (search.claim.shrink or shrink_with_hypothesis)(shrinker)
                shrunk_cases.append(shrinker.case)
        # An adopted case is a second failure. A claim with its own shrinker confirms all but a crash itself.
        if shrinker.case is original and (search.claim.shrink is None or check == RUNS):
            confirm_failure(search, check, search)


def shrink_with_hypothesis(shrinker: Shrinker[Any]) -> None:
    """Generate the same cases again up to the first that failed, and let Hypothesis reduce that one."""
    from lemmacheck.properties.engine.sampling import run_examples

    search = shrinker.search
    if (origin := search.origins.get(shrinker.check)) is None:
        return
    index, min_excess = -1, MIN_EXCESS

    def is_failing(case: Any) -> bool:
        nonlocal index, min_excess
        if (index := index + 1) < origin.index:
            return False
        if shrinker.is_exhausted:
            raise StopSearch
        failure = search.evaluate(case).get_failure(shrinker.check)
        if index == origin.index:
            if failure is None:
                raise StopSearch
            min_excess = min(min_excess, failure.excess)
        if failure is None or failure.excess < min_excess:
            return False
        shrinker.adopt_case(case, failure)
        return True

    run_examples(origin.strategy, is_failing, origin.count, search.options.seed, origin.mutate)


def confirm_failure(search: Search[Any], check: str, rerun: Search[Any]) -> None:
    """Leave a check refuted only if its case, read back from its stored form, fails again in `rerun`."""
    state, case = search.recorder[check], search.failing_cases[check]
    assert state.failure is not None
    assert state.witness is not None
    if rerun.claim.case_type is not None:
        try:
            case = rerun.read_case(state.witness.case)
        except SetupError as error:
            raise SetupError(
                f"The claim {search.claim.id!r} has a case that its case_type cannot read. {error}"
            ) from None
    last_cost = rerun.spent + _get_budget(rerun)
    for _ in range(REPLAY_ATTEMPTS):
        if rerun.evaluate(case).get_failure(check):
            return
        if rerun.spent > last_cost:
            break
    state.inconclusive_reason = (
        f"it failed once ({state.failure.detail}), but not when that case ran again. "
        "The subject keeps state between calls, or draws from an unseeded generator"
    )
    state.failure = None
    del search.failing_cases[check]


def _get_budget(search: Search[Any]) -> int:
    budget = search.claim.shrink_budget
    return budget(search.subject) if callable(budget) else budget
