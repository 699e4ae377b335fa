"""Training, scoring and checking the Meta-Critic. The options are those of `lemmacheck metacritic`.

A `family` is a built-in name, a `Regression`, `Bandits` or `Control`, or `FILE.py:NAME`. A `checkpoint` is a
path, which replaces the shipped file of its method. Every function raises `SetupError` for a mistake in the
set-up, and so does importing this module without the torch extra.
"""

# ruff: noqa: E402
from lemmacheck.properties.engine.errors import SetupError, build_name_error, require_torch

require_torch("The Meta-Critic", "gymnasium", "safetensors")

import math
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from numpy.typing import ArrayLike

from lemmacheck.impl.metacritic import evaluation, gaussian_process, training
from lemmacheck.impl.metacritic.bandits import Bandits
from lemmacheck.impl.metacritic.checkpoints import Checkpoint, is_checkpoint
from lemmacheck.impl.metacritic.control import Control
from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.family import Family, Fit, is_integer_between
from lemmacheck.impl.metacritic.prediction import Prediction, predict_task
from lemmacheck.impl.metacritic.regression import GAUSSIAN_PROCESS, GUARDED, Regression
from lemmacheck.impl.metacritic.results import Evaluation, Recipe, Training, Transfer
from lemmacheck.properties.engine.storage import require_output
from lemmacheck.properties.rl.critics.sources import (
    TRAINED,
    CheckpointPaths,
    list_paths,
    load_checkpoints,
    open_family,
)
from lemmacheck.reports.progress import show_progress
lazy from lemmacheck.api import check
lazy from lemmacheck.properties.engine.subject import Subject
lazy from lemmacheck.properties.rl.critics.checkpoint import CheckpointSubject
lazy from lemmacheck.properties.rl.critics.transfer import TransferSearch
lazy from lemmacheck.reports.display import Result

__all__ = [
    "Bandits",
    "Control",
    "Design",
    "Evaluation",
    "Fit",
    "Prediction",
    "Recipe",
    "Regression",
    "Transfer",
    "check_bounds",
    "evaluate",
    "load_critic",
    "make_subject",
    "predict",
    "train",
    "transfer",
]

MAX_STEPS = 100_000_000
MAX_BATCH = 10_000
MAX_TASKS = 100_000
MAX_SEED = 2**63 - 1
MAX_THREADS = 1024
MAX_DEFAULT_PROCESS_SHOTS = 32
"""Above this budget, the methods with a Gaussian process are slow, and are scored only on request."""


def train(
    family: str | Family,
    *,
    out: str | Path | None = None,
    method: str = "meta-critic",
    steps: int | None = None,
    rate: float | None = None,
    tasks: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    threads: int = 1,
    restart: bool = False,
) -> Training:
    """Meta-train `method` into the checkpoint `out`, FAMILY.METHOD.safetensors by default.

    `steps`, `rate` and `tasks` replace those of the family's recipe. An unfinished run in `out` with the same
    settings is resumed, unless `restart` is set. Returns the record of the run.
    """
    with _open_session(family, seed, device, threads) as resolved:
        if method not in TRAINED:
            raise build_name_error("method to train called", method, TRAINED)
        changes = {"steps": steps, "rate": rate, "tasks": tasks}
        recipe = resolved.get_recipe(method).model_copy(
            update={k: v for k, v in changes.items() if v is not None}
        )
        _require_range("steps", recipe.steps, 1, MAX_STEPS)
        _require_range("tasks", recipe.tasks, 1, MAX_BATCH)
        if not (isinstance(recipe.rate, int | float) and 0 < recipe.rate < math.inf):
            raise SetupError(f"rate must be a positive number, not {recipe.rate!r}.")
        path = Path(get_default_path(family, method) if out is None else out)
        require_output(path, "checkpoint", is_own=is_checkpoint)
        options = {"steps": recipe.steps, "rate": recipe.rate, "tasks": recipe.tasks, "seed": seed}
        command = _format_command("train", family, method=method, **options, device=device, threads=threads)
        plan = Training(
            family=resolved.name,
            method=method,
            command=command,
            seed=seed,
            recipe=recipe,
            device=device,
            versions={package: version(package) for package in ("torch", "gymnasium", "numpy")},
        )
        with _show_training_progress(path) as report:
            return training.run_training(resolved, plan, path, restart=restart, progress=report)


