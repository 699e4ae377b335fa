"""Meta-training at the authors' sizes: all tasks in one computation, beside a loop over one task at a time.

A task-update is one task's data, its share of the critic's gradient, and one step of its actor. On cartpole
it includes one step of the environment. Times are CPU time on one thread.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median

import torch

from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.families import CARTPOLE, SINE
from lemmacheck.impl.metacritic.family import Family
from lemmacheck.impl.metacritic.methods import iterate_critic_losses
from lemmacheck.impl.metacritic.td import critic_errors, td_loss

AUTHORS = {"width": 80, "depth": 2, "memory": 30, "embedding": 3, "reader": 0, "change_scale": ()}
FAMILIES = (
    replace(SINE, design=replace(SINE.design, head="continuous", **AUTHORS)),
    replace(CARTPOLE, design=replace(CARTPOLE.design, **AUTHORS)),
)
REPEATS = 9


def build_batched_step(family: Family) -> Callable[[], object]:
    critic = MetaCritic(family.design)
    optimiser = torch.optim.Adam(critic.parameters(), fused=True)
    return iterate_critic_losses(family, critic, optimiser, family.get_recipe("meta-critic")).__next__


def build_looped_step(family: Family) -> Callable[[], object]:
    """The same work. To be fair to the loop, the critic's optimiser steps once for all the tasks."""
    critic = MetaCritic(family.design)
    optimiser = torch.optim.Adam(critic.parameters(), fused=True)
    tasks = family.get_recipe("meta-critic").tasks
    cohorts = [family.create_cohort(family.sample(1)) for _ in range(tasks)]

    def step() -> None:
        optimiser.zero_grad()
        for actor, batches in cohorts:
            batch = next(batches)
            error, z = critic_errors(critic, batch, family.discount, gradient="semi")
            (td_loss(error, huber=family.huber) / tasks).backward()
            actor.improve_policy(critic, batch.state, z.detach())
        optimiser.step()

    return step


def measure_step_rate(step: Callable[[], object], steps: int) -> float:
    start_time = time.process_time()
    for _ in range(steps):
        step()
    return steps / (time.process_time() - start_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one repeat")
    repeats = 1 if parser.parse_args().quick else REPEATS
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print("| family | tasks | batched, task-updates/s | loop, task-updates/s | ratio (least to most) |")
    print("|---|--:|--:|--:|--:|")
    for family in FAMILIES:
        tasks = family.get_recipe("meta-critic").tasks
        batched_step, looped_step = build_batched_step(family), build_looped_step(family)
        batched_step(), looped_step()
        pairs = [
            (measure_step_rate(batched_step, 50), measure_step_rate(looped_step, 2)) for _ in range(repeats)
        ]
        fast, slow = (tasks * median(speeds) for speeds in zip(*pairs, strict=True))
        ratios = [batched_rate / loop_rate for batched_rate, loop_rate in pairs]
        spread = f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
        print(f"| {family.name} | {tasks} | {fast:,.0f} | {slow:,.0f} | {spread} |")


if __name__ == "__main__":
    main()
