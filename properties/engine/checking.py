"""Runs a claim's search or replay where the user asked, and builds its result."""

import time
from collections.abc import Callable
from copy import replace
from functools import partial
from typing import Any

import numpy as np

from lemmacheck.properties.engine.claim import Claim
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.parallel import Workers
from lemmacheck.properties.engine.recorder import INTERRUPTED, Progress, ResultRecorder, build_result
from lemmacheck.properties.engine.results import Counterexample, Result
from lemmacheck.properties.engine.statistics import THOROUGH_SEARCH_COUNT
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.engine.supervision import supervise_task
from lemmacheck.properties.engine.task import DEFAULT_TIME_LIMIT, Task, run_task

type ClaimSource = Claim[Any] | Callable[[], Claim[Any]]
"""A claim, or a function that loads one in the process that runs the search."""


def run_search(
    subject: Subject,
    claim: ClaimSource,
    options: Options,
    progress: Progress | None = None,
    workers: Workers | None = None,
    isolate: bool = False,
) -> Result:
    """Search for a counterexample. With `isolate`, each search runs in a supervised process."""
    start = time.perf_counter()
    task = Task(subject, claim if callable(claim) else lambda: claim, options)
    run = supervise_task if isolate else run_task
    if options.effort == "thorough":
        recorder = _run_thorough_search(task, run, progress, workers or Workers())
    elif workers is not None and workers.scheduler is not None:
        [(_, recorder)] = workers.run([partial(run, task)])
    else:
        recorder = run(task, progress)
    return build_result(recorder, "check", subject.name, recorder.claim_id, options, start)


def _run_thorough_search(
    task: Task, run: Callable[..., ResultRecorder], progress: Progress | None, workers: Workers
) -> ResultRecorder:
    """Merge several searches in the order of their seeds, so that the result is the same on any workers."""
    options, recorders = task.options, dict[int, ResultRecorder]()

    def report_progress(share: float, rounds: int) -> None:
        if progress is not None:
            finished_rounds = sum(recorder.rounds for recorder in recorders.values())
            progress((len(recorders) + share) / THOROUGH_SEARCH_COUNT, finished_rounds + rounds)

    deadline = time.time() + (options.time_limit or THOROUGH_SEARCH_COUNT * DEFAULT_TIME_LIMIT)
    seeds = np.random.SeedSequence(options.seed).generate_state(THOROUGH_SEARCH_COUNT).tolist()
    tasks = [
        replace(task, options=options.model_copy(update={"seed": seed}), deadline=deadline) for seed in seeds
    ]
    last_index, is_interrupted = len(tasks) - 1, False
    try:
        for index, recorder in workers.run(
            [partial(run, each, report_progress if workers.inline else None) for each in tasks]
        ):
            recorders[index] = recorder
            report_progress(0, 0)
            last_index = min(last_index, index) if recorder.stopped else last_index
            if recorders.keys() >= set(range(last_index + 1)):
                break
    except KeyboardInterrupt:
        if not recorders:
            raise
        last_index, is_interrupted = len(tasks) - 1, True
    merged, *rest = (recorders[index] for index in sorted(recorders) if index <= last_index)
    for recorder in rest:
        merged.merge(recorder)
    merged.stopped = INTERRUPTED if is_interrupted else merged.stopped
    return merged


def run_replay(
    subject: Subject,
    claim: ClaimSource,
    counterexample: Counterexample,
    progress: Progress | None = None,
    isolate: bool = False,
) -> Result:
    """Run a counterexample's cases again. The result says whether they still fail the same checks."""
    start = time.perf_counter()
    if not counterexample.witnesses:
        raise SetupError("The counterexample holds no case to replay.")

    def load_claim() -> Claim[Any]:
        loaded = claim() if callable(claim) else claim
        if loaded.id != counterexample.claim:
            raise SetupError(
                f"The counterexample is for the claim {counterexample.claim!r}, not {loaded.id!r}."
            )
        return loaded

    task = Task(subject, load_claim, counterexample.options, counterexample.witnesses)
    recorder = (supervise_task if isolate else run_task)(task, progress)
    recorder.essential = [check for witness in counterexample.witnesses for check in witness.steps]
    recorder.checks = {
        check: state
        for check, state in recorder.checks.items()
        if state.checks or state.failure or state.witness or check in recorder.essential
    }
    return build_result(recorder, "replay", subject.name, counterexample.claim, counterexample.options, start)