def evaluate(
    family: str | Family,
    *,
    checkpoint: CheckpointPaths = (),
    methods: Sequence[str] = (),
    tasks: int | None = None,
    budgets: Sequence[int] = (),
    seed: int = 0,
    device: str = "cpu",
    threads: int = 1,
) -> Evaluation:
    """Score `methods`, or else all that can run, on `tasks` unseen tasks at each of `budgets`.

    Returns the scores, and the verdicts of the family's goals.
    """
    with _open_session(family, seed, device, threads) as resolved:
        tasks = resolved.test_tasks if tasks is None else tasks
        _require_range("tasks", tasks, 2, MAX_TASKS)
        paths, methods = list_paths(checkpoint), [methods] if isinstance(methods, str) else list(methods)
        choices = {"checkpoint": paths, "method": methods, "budget": list(budgets)}
        command = _format_command("evaluate", family, **choices, tasks=tasks, seed=seed, device=device)
        budgets = _select_budgets(resolved, budgets)
        available, shipped = load_checkpoints(resolved, paths)
        methods = _select_methods(resolved, methods, available, budgets[-1])
        used = {name: available[name] for name in map(evaluation.get_checkpoint_method, methods) if name}
        with show_progress(f"evaluating {resolved.name}", "actors") as report:
            result = evaluation.evaluate_methods(
                resolved,
                used,
                methods,
                tasks=tasks,
                budgets=budgets,
                seed=seed,
                device=device,
                command=command,
                progress=report,
            )
    shipped = [method for method in used if method in shipped]
    origin = [f"Shipped checkpoints: {', '.join(shipped)}."] if shipped else []
    return result.model_copy(update={"notes": origin + result.notes})


def transfer(
    family: str | Family,
    *,
    checkpoint: CheckpointPaths = (),
    method: str = "meta-critic",
    budget: int | None = None,
    seed: int = 0,
    threads: int = 1,
) -> Transfer:
    """Find the smallest shift of a regression family at which `method` is worse than `gaussian-process`.

    `budget` is the number of shots, by default the family's largest. Returns a record whose verdict is
    `refuted` if fresh tasks confirm such a shift.
    """
    with _open_session(family, seed, "cpu", threads) as resolved:
        resolved, paths = _require_regression(resolved, "transfer"), list_paths(checkpoint)
        if method == GAUSSIAN_PROCESS:
            raise SetupError(f"{GAUSSIAN_PROCESS} is the baseline. Give another --method to compare with it.")
        shots = _select_budgets(resolved, [] if budget is None else [budget])[-1]
        available, _ = load_checkpoints(resolved, paths)
        charted = ["meta-critic", GUARDED] if "meta-critic" in available else []
        methods = _select_methods(resolved, [method, *charted, GAUSSIAN_PROCESS], available, shots)
        learners = {name: evaluation.build_learner(resolved, name, available) for name in methods}
        command = _format_command(
            "transfer", family, checkpoint=paths, method=method, budget=shots, seed=seed
        )
        with show_progress(f"shifting {resolved.name}", "tasks") as report:
            return TransferSearch(resolved, learners, method, shots, seed, report).run_search(command)


def load_critic(family: str | Family, checkpoint: str | Path | None = None) -> MetaCritic:
    """Return the frozen network in `checkpoint`, or else the family's shipped Meta-Critic."""
    with open_family(family) as resolved:
        available, shipped = load_checkpoints(resolved, list_paths(checkpoint))
        method = next((name for name in available if name not in shipped), "meta-critic")
        _select_methods(resolved, [method], available, 0)
    if not isinstance(critic := available[method].model, MetaCritic):
        raise SetupError(f"{checkpoint} holds the actor of {method}, not a critic.")
    return critic.requires_grad_(False)


def predict(
    family: str | Family,
    x: ArrayLike,
    y: ArrayLike,
    query: ArrayLike,
    *,
    checkpoint: str | Path | None = None,
) -> Prediction:
    """Predict for one new regression task, with `guarded-critic`.

    Args:
        family: The family that the critic was trained on.
        x: The labelled inputs, (N, states), or (N,) if they are single numbers. N is from 1 to 500.
        y: Their labels, (N, actions) or (N,).
        query: The inputs to predict at, (Q, states) or (Q,).
        checkpoint: The critic, unless it is the shipped one.

    Returns:
        The predictions, the weight of each predictor, and whether the critic lost its weight.
    """
    with open_family(family) as resolved:
        return predict_task(load_critic(_require_regression(resolved, "predict"), checkpoint), x, y, query)


def make_subject(family: str | Family, checkpoint: str | Path | None = None) -> Subject:
    """Return a checkpoint as a subject of the claim `meta-critic`, for `lemmacheck.check` and `replay`."""
    with open_family(family) as resolved:
        name = str(checkpoint or f"{resolved.name} (shipped)")
        return Subject(name, CheckpointSubject(resolved, load_critic(resolved, checkpoint)))


