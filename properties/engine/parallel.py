"""Runs independent tasks in this process, over cores or on a Dask cluster, with the same results."""

import importlib
import io
import os
import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.seeding import get_global_generators
from lemmacheck.properties.engine.signals import interrupt_on_termination

MAX_JOBS = 1024
_TASK_LOCK = threading.Lock()
"""A task seeds the global generators, so a worker's threads must not overlap."""


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.jobs, int) or not 1 <= self.jobs <= MAX_JOBS:
            raise SetupError(f"--jobs is {self.jobs!r}, but must be a whole number from 1 to {MAX_JOBS}.")

    @property
    def inline(self) -> bool:
        return self.jobs == 1 and self.scheduler is None

    def run[Outcome](self, tasks: Sequence[Callable[[], Outcome]]) -> Iterator[tuple[int, Outcome]]:
        """Yield each task's index and outcome as it finishes. Ctrl-C is raised again after the last one."""
        if self.inline:
            yield from enumerate(task() for task in tasks)
            return
        payloads = [pack_task(task) for task in tasks]
        with interrupt_on_termination(), self._open_executor(len(tasks)) as executor:
            pending = {executor.submit(_run_packed_task, each): n for n, each in enumerate(payloads)}
            try:
                for future in as_completed(list(pending)):
                    yield pending.pop(future), future.result()
            except KeyboardInterrupt:
                # Local workers saw the same Ctrl-C, and are returning their partial results.
                for future in wait(pending, timeout=1).done:
                    if future.exception() is None:
                        yield pending[future], future.result()
                raise
            except CancelledError:
                raise SetupError(f"The connection to the scheduler at {self.scheduler} was lost.") from None
            except BrokenExecutor:
                raise SetupError("A worker process died. Run with --jobs 1 to see why.") from None

    @contextmanager
    def _open_executor(self, task_count: int) -> Iterator[Executor]:
        with ExitStack() as cleanup:
            if self.scheduler is None:
                from loky import ProcessPoolExecutor

                threads = {
                    name: os.environ.get(name, "1") for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
                }
                pool = ProcessPoolExecutor(min(self.jobs, task_count), env=threads)
                cleanup.callback(pool.shutdown, kill_workers=True)
                yield pool
            else:
                yield cleanup.enter_context(_open_dask_executor(self.scheduler))


@contextmanager
def _open_dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SetupError('--scheduler needs Dask. Run `pip install "dask[distributed]"`.') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`. ({error})"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise SetupError(
                f"The scheduler at {address} has no workers. Run `dask worker {address}`."
            ) from None
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise SetupError(
                "One task killed several Dask workers. Run without --scheduler to see why."
            ) from None


def pack_task(task: object) -> bytes:
    """Pickle a task, with the import path that it needs."""
    import cloudpickle

    names, payload = {id(each): name for name, each in get_global_generators().items()}, io.BytesIO()

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            # `from random import choices` binds the global generator. A copy of it would never be seeded.
            if id(part) in names:
                return _get_global_generator, (names[id(part)],)
            return super().reducer_override(part)

    try:
        pickle.dump(sys.path, payload)
        Packer(payload).dump(task)
        return payload.getvalue()
    except (pickle.PicklingError, TypeError) as error:
        raise SetupError(
            f"The subject cannot be sent to a worker ({describe_crash(error)}). Name it as FILE.py:NAME."
        ) from None


def _get_global_generator(library: str) -> object:
    importlib.import_module(library)
    return get_global_generators()[library]


def unpack_task(payload: bytes) -> Any:
    """Read what `pack_task` wrote in another process."""
    stream = io.BytesIO(payload)
    sys.path.extend([directory for directory in pickle.load(stream) if directory not in sys.path])
    try:
        return pickle.load(stream)
    except (ImportError, AttributeError) as error:
        raise SetupError(
            f"A worker could not load the subject ({describe_crash(error)}). Name it as FILE.py:NAME."
        ) from None


def _run_packed_task(payload: bytes) -> Any:
    with _TASK_LOCK:
        if (sizeof := sys.modules.get("dask.sizeof")) is not None:
            # A Dask worker sizes its messages by sampling, which would take the subject's random numbers.
            vars(sizeof)["random"] = random.Random()
        return unpack_task(payload)()
