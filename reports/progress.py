"""Shows on standard error that long work is moving."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from lemmacheck.properties.engine import recorder

LOG_SECONDS = 10
REFRESH_SECONDS = 0.1


@contextmanager
def show_progress(label: str, unit: str = "rounds") -> Iterator[recorder.Progress]:
    """Yield a callback that draws a bar on a terminal or in a notebook, and elsewhere logs a line."""
    console, bar = Console(stderr=True), None
    if console.is_terminal or console.is_jupyter:
        counter = TextColumn(f"{{task.fields[count]:,}} {unit}")
        columns = (
            TextColumn(label, markup=False),
            BarColumn(),
            TaskProgressColumn(),
            counter,
            TimeElapsedColumn(),
        )
        # No refresh thread and no proxy streams: the process may fork while the bar is shown.
        bar = Progress(
            *columns,
            console=console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        task = bar.add_task(label, total=1, count=0)
    interval = LOG_SECONDS if bar is None else REFRESH_SECONDS
    next_update = time.monotonic() + interval

    def update_progress(share: float, count: int) -> None:
        nonlocal next_update
        if time.monotonic() > next_update:
            next_update = time.monotonic() + interval
            if bar is None:
                print(f"{label}: {share:.0%}, {count:,} {unit}", file=sys.stderr, flush=True)
            else:
                bar.update(task, completed=share, count=count, refresh=True)

    with nullcontext() if bar is None else bar:
        yield update_progress
