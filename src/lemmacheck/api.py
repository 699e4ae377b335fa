"""Checks from Python and from pytest."""

import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lemmacheck.properties.claims import find_claim, list_claim_ids
from lemmacheck.properties.engine import counterexamples, results
from lemmacheck.properties.engine.checking import run_replay, run_search
from lemmacheck.properties.engine.claim import Claim
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.listeners import announce
from lemmacheck.properties.engine.loading import get_file, resolve_address
from lemmacheck.properties.engine.options import CODE_OPTIONS, Options
from lemmacheck.properties.engine.parallel import Workers
from lemmacheck.properties.engine.recorder import INTERRUPTED
from lemmacheck.properties.engine.results import Counterexample
from lemmacheck.properties.engine.storage import require_output
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.reports.display import Result
from lemmacheck.reports.progress import show_progress

type SubjectLike = str | Callable[..., Any]
"""A class or function, or its address: `FILE.py:NAME` or `package.module:NAME`."""
type ClaimLike = str | Claim[Any]
"""A built-in claim's id, a `Claim`, or the address of one."""
type PathLike = str | os.PathLike[str]


def check(subject: SubjectLike, claim: ClaimLike, **options: Any) -> Result:
    """Search for a case on which `subject` breaks `claim`.

    Args:
        subject: The class or function under test, or its address.
        claim: A built-in claim's id, a `Claim`, or the address of one.
        **options: The flags of `lemmacheck check`, with `bindings={}` for `--bind` and `parameters={}` for
            `--set`. A range is a number, a `(low, high)` pair or text. `isolate=True` runs the search in a
            supervised process, as the command line does.

    Returns:
        The result, with its `verdict`. Raises `SetupError` for a mistake in the set-up.
    """
    return _publish_result(_run_check(Subject.of(subject), claim, **options))


def replay(
    counterexample: PathLike | Counterexample,
    subject: SubjectLike,
    claim: ClaimLike | None = None,
    *,
    isolate: bool = False,
    **code: Any,
) -> Result:
    """Run a counterexample's cases again.

    Args:
        counterexample: A saved file, a result's JSON file, or `result.counterexample`.
        subject: The same code or a repaired version.
        claim: The claim, unless it is built in.
        isolate: Run in a supervised process.
        **code: The check's `reference` or `family`, or its `bound` if that was a function. A file never
            causes an import, so code is given again. `bindings` replaces the saved ones.

    Returns:
        A result that is `refuted` if the cases still fail.
    """
    return _publish_result(_run_replay(counterexample, Subject.of(subject), claim, isolate, code))


def audit(log: PathLike, claim: ClaimLike, **options: Any) -> Result:
    """Check a recorded run.

    Args:
        log: The file, with a row for each round.
        claim: A claim about a learner.
        **options: The flags of `lemmacheck audit`.

    Returns:
        The result, with its `verdict`. Raises `SetupError` for a log that cannot be read unambiguously.
    """
    from lemmacheck.properties.online.audit.auditing import run_audit

    with show_progress("auditing") as progress:
        return _publish_result(run_audit(Path(log), find_claim(claim), Options.read(**options), progress))


