"""Temporary handlers for signals that the program does not handle itself."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any


@contextmanager
def handle_signals(handler: Callable[[int, Any], object], *names: str) -> Iterator[None]:
    """In the main thread, install `handler` for each named signal that exists and has its default action."""

    def restore_default(number: int) -> None:
        if signal.getsignal(number) == handler:
            signal.signal(number, signal.SIG_DFL)

    with ExitStack() as stack:
        for name in names if threading.current_thread() is threading.main_thread() else ():
            if (number := getattr(signal, name, None)) and signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, handler)
                stack.callback(restore_default, number)
        yield


def interrupt_on_termination() -> AbstractContextManager[None]:
    """Take SIGTERM and SIGHUP as Ctrl-C, so that child processes are stopped."""
    return handle_signals(signal.default_int_handler, "SIGTERM", "SIGHUP")
