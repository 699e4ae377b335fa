"""Runs a task in a worker process, so that no exit, crash or hang of the subject ends the checker."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from copy import replace
from dataclasses import dataclass
from pathlib import Path

from lemmacheck.properties.engine import monitor, worker
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.crashes import is_library_file
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.parallel import pack_task
from lemmacheck.properties.engine.recorder import INTERRUPTED, RUNS, Progress, ResultRecorder
from lemmacheck.properties.engine.results import Witness
from lemmacheck.properties.engine.search import describe_fields
from lemmacheck.properties.engine.signals import handle_signals, interrupt_on_termination
from lemmacheck.properties.engine.task import Task, record_unfinished_case

GRACE_SECONDS = 1.5
"""How long a worker has to stop by itself, after the time limit or Ctrl-C."""
_START_WORKER = f"import sys, pathlib, {worker.__name__} as w; w.run_worker(pathlib.Path(sys.argv[1]))"


@dataclass(frozen=True)
class _Death:
    description: str
    witness: Witness


def supervise_task(task: Task, progress: Progress | None = None) -> ResultRecorder:
    """Run a task as `run_task` does. If a case kills the worker twice, `runs` is refuted."""
    recorder, death = _run_in_worker(task, progress)
    if death is None:
        return recorder
    recorder.stopped = f"The search ended early: {death.description}."
    if task.witnesses is not None or _run_in_worker(replace(task, witnesses=[death.witness]), None)[1]:
        state = recorder.require_check(RUNS)
        state.failure, state.witness = Failure(death.description), death.witness
    else:
        record_unfinished_case(
            recorder, death.witness, f"{death.description}, but not when the case ran again"
        )
    return recorder


def _run_in_worker(task: Task, progress: Progress | None) -> tuple[ResultRecorder, _Death | None]:
    with tempfile.TemporaryDirectory(prefix="lemmacheck-", ignore_cleanup_errors=True) as name:
        directory = Path(name)
        process = _start_worker(task, directory)
        try:
            with (
                interrupt_on_termination(),
                handle_signals(lambda number, _: os.kill(process.pid, number), "SIGUSR1", "SIGUSR2"),
            ):
                stop_reason = _wait_for_worker(process, directory, task.get_time_limit(), progress)
        except KeyboardInterrupt:
            stop_reason = INTERRUPTED
            with suppress(KeyboardInterrupt):
                _signal_worker(process, signal.SIGINT, GRACE_SECONDS)
        finally:
            # The worker leads a process group, which includes any process that the subject started.
            with suppress(ProcessLookupError, PermissionError):
                getattr(os, "killpg", os.kill)(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            status = _signal_worker(process, getattr(signal, "SIGKILL", signal.SIGTERM), 10)
        return _read_outcome(task, directory, status, stop_reason)


class _ForkedProcess:
    """The part of `subprocess.Popen` that supervision uses."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._status: int | None = None

    def poll(self) -> int | None:
        if self._status is None and (waited := os.waitpid(self.pid, os.WNOHANG))[0]:
            self._status = os.waitstatus_to_exitcode(waited[1])
        return self._status


type _Process = _ForkedProcess | subprocess.Popen[bytes]


def _start_worker(task: Task, directory: Path) -> _Process:
    # A fork repeats no import. It is unsafe beside threads, and these libraries start their own.
    has_threads = threading.active_count() > 1 or not sys.modules.keys().isdisjoint(
        {"torch", "jax", "polars"}
    )
    if sys.platform != "linux" or has_threads:
        (directory / worker.TASK).write_bytes(pack_task(task))
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _START_WORKER, directory], start_new_session=True
        )
    sys.stdout.flush()
    sys.stderr.flush()
    if (pid := os.fork()) == 0:
        os.setsid()
        worker.run_worker(directory, task)
    return _ForkedProcess(pid)


def _signal_worker(process: _Process, number: int, timeout: float) -> int | None:
    """Send a signal, and return the exit status if the worker ends within `timeout` seconds."""
    deadline = time.monotonic() + timeout
    if process.poll() is None:
        os.kill(process.pid, number)
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.002)
    return process.poll()


def _wait_for_worker(process: _Process, directory: Path, time_limit: float, progress: Progress | None) -> str:
    """Return "" once the worker exits, or else the reason to kill it."""
    last_beat_time = time.monotonic()
    deadline, last_beat, reason = last_beat_time + time_limit + GRACE_SECONDS, None, ""
    while process.poll() is None and not (directory / worker.OUTCOME).exists():
        time.sleep(0.01)
        now = time.monotonic()
        if now - last_beat_time > monitor.POLL_SECONDS and (directory / worker.HEARTBEAT).exists():
            beat, share, rounds, reason, _ = json.loads((directory / worker.HEARTBEAT).read_bytes())
            if beat != last_beat:
                last_beat, last_beat_time = beat, now
                deadline = min(deadline, now + GRACE_SECONDS) if reason else deadline
                if progress is not None:
                    progress(share, rounds)
        # Compiled code that holds the interpreter lock stops the heartbeat.
        is_stalled = now - last_beat_time > monitor.HANG_SECONDS and (directory / worker.CASE).exists()
        if now > deadline or is_stalled:
            if not reason and worker.TRACEBACK_SIGNAL and (directory / worker.TRACEBACK).exists():
                _signal_worker(process, worker.TRACEBACK_SIGNAL, 0.2)
                if frame := _find_user_frame(directory):
                    reason = monitor.describe_hang(*frame, now - last_beat_time)
            return reason or monitor.TIME_LIMIT_REASON
    return ""


def _find_user_frame(directory: Path) -> tuple[str, str, str] | None:
    """Return (function, filename, line) of the innermost user frame in the worker's traceback."""
    with suppress(FileNotFoundError):
        text = (directory / worker.TRACEBACK).read_text(errors="replace")
        for filename, line, function in re.findall(r'File "(.*)", line (\d+) in (.*)', text):
            if ".engine." in filename.replace(os.sep, "."):
                break
            if not is_library_file(filename):
                return function, filename, line
    return None


def _read_outcome(
    task: Task, directory: Path, status: int | None, stop_reason: str
) -> tuple[ResultRecorder, _Death | None]:
    is_complete = (directory / worker.OUTCOME).exists()
    path = directory / (worker.OUTCOME if is_complete else worker.RECORDER)
    recorder = pickle.loads(path.read_bytes()) if path.exists() else ResultRecorder()
    if isinstance(recorder, SetupError):
        raise recorder
    recorder.stopped = stop_reason or recorder.stopped
    if is_complete or stop_reason == INTERRUPTED:
        return recorder, None
    witness = None
    with suppress(FileNotFoundError, ValueError), (directory / worker.CASE).open("rb") as file:
        case = json.loads(file.readline())
        witness = Witness(
            steps=[RUNS], story=describe_fields(case) or "the first calls of the subject", case=case
        )
    if stop_reason:
        if witness and stop_reason != monitor.TIME_LIMIT_REASON:
            record_unfinished_case(recorder, witness, "it did not return")
        return recorder, None
    description = f"its process exited with status {status}"
    if status is not None and status < 0:
        description = (
            f"its process was killed by {signal.Signals(-status).name} ({signal.strsignal(-status)})"
        )
    if frame := _find_user_frame(directory):
        description += f" in {frame[0]} ({Path(frame[1]).name}, line {frame[2]})"
    if witness is None:
        raise SetupError(f"Could not import {task.subject.name} and its claim: {description}.")
    return recorder, _Death(description, witness)
