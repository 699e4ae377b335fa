"""Finds the horizons at which a black box's bound can fail."""

import math

import numpy as np

from lemmacheck.properties.engine.options import MAX_HORIZON
from lemmacheck.properties.learners.phases import Constant
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online.bounds import evaluate_bound
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.runner import CaseRunner
from lemmacheck.properties.online.trajectory import Trajectory

MAX_EXTENSION = 8
"""Unless the horizon is pinned, a run may be this many times the usual longest."""
_MAX_PAYOFFS = 2_000_000


def estimate_bound(runner: CaseRunner, case: LearnerCase) -> float:
    """The bound at the end of `case` over the largest regret, for uniform play and one best action."""
    shape, checker = (case.program.length, case.actions), runner.build_checker(case)
    payoffs = runner.setting.scale_payoffs(np.eye(1, case.actions)[0])
    drawn = np.zeros(shape[0], dtype=np.int64) if runner.setting.is_bandit else None
    run = checker.build_run(
        Trajectory(np.broadcast_to(1 / case.actions, shape), np.broadcast_to(payoffs, shape), drawn)
    )
    return (
        float(evaluate_bound(runner.theorem, run, checker.parameters)[-1].min())
        / shape[0]
        / runner.setting.width
    )


def find_testable_case(runner: CaseRunner, actions: int) -> tuple[LearnerCase | None, str]:
    """The shortest case on which uniform play would have twice the bound, or as near as the limits allow.

    Returns it, or None if uniform play stays under the bound. The text then names the horizon that a
    sublinear bound needs, and is otherwise empty.
    """
    space, uniform = runner.space, 1 - 1 / actions
    longest = space.longest if space.options.horizon else MAX_EXTENSION * space.longest
    longest = max(space.horizon[0], min(longest, _MAX_PAYOFFS // actions))
    lengths = sorted({max(space.horizon[0], round(longest / 1.5**power)) for power in range(24)})

    def build_case(length: int) -> LearnerCase:
        program = Program(actions=actions, phases=(Constant(length=length, action=actions - 1),))
        step = math.sqrt(math.log(actions) / length / (actions if runner.setting.is_bandit else 1))
        return space.build_case(program, step=step, noise=0, bias=0, switches=0)

    for case in map(build_case, lengths):
        share = estimate_bound(runner, case)
        if case.program.length >= 100 and share <= uniform / 2:
            break
    if share <= 0.8 * uniform:
        return case, ""
    shorter = max(1, longest // 2)
    shorter_share = estimate_bound(runner, build_case(shorter))
    if not share < 0.95 * shorter_share < math.inf:
        return None, ""
    exponent = math.log(share / shorter_share) / math.log(longest / shorter)
    needed = float(f"{longest * (uniform / 2 / share) ** (1 / exponent):.2g}")
    advice = (
        f"Pass --horizon 1:{needed:.0f}" if needed <= MAX_HORIZON else "That is past the limit of --horizon"
    )
    return None, (
        f"up to T = {longest:,} the bound is above or near the regret of a learner that never learns. It "
        f"can fail at about T = {needed:,.0f} with {actions} actions. {advice}"
    )
