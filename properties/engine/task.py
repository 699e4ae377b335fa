"""One search or one replay, as a unit of work that can run in this process or in another."""

import os
import re
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np

from lemmacheck.properties.engine.claim import Claim
from lemmacheck.properties.engine.crashes import CRASHES, describe_crash
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.loading import expire_loaded_files
from lemmacheck.properties.engine.monitor import Monitor, SearchTimeout
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import INTERRUPTED, RUNS, Progress, ResultRecorder, get_versions
from lemmacheck.properties.engine.results import Witness
from lemmacheck.properties.engine.search import Search
from lemmacheck.properties.engine.seeding import preserve_global_generators
from lemmacheck.properties.engine.shrinking import confirm_failure, shrink_failures
from lemmacheck.properties.engine.subject import Subject

DEFAULT_TIME_LIMIT = 600.0
_PROCESS_STATE_LOCK = threading.RLock()
"""A search seeds the global generators and sets the warning filters, so threads take turns."""


@dataclass(frozen=True)
class Task:
    subject: Subject
    load_claim: Callable[[], Claim[Any]]
    """Called where the task runs, because importing a claim may run the user's code."""
    options: Options
    witnesses: Sequence[Witness] | None = None
    """The cases to replay, or None for a search."""
    deadline: float | None = None
    """A `time.time` that replaces the time limit of `options`."""

    def get_time_limit(self) -> float:
        if self.deadline is not None:
            return self.deadline - time.time()
        return self.options.time_limit or DEFAULT_TIME_LIMIT


def run_task(
    task: Task,
    progress: Progress | None = None,
    recorder: ResultRecorder | None = None,
    monitor: Monitor | None = None,
) -> ResultRecorder:
    """Run a task in this process. A timeout or Ctrl-C ends it with what it has found."""
    recorder, monitor = recorder or ResultRecorder(), monitor or Monitor()
    subject = Subject(task.subject.name, task.subject.source, task.options.bindings)
    recorder.progress, recorder.unset_arguments = progress, subject.unset_arguments
    search = None
    try:
        with _preserve_process_state(), monitor.limit_time(task.get_time_limit(), subject):
            expire_loaded_files()
            claim = task.load_claim()
            claim.validate_options(task.options)
            recorder.claim_id, recorder.summary = claim.id, claim.summary
            recorder.descriptions = dict(claim.checks)
            _validate_parameters(claim, subject, task.options)
            search = Search(claim, subject, task.options, recorder, monitor)
            if task.witnesses is None:
                search.run_stages()
                _validate_bindings(subject, recorder)
                shrink_failures(search)
                # A saved case will meet freshly imported code, without the state that the search left in it.
                for check in list(search.failing_cases) if claim.prepare is None and claim.case_type else []:
                    expire_loaded_files()
                    subject.forget_target()
                    rerun = Search(task.load_claim(), subject, task.options, ResultRecorder(), monitor)
                    confirm_failure(search, check, rerun)
            else:
                search.replay_cases(task.witnesses)
            search.diagnose_failures()
    except SearchTimeout:
        recorder.stopped = monitor.stop_reason
        if monitor.is_hung and search is not None and monitor.case is not None:
            record_unfinished_case(recorder, search.build_witness(monitor.case), "it did not return")
    except KeyboardInterrupt:
        recorder.stopped = INTERRUPTED
    except SetupError:
        raise
    except CRASHES as error:
        raise SetupError(
            f"The code of the claim {recorder.claim_id!r} failed outside the subject: {describe_crash(error)}"
        ) from error
    recorder.progress, recorder.versions = None, get_versions()
    recorder.bindings = {name: role for name, role in subject.bound_roles.items() if name != role}
    return recorder


def record_unfinished_case(recorder: ResultRecorder, witness: Witness, reason: str) -> None:
    """Save the case on which the subject hung or its process died, and leave `runs` inconclusive."""
    if (state := recorder.require_check(RUNS)).failure is None:
        state.inconclusive_reason, state.witness = reason, witness


@contextmanager
def _preserve_process_state() -> Iterator[None]:
    # A subject's overflow warnings are judged by their effect, the same under any warning filter.
    with (
        _PROCESS_STATE_LOCK,
        preserve_global_generators(),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        chdir(os.getcwd()),
        redirect_stdout(sys.stdout),
        redirect_stderr(sys.stderr),
    ):
        yield


def _validate_parameters(claim: Claim[Any], subject: Subject, options: Options) -> None:
    """Raise `SetupError` for a `--set` that nothing would receive."""
    formulas = [options.bound, options.step, options.explore, *options.parameters.values()]
    known = {*subject.parameters, *options.bindings.values(), *(each.name for each in claim.parameters)}
    known.update(re.findall(r"\w+", " ".join(each for each in formulas if isinstance(each, str))))
    if options.reference is None and not callable(options.bound):
        for name in options.parameters.keys() - known:
            raise SetupError(
                f"--set {name} has no effect: the claim {claim.id!r} has no such parameter, "
                f"{subject.name} has no such argument, and no formula uses it."
            )


def _validate_bindings(subject: Subject, recorder: ResultRecorder) -> None:
    if not (RUNS in recorder.checks and recorder[RUNS].failure):
        for name in subject.bindings.keys() - subject.bound_roles.keys():
            raise SetupError(
                f"--bind {name}={subject.bindings[name]} has no effect: {subject.name} has no argument "
                f"or method {name!r} that can take that role."
            )
