"""Stops a search that exceeds its time limit or whose subject hangs, at no cost to the inner loop."""

import ctypes
import itertools
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

from lemmacheck.properties.engine.signals import handle_signals
from lemmacheck.properties.engine.subject import Subject

HANG_SECONDS = 20.0
"""How long one call of the subject may take, apart from imports."""
POLL_SECONDS = 0.25
TIME_LIMIT_REASON = "The search met its time limit. Raise --time-limit, lower --effort, or pin smaller sizes."
_WAKE_SIGNAL = getattr(signal, "SIGURG", None)
"""Ends a blocking call. It is ignored by default, and is used only if the program has no handler for it."""


class SearchTimeout(BaseException):
    """Not an `Exception`, so that a subject's own handlers let it through."""


def describe_hang(function: str, filename: str, line: int | str | None, seconds: float) -> str:
    """Return the message for a call that has not returned after `seconds`."""
    call = f"The import of {Path(filename).name}" if function == "<module>" else f"{function}()"
    return (
        f"{call} met the time limit: it had not returned after {seconds:.0f} s "
        f"({Path(filename).name}, line {line}). Look for an endless loop or a blocking call."
    )


class Monitor:
    """Watches the thread that runs a search. A supervised worker's subclass also publishes its state."""

    def __init__(self) -> None:
        self.case: Any = None
        """The case in progress, or None during set-up."""
        self.stop_reason = ""
        self.is_hung = False
        self._finished = threading.Event()

    def begin_case(self, case: Any) -> None:
        self.raise_if_stopped()
        self.case = case

    def publish_recorder(self) -> None:
        """Called when the recorder gains a failure."""

    def publish_heartbeat(self) -> None:
        """Called from the watchdog's thread at every poll."""

    def raise_if_stopped(self, *_: object) -> None:
        if self.stop_reason and not self._finished.is_set():
            raise SearchTimeout

    @contextmanager
    def limit_time(self, seconds: float, subject: Subject) -> Iterator[None]:
        """Raise `SearchTimeout` in this thread after `seconds`, or when one call of `subject` hangs."""
        with handle_signals(self.raise_if_stopped, "SIGURG"), ExitStack() as stack:
            wake_signal = _WAKE_SIGNAL if threading.current_thread() is threading.main_thread() else None
            arguments = (threading.get_ident(), seconds, subject, wake_signal)
            watchdog = threading.Thread(target=self._watch_thread, args=arguments, daemon=True)
            watchdog.start()
            stack.callback(watchdog.join)
            try:
                yield
                self.raise_if_stopped()
            finally:
                self._finished.set()

    def _watch_thread(
        self, thread_id: int, seconds: float, subject: Subject, wake_signal: int | None
    ) -> None:
        start = call_start = import_end = time.monotonic()
        call = None
        while not self._finished.wait(POLL_SECONDS):
            now = time.monotonic()
            frames = [frame for frame, _ in traceback.walk_stack(sys._current_frames()[thread_id])]
            if (current := _find_subject_call(frames, subject)) is not call:
                call, call_start = current, now
            if call and any(frame.f_code.co_name == "<module>" for frame in frames[: frames.index(call) + 1]):
                import_end = now
            is_over_limit = now - start > seconds
            if not self.stop_reason and (
                is_over_limit or (call and now - max(call_start, import_end) > HANG_SECONDS)
            ):
                self.stop_reason = TIME_LIMIT_REASON
                if call and now - call_start > min(HANG_SECONDS, max(seconds / 3, POLL_SECONDS)):
                    code, self.is_hung = call.f_code, True
                    self.stop_reason = describe_hang(
                        code.co_name, code.co_filename, call.f_lineno, now - call_start
                    )
            self.publish_heartbeat()
            if self.stop_reason and not self._finished.is_set():
                if wake_signal and signal.getsignal(wake_signal) == self.raise_if_stopped:
                    signal.pthread_kill(thread_id, wake_signal)
                else:
                    exception = ctypes.py_object(SearchTimeout)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), exception)


def _find_subject_call(frames: list[FrameType], subject: Subject) -> FrameType | None:
    """Return the call into the subject that the checker is waiting for. `frames` is innermost first.

    The engine calls claims, and only `Subject`, the loader and a domain's code call subjects.
    """
    call = None
    for frame, caller in itertools.pairwise(frames):
        module, calling_module = (each.f_globals.get("__name__", "") for each in (frame, caller))
        if module.startswith("lemmacheck.properties"):
            break
        is_from_domain = (
            calling_module.startswith("lemmacheck.properties") and ".engine." not in calling_module
        )
        is_import = calling_module.endswith(".engine.loading")
        if is_from_domain or is_import or subject.is_own_frame(frame, caller):
            call = frame
    return call
