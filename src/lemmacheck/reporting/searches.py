"""The searches that lessons show. Each returns nothing if it needs the torch extra and that is missing."""

import importlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from lemmacheck.properties.claims import find_claim
from lemmacheck.properties.engine.checking import run_search
from lemmacheck.properties.engine.claim import Claim
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import ResultRecorder, build_result
from lemmacheck.properties.engine.results import Result
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.property import TORCH_EXTRA, find_property
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.lessons.notes import load_check_notes
from lemmacheck.theory.catalogue import statement, statement_ids


def load_claim(id: str) -> Claim[Any] | None:
    """Return the built-in claim `id`, or None if it needs the missing torch extra."""
    try:
        return find_claim(id)
    except SetupError:
        return None


def check_builtin_subject(address: str, claim: str, options: Options) -> Result:
    """Return the result of `claim` on the subject at `address`, `module:name` under `lemmacheck`.

    A learner is built without `batch`. A batched search takes several times as long for the same tightness.
    """
    subject, notes = Subject.of(f"lemmacheck.{address}"), []
    if "batch" in subject.parameters:
        subject, notes = (
            Subject(subject.name, partial(subject.target, batch=None)),
            ["Built with batch=None."],
        )
    result = run_search(subject, find_claim(claim), options)
    return result.model_copy(update={"notes": [*result.notes, *notes]})


def run_lesson_searches(id: str, seed: int) -> list[Entry]:
    """Return the searches of the lesson `id`: on the code in `impl`, then on its faulty version."""
    if id in statement_ids():
        return _search_property(id, seed)
    if (note := load_check_notes().get(id)) is None:
        return []
    if ".experiments." in (module := note.test.partition(":")[0]):
        return run_experiments(module, seed, only=id)
    if not note.faulty or not is_importable(note.faulty) or load_claim(note.claim) is None:
        return []
    options = Options.read(seed=seed, effort="quick", **note.options)
    result = check_builtin_subject(note.faulty, note.claim, options)
    return [Entry(role="faulty", origin=id, result=result).copy_with(charts=[])]


def _search_property(id: str, seed: int) -> list[Entry]:
    if (tested := find_property(id)) is None:
        return []
    entry = Entry(role="property" if statement(id).true else "false-claim", result=tested.search(seed=seed))
    return [entry, *(Entry(role="faulty", result=tested.search(each, seed)) for each in tested.faulty[:1])]


def is_importable(address: str) -> bool:
    """Import the module of `address`, under `lemmacheck`. Return False if it needs a missing extra."""
    try:
        importlib.import_module(f"lemmacheck.{address.partition(':')[0]}")
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in TORCH_EXTRA:
            raise
        return False
    return True


def run_experiments(module: str, seed: int, only: str | None = None) -> list[Entry]:
    """Run the `EXPERIMENTS` of `module`, under `lemmacheck`: all of them, or the one named `only`."""
    if not is_importable(module):
        return []
    experiments = importlib.import_module(f"lemmacheck.{module}").EXPERIMENTS
    return [
        Entry(role="experiment", origin=name, result=_run_experiment(name, experiment, seed))
        for name, experiment in experiments.items()
        if only in (None, name)
    ]


def _run_experiment(name: str, experiment: Callable[[int], Result], seed: int) -> Result:
    start = time.perf_counter()
    try:
        return experiment(seed)
    except Exception as error:
        recorder = ResultRecorder()
        recorder.declare_checks(["runs"], ["runs"])
        recorder["runs"].failure = Failure(f"it raised {describe_crash(error)}")
        return build_result(recorder, "property", name, name, Options(seed=seed), start)
