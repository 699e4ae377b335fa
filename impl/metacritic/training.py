"""A seeded training run that saves as it goes, and resumes to the very same weights."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import torch

from lemmacheck.impl.metacritic.checkpoints import Checkpoint, is_checkpoint, load_checkpoint, save_checkpoint
from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.family import Family, compute_cosine_decay, use_random_stream
from lemmacheck.impl.metacritic.methods import create_model, iterate_losses
from lemmacheck.impl.metacritic.results import Training

STREAM = 0
"""Sets training's random streams apart from evaluation's, whatever the two seeds are."""
SAVE_SECONDS = 5.0
CURVE_POINTS = 100
RAMP_STEPS = 20

Progress = Callable[[Training], None]
"""Given the record as it stands: before the first step, and after each cohort."""


def run_training(
    family: Family, plan: Training, path: Path, *, restart: bool, progress: Progress
) -> Training:
    """Carry out `plan`, from where the checkpoint at `path` left it."""
    recipe = plan.recipe
    with use_random_stream(STREAM, plan.seed, device=plan.device):
        fresh = Checkpoint(create_model(family, plan.method, family.design), plan, {})
        model, training, moments = (
            load_for_resume(family, fresh, path) if is_checkpoint(path) and not restart else fresh
        )
    optimiser = torch.optim.Adam(model.parameters(), recipe.rate, betas=(0.9, 0.99), fused=True)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    saved = -math.inf
    progress(training)
    while training.step < recipe.steps:
        start_time = time.process_time()
        steps = range(training.step, min(training.step + recipe.cohort, recipe.steps))
        # A cohort depends on nothing but the seed, the step, the model and Adam's state.
        with use_random_stream(STREAM, plan.seed, steps.stop, device=plan.device):
            stream = iterate_losses(family, model, optimiser, recipe)
            seen = []
            for step in steps:
                ramp = min(1, (step + 1) / RAMP_STEPS)
                optimiser.param_groups[0]["lr"] = (
                    recipe.rate * ramp * compute_cosine_decay(step, recipe.steps)
                )
                seen.append(next(stream))
        training = advance_record(training, steps, fmean(seen), time.process_time() - start_time)
        finished = training.step == recipe.steps
        if finished or time.monotonic() - saved > SAVE_SECONDS:
            save_checkpoint(
                path, Checkpoint(model, training, {} if finished else optimiser.state_dict()["state"])
            )
            saved = time.monotonic()
        progress(training)
    return training


def advance_record(training: Training, steps: range, loss: float, seconds: float) -> Training:
    if not math.isfinite(loss):
        raise MetaCriticError(
            f"The loss became {loss} by step {steps.stop:,}. Lower the rate, or check that the family's "
            "numbers are finite and that the design's scales suit them."
        )
    before, after = (step * CURVE_POINTS // training.recipe.steps for step in (steps.start, steps.stop))
    curve = training.losses + ([(steps.stop, float(f"{loss:.5g}"))] if after > before else [])
    return training.model_copy(
        update={"step": steps.stop, "seconds": training.seconds + seconds, "losses": curve}
    )


def load_for_resume(family: Family, fresh: Checkpoint, path: Path) -> Checkpoint:
    def get_settings(run: Checkpoint) -> dict[str, object]:
        return (
            run.training.model_dump(include={"method", "seed"})
            | dict(run.training.recipe)
            | vars(run.model.design)
        )

    remedy = "Choose another --out, or pass --restart to replace it."
    try:
        stored = load_checkpoint(path, family)
    except MetaCriticError as error:
        raise MetaCriticError(f"{error} {remedy}") from None
    for (name, old), new in zip(get_settings(stored).items(), get_settings(fresh).values(), strict=True):
        if old != new:
            raise MetaCriticError(f"{path} holds a run with {name} {old}, not {new}. {remedy}")
    return stored
