"""One seed gives one result in this process, over cores and on a Dask cluster."""

import random
from pathlib import Path

import numpy as np
import pytest

import lemmacheck
from lemmacheck.properties.engine.parallel import Workers, _run_packed_task, pack_task
from lemmacheck.properties.engine.seeding import seed_globals

# A file named `crash` kills the first process that removes it, in the middle of a search.
EXIT_ONCE = "try: os.remove({path!r}); os._exit(1)\nexcept FileNotFoundError: return 0"


@pytest.fixture
def crash_file(write_subject, working_directory):
    write_subject(EXIT_ONCE.format(path=str(working_directory / "crash")))
    return Path("crash")


def check_thoroughly(**options):
    result = lemmacheck.check("mine.py:subject", "mine.py:CLAIM", effort="thorough", seed=5, **options)
    return result.model_dump(exclude={"seconds", "versions"})


def test_jobs_and_dask_agree_even_if_a_worker_dies(crash_file):
    expected = check_thoroughly()
    assert expected["verdict"] == "refuted"
    assert check_thoroughly(jobs=2) == expected
    assert check_thoroughly(jobs=2, fail_fast=True, isolate=True) == check_thoroughly(fail_fast=True)
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as cluster:
        crash_file.touch()
        assert check_thoroughly(scheduler=cluster.scheduler_address) == expected
    assert not crash_file.exists()


def test_a_process_that_dies_is_reported(crash_file):
    crash_file.touch()
    with pytest.raises(lemmacheck.SetupError, match="worker process died"):
        check_thoroughly(jobs=2)


def test_a_name_bound_to_a_global_generator_is_seeded_in_a_worker():
    draws = random.random, random.gauss, np.random.rand

    def draw_numbers():
        seed_globals(7)
        return [draw() for draw in draws]

    assert dict(Workers(jobs=2).run([draw_numbers])) == {0: draw_numbers()}


def test_dask_leaves_the_global_generator_to_the_task():
    sizeof = pytest.importorskip("dask.sizeof").sizeof

    def is_state_kept():
        state = random.getstate()
        sizeof(list(range(100)))
        return random.getstate() == state

    assert _run_packed_task(pack_task(is_state_kept))
