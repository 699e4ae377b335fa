"""Scoring frozen checkpoints, and the baselines beside them, on tasks that training never met."""

import time
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from lemmacheck.impl.metacritic.checkpoints import Checkpoint
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.family import Family, Learner, TrialResult, use_random_stream
from lemmacheck.impl.metacritic.goals import MIN_TASK_COUNT, compute_interval
from lemmacheck.impl.metacritic.probe import check_probe_goal
from lemmacheck.impl.metacritic.regression import GAUSSIAN_PROCESS, GUARDED, LABELLED_ONLY
from lemmacheck.impl.metacritic.results import Curves, Evaluation, Score, Verdict

TASK_STREAM, DATA_STREAM, PROBE_STREAM = 1, 2, 3
CHUNK = 100
"""Tasks are scored this many at a time, which bounds the memory and suits a CPU's cache."""
UNTRAINED = ("scratch", "bayes", GAUSSIAN_PROCESS)


def get_checkpoint_method(method: str) -> str | None:
    """The trained method whose checkpoint `method` needs."""
    return None if method in UNTRAINED else "meta-critic" if method in (LABELLED_ONLY, GUARDED) else method


def build_learner(family: Family, method: str, checkpoints: Mapping[str, Checkpoint]) -> Learner:
    needed = get_checkpoint_method(method)
    if needed is None:
        return Learner(method, family.get_fit(method))
    model = checkpoints[needed].model.requires_grad_(False)
    if isinstance(model, MetaCritic):
        return Learner(method, family.get_fit(method), critic=model)
    return Learner(method, family.get_fit(method), start=model)


def evaluate_methods(
    family: Family,
    checkpoints: Mapping[str, Checkpoint],
    methods: Sequence[str],
    *,
    tasks: int,
    budgets: Sequence[int],
    seed: int,
    device: str,
    command: str,
    progress: Callable[[float, int], None],
) -> Evaluation:
    """Every method meets the same tasks, and draws their data from the same random stream."""
    start_time = time.process_time()
    for checkpoint in checkpoints.values():
        checkpoint.model.to(device)
    with use_random_stream(TASK_STREAM, seed, device=device):
        test_tasks = family.sample(tasks)
    trials: dict[str, list[TrialResult]] = {method: [] for method in methods}
    chunks = test_tasks.split(CHUNK)
    for row, method in enumerate(methods):
        learner = build_learner(family, method, checkpoints)
        for index, chunk in enumerate(chunks):
            done = row * tasks + index * CHUNK
            progress(done / (len(methods) * tasks), done)
            with use_random_stream(DATA_STREAM, seed, index, device=device):
                trials[method].append(family.run_trial(chunk, learner, budgets))
    scores = {method: torch.cat([trial.scores for trial in parts]).cpu() for method, parts in trials.items()}
    for method, table in scores.items():
        if not table.isfinite().all():
            raise MetaCriticError(f"The actors of {method} diverged. Lower its rate in the family's `fits`.")
    goals, probe = family.check_goals(scores, budgets), None
    if "meta-critic" in methods:
        critic = checkpoints["meta-critic"].model
        assert isinstance(critic, MetaCritic)
        with use_random_stream(PROBE_STREAM, seed, device=device):
            probe = family.run_probe(test_tasks, critic)
        goals += [check_probe_goal(probe)] if probe else []
    verdicts = {goal.verdict for goal in goals}
    verdict: Verdict = (
        "refuted" if "refuted" in verdicts else "holds" if verdicts == {"holds"} else "inconclusive"
    )
    return Evaluation(
        family=family.name,
        command=command,
        verdict=verdict,
        rounds=len(methods) * tasks * max(budgets),
        steps=goals,
        scores=summarize_scores(scores, budgets),
        measure=family.measure,
        unit=family.unit,
        higher_is_better=family.higher_is_better,
        tasks=tasks,
        seed=seed,
        fits=[
            merge_curves(same) for same in zip(*(parts[0].curves for parts in trials.values()), strict=True)
        ],
        probe=probe,
        trainings=[checkpoint.training for checkpoint in checkpoints.values()],
        notes=describe_lost_weight(trials.get(GUARDED, []), budgets, tasks)
        + collect_notes(checkpoints, tasks, bool(goals)),
        seconds=time.process_time() - start_time,
    )


def summarize_scores(scores: Mapping[str, Tensor], budgets: Sequence[int]) -> list[Score]:
    return [
        Score(
            method=method,
            budget=budget,
            mean=column.double().mean().item(),
            interval=compute_interval(column),
        )
        for method, table in scores.items()
        for budget, column in zip(budgets, table.T, strict=True)
    ]


def merge_curves(same_task: Sequence[Curves]) -> Curves:
    methods = {method: values for curves in same_task for method, values in curves.methods.items()}
    return same_task[0].model_copy(update={"methods": methods})


def describe_lost_weight(trials: Sequence[TrialResult], budgets: Sequence[int], task_count: int) -> list[str]:
    counts = map(sum, zip(*(trial.lost_weight_counts for trial in trials), strict=True))
    shares = [
        f"{count / task_count:.0%} at {shots} shots" for shots, count in zip(budgets, counts, strict=False)
    ]
    return [f"Tasks on which the critic lost its weight in {GUARDED}: {', '.join(shares)}."] if shares else []


def collect_notes(checkpoints: Mapping[str, Checkpoint], tasks: int, has_goals: bool) -> list[str]:
    notes = [
        f"The training of {method} stopped at step {training.step:,} of {training.recipe.steps:,}."
        for method, (_, training, _) in checkpoints.items()
        if training.step < training.recipe.steps
    ]
    if not has_goals:
        notes.append(
            "No goal applies to these methods and budgets, so there are scores but nothing is decided."
        )
    elif tasks < MIN_TASK_COUNT:
        notes.append(f"Fewer than {MIN_TASK_COUNT} tasks decide no goal.")
    return notes
