"""The supervised process. It runs one task, and publishes its state to files that outlive a crash."""

import ctypes
import faulthandler
import json
import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from copy import replace
from pathlib import Path
from typing import Any, NoReturn, override

from lemmacheck.properties.engine.claim import Case
from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.monitor import POLL_SECONDS, Monitor
from lemmacheck.properties.engine.parallel import unpack_task
from lemmacheck.properties.engine.recorder import INTERRUPTED, ResultRecorder
from lemmacheck.properties.engine.task import Task, run_task

TASK, CASE, RECORDER, HEARTBEAT, TRACEBACK, OUTCOME = (
    "task",
    "case",
    "recorder",
    "heartbeat",
    "traceback",
    "outcome",
)
"""The files that a worker and its supervisor share. `CASE` is absent until the imports are done."""
TRACEBACK_SIGNAL = getattr(signal, "SIGXCPU", None)
_PR_SET_PDEATHSIG = 1


class PublishingMonitor(Monitor):
    def __init__(self, directory: Path, recorder: ResultRecorder) -> None:
        super().__init__()
        self._directory, self._recorder = directory, recorder
        self._case_descriptor: int | None = None
        self._next_publication = 0.0

    @override
    def begin_case(self, case: Any) -> None:
        super().begin_case(case)
        if self._case_descriptor is None:
            self._case_descriptor = os.open(self._directory / CASE, os.O_WRONLY | os.O_CREAT)
        # One line over the last one: replacing the file would cost more than a short case.
        os.lseek(self._case_descriptor, 0, os.SEEK_SET)
        os.write(
            self._case_descriptor, f"{case.model_dump_json() if isinstance(case, Case) else '{}'}\n".encode()
        )
        if case is None or time.monotonic() > self._next_publication:
            self.publish_recorder()
            self._next_publication = 0 if case is None else time.monotonic() + POLL_SECONDS

    @override
    def publish_recorder(self) -> None:
        self.write_file(RECORDER, pickle.dumps(replace(self._recorder, progress=None)))

    @override
    def publish_heartbeat(self) -> None:
        share = min(1.0, self._recorder.rounds / self._recorder.planned_rounds)
        beat = [time.monotonic(), share, self._recorder.rounds, self.stop_reason, self.is_hung]
        self.write_file(HEARTBEAT, json.dumps(beat).encode())

    def write_file(self, name: str, content: bytes) -> None:
        draft = self._directory / f"{name}.tmp"
        draft.write_bytes(content)
        draft.replace(self._directory / name)

    def handle_interrupt(self, *_: object) -> NoReturn:
        """Set the reason too, so that the search stops even if the subject swallows the exception."""
        self.stop_reason = INTERRUPTED
        raise KeyboardInterrupt


def run_worker(directory: Path, task: Task | None = None) -> NoReturn:
    """Run `task`, or the one packed in `directory`, and exit without waiting for the subject's threads."""
    recorder = ResultRecorder()
    monitor = PublishingMonitor(directory, recorder)
    outcome: ResultRecorder | SetupError
    try:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGINT, monitor.handle_interrupt)
        traceback_descriptor = os.open(directory / TRACEBACK, os.O_WRONLY | os.O_CREAT)
        faulthandler.enable(traceback_descriptor, all_threads=False, c_stack=False)
        if TRACEBACK_SIGNAL:
            faulthandler.register(TRACEBACK_SIGNAL, traceback_descriptor, all_threads=False)
        # Standard output belongs to the supervisor, which may be writing JSON to it.
        os.dup2(2, 1)
        outcome = run_task(task or unpack_task((directory / TASK).read_bytes()), None, recorder, monitor)
    except SetupError as error:
        outcome = error
    except BaseException as error:
        outcome = SetupError(f"The search ended with {describe_crash(error)}")
    try:
        for stream in (sys.stdout, sys.stderr):
            with suppress(ValueError, OSError):
                stream.flush()
        monitor.write_file(OUTCOME, pickle.dumps(outcome))
    finally:
        os._exit(0)