def assert_holds(subject: SubjectLike, claim: ClaimLike, **options: Any) -> Result:
    """`check` as a test, with the same arguments and with `fail_fast=True` by default.

    It raises `AssertionError` unless the claim holds. A counterexample is saved, and tried first next time.
    """
    __tracebackhide__ = True
    loaded, options = Subject.of(subject), {"fail_fast": True, **options}
    identity = [f"{name}={getattr(value, '__name__', value)}" for name, value in sorted(options.items())]
    claim_name = str(getattr(claim, "id", claim))
    # An edited claim may no longer generate the case that was saved.
    identity.append(_read_claim_source(claim))
    test = os.environ.get("PYTEST_CURRENT_TEST", "")
    path = counterexamples.get_default_path(
        claim_name.rpartition(":")[2], claim_name, loaded.name, test, *identity
    )
    result = None
    if path.is_file():
        code = {name: options[name] for name in CODE_OPTIONS if name in options}
        # A case that no longer loads, or no longer fits the subject, leaves it to the search.
        with suppress(SetupError):
            result = _run_replay(path, loaded, claim, options.get("isolate", False), code)
    if result is None or (result.verdict != "refuted" and INTERRUPTED not in result.notes):
        result = _run_check(loaded, claim, **options)
        saved = counterexamples.save_by_default(result, path)
        result = result if result.saved else saved
        if result.verdict == "holds":
            with suppress(OSError):
                path.unlink()
    published = _publish_result(result)
    if INTERRUPTED in result.notes:
        raise KeyboardInterrupt(f"\n{published}")
    if result.verdict != "holds":
        raise AssertionError(f"{published}")
    return published


def _read_claim_source(claim: ClaimLike) -> str:
    """Return the text of the file that holds a user's claim, or "" if there is none."""
    with suppress(OSError, TypeError):
        if isinstance(claim, Claim):
            return inspect.getsource(inspect.getmodule(claim.compare))  # type: ignore[arg-type]
        if file := get_file(claim):
            return file.read_text(errors="replace")
    return ""


def _run_check(
    subject: Subject,
    claim: ClaimLike,
    *,
    save: PathLike | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    isolate: bool = False,
    **given: Any,
) -> results.Result:
    options, workers = Options.read(**given), Workers(jobs, scheduler)
    if save is not None:
        require_output(
            Path(save), "counterexample", map(get_file, (subject.source, claim, options.reference))
        )
    with show_progress("searching") as progress:
        result = run_search(
            subject, partial(find_claim, resolve_address(claim)), options, progress, workers, isolate
        )
    result = _name_claim(result, claim)
    return result if save is None else counterexamples.save_counterexample(result, Path(save))


def _run_replay(
    source: PathLike | Counterexample,
    subject: Subject,
    claim: ClaimLike | None,
    isolate: bool,
    code: dict[str, Any],
) -> results.Result:
    if source is None:
        raise SetupError("There is no counterexample to replay: that result was not refuted.")
    stored = (
        source if isinstance(source, Counterexample) else counterexamples.load_counterexample(Path(source))
    )
    if claim is None and stored.claim not in list_claim_ids():
        raise SetupError(f"The claim {stored.claim!r} is not built in. Give it again: --claim FILE.py:NAME.")
    code = {name: value for name, value in code.items() if value is not None}
    for name in code.keys() - {*CODE_OPTIONS, "bindings"}:
        raise SetupError(f"A replay uses the saved options, so it does not take {name!r}.")
    for name in CODE_OPTIONS:
        value = getattr(stored.options, name)
        if name not in code and isinstance(value, str) and (":" in value or value.startswith("<")):
            raise SetupError(
                f"The check had --{name} {value}. A file never loads code, so give --{name} again."
            )
    stored = stored.model_copy(update={"options": stored.options.model_copy(update=code)})
    with show_progress("replaying") as progress:
        result = run_replay(
            subject, partial(find_claim, resolve_address(claim or stored.claim)), stored, progress, isolate
        )
    result = _name_claim(result, claim or stored.claim)
    if isinstance(source, Counterexample) or result.counterexample is None:
        return result
    return result.model_copy(update={"saved": str(source)})


def _name_claim(result: results.Result, claim: ClaimLike) -> results.Result:
    """Enter how a user's claim was given. The id is missing if the search ended before it was loaded."""
    name = claim if isinstance(claim, str) else f"<{claim.id}>"
    is_built_in = name.strip("<>") in list_claim_ids()
    return result.model_copy(
        update={"claim": result.claim or name, "claim_address": None if is_built_in else name}
    )


def _publish_result(result: results.Result) -> Result:
    published = Result.of(result)
    announce(published)
    return published