def check_bounds(family: str | Family, checkpoint: str | Path | None = None, **options: Any) -> Result:
    """Check a checkpoint for leaks and against the TD bounds and, on a bandit family, against the floors.

    `options` are those of `lemmacheck.check`, such as `min_gain`, `effort` and `seed`. Returns its result.
    """
    with open_family(family) as resolved:
        subject, defaults = make_subject(resolved, checkpoint), dict[str, Any](discount=(0, 0.99))
    if isinstance(resolved, Bandits) or options.get("min_gain") is not None:
        defaults["family"] = family
    elif resolved.design.head == "discrete":
        defaults["actions"] = resolved.design.actions
    return check(subject, "meta-critic", **defaults | options)


def get_default_path(family: str | Family, method: str) -> Path:
    """Return the checkpoint that `train` writes without `out`."""
    with open_family(family) as resolved:
        return Path(f"{resolved.name}.{method}.safetensors")


def _format_command(verb: str, family: str | Family, **options: object) -> str:
    """The command line for a call. A family that was given as an object has no address to put in it."""
    words = ["lemmacheck", "metacritic", verb, family if isinstance(family, str) else "FILE.py:NAME"]
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            words += [f"--{name}", str(each)]
    return shlex.join(words)


@contextmanager
def _show_training_progress(path: Path) -> Iterator[training.Progress]:
    """Says where the run begins, then shows a bar, and the loss after each tenth of the steps."""
    tenths: int | None = None
    with show_progress("training", "steps") as bar:

        def report_progress(run: Training) -> None:
            nonlocal tenths
            position = f"step {run.step:,} of {run.recipe.steps:,}"
            before, tenths = tenths, 10 * run.step // run.recipe.steps
            if before is None:
                verb = "Nothing to do:" if tenths == 10 else "Resuming" if run.step else "Starting"
                print(f"{verb} {path} at {position}.", file=sys.stderr, flush=True)
            elif tenths > before:
                print(f"{position}: loss {run.losses[-1][1]:.4g}", file=sys.stderr, flush=True)
            bar(run.step / run.recipe.steps, run.step)

        yield report_progress


@contextmanager
def _open_session(family: str | Family, seed: int, device: str, threads: int) -> Iterator[Family]:
    """Validate the options that the commands share, and yield the family with torch's threads set."""
    _require_range("seed", seed, 0, MAX_SEED)
    _require_range("threads", threads, 1, MAX_THREADS)
    try:
        torch.ones(1, dtype=torch.float64, device=device).item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise SetupError(f"torch cannot use the device {device!r} here ({cause}). Use cpu.") from None
    previous_threads = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with open_family(family, device) as resolved:
            yield resolved
    finally:
        torch.set_num_threads(previous_threads)


def _require_range(name: str, value: object, low: int, high: int) -> None:
    if not is_integer_between(value, low, high):
        raise SetupError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def _require_regression(family: Family, verb: str) -> Regression:
    if not isinstance(family, Regression):
        raise SetupError(
            f"`{verb}` needs a regression family, and {family.name} is a {type(family).__name__} family."
        )
    return family


def _select_budgets(family: Family, requested: Sequence[int]) -> list[int]:
    for budget in requested:
        _require_range(f"A budget of {family.unit}", budget, min(family.budgets), max(family.budgets))
    return sorted(set(requested or family.budgets))


def _select_methods(
    family: Family, requested: Sequence[str], available: dict[str, Checkpoint], budget: int
) -> list[str]:
    """Return the requested methods or, if none, the Meta-Critic and every other that can run at `budget`."""
    known = list(family.default_fits)
    runnable = [method for method in known if evaluation.get_checkpoint_method(method) in (None, *available)]
    for method in requested or ["meta-critic"]:
        if method not in known:
            raise build_name_error(f"method for {family.name} called", method, known)
        if method not in runnable:
            raise SetupError(
                f"There is no checkpoint of {evaluation.get_checkpoint_method(method)} for {family.name}. "
                "Make one with `lemmacheck metacritic train`, and pass it as --checkpoint."
            )
        if method in (GUARDED, GAUSSIAN_PROCESS):
            _require_range(f"The shots of {method}", budget, 1, gaussian_process.MAX_POINTS)
    slow = (GUARDED, GAUSSIAN_PROCESS) if budget > MAX_DEFAULT_PROCESS_SHOTS else ()
    return [method for method in runnable if (method in requested if requested else method not in slow)]
