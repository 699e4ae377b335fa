"""Short runs for the report's stepper, with both sides of each inequality in every round."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lemmacheck.impl.exp3 import Exp3, loss_estimate
from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.leader import FollowTheLeader
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.learners.phases import Constant, Loop, Punish
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online.simulation import play
from lemmacheck.properties.online.trajectory import Trajectory
from lemmacheck.reports.contents import Recording, ReportPart
from lemmacheck.theory.catalogue import statement

HORIZON = 60
DECIMALS = 9
"""Sides are rounded to this many decimals, so two equal sides can differ by one unit in the last place."""
type Sides = dict[str, tuple[Array, Array]]


def record_runs(seed: int) -> ReportPart:
    """Return a part with the recordings, in which EXP3 draws from `seed`.

    An exception in a learner is reported in `left_out`: refuting that learner is the checks' task.
    """
    tied = Program(actions=4, phases=(Loop(length=2 * HORIZON // 3), Constant(length=HORIZON // 3)))
    adaptive = Program(actions=3, phases=(Punish(length=HORIZON),))
    switching = Program(
        actions=3, phases=(Constant(length=HORIZON // 3), Constant(length=2 * HORIZON // 3, action=2))
    )
    try:
        recordings = [
            _record_full_feedback("Hedge: a tie, then one winner", tied),
            _record_full_feedback("Hedge: its favourite is punished", adaptive),
            _record_full_feedback("Follow the leader: the proof breaks", adaptive, FollowTheLeader(3)),
            _record_bandit_feedback("EXP3: the best action changes", switching, seed),
        ]
    except Exception as error:
        return ReportPart(left_out=[f"the runs to step through, which raised {describe_crash(error)}."])
    return ReportPart(recordings=recordings)


def _record_full_feedback(title: str, program: Program, learner: Any = None) -> Recording:
    """Evaluate Hedge's proof on a run of `learner`, which is Hedge by default."""
    step = statement("regret-sharp").best(actions=program.actions, horizon=HORIZON)["step"]
    run = play(learner or Hedge(program.actions, step), program)
    sides = _evaluate_lemmas(run, run.payoffs, step, {"one-step": "", "one-step-range": ""})
    sides["regret-sharp"] = statement("regret-sharp").running()(
        payoffs=run.payoffs, strategies=run.strategies, step=step
    )
    story = f"Payoffs: {program}. The step is γ = {step:.3g}."
    if learner:
        story += " Its strategies stand in for Λ(y), where y is what Hedge's scores would be."
    return _build_recording(title, story, run, sides)


def _record_bandit_feedback(title: str, program: Program, seed: int) -> Recording:
    step = statement("regret-exp3").best(actions=program.actions, horizon=HORIZON)["step"]
    run = play(Exp3(program.actions, step, seed), program, bandit=True)
    is_drawn = np.eye(program.actions, dtype=bool)[run.drawn]
    signals = np.where(is_drawn, loss_estimate(run.payoffs, run.strategies), 0)
    sides = _evaluate_lemmas(run, signals, step, {"one-step": "", "one-step-local": "nonpositive"})
    story = f"Payoffs: {program}. The step is γ = {step:.3g}, and the seed {seed}. EXP3 sees only its draw."
    return _build_recording(title, story, run, sides)


def _evaluate_lemmas(run: Trajectory, signals: Array, step: float, part_names: Mapping[str, str]) -> Sides:
    """Φ(y) is subtracted from both sides of each one-step lemma, since it dominates their difference."""
    increments, sides = step * signals, {}
    scores = np.cumsum(increments, axis=0)
    values = {"increment": increments, "low": increments.min(axis=1), "high": increments.max(axis=1)}
    for id, name in part_names.items():
        part = statement(id)[name]
        inputs = {key: value for key, value in values.items() if key in part.keywords}
        left, right = part.sides(scores=scores - increments, strategy=run.strategies, **inputs)
        potential = part.value("potential", scores=scores - increments)
        sides[id] = left - potential, right - potential
    sides["potential-ends"] = statement("potential-ends")["end"].sides(scores=scores)
    sides["pathwise"] = statement("pathwise").running()(signals=signals, strategies=run.strategies, step=step)
    return sides


def _build_recording(title: str, story: str, run: Trajectory, sides: Sides) -> Recording:
    return Recording(
        title=title,
        story=" ".join(story.split()),
        payoffs=run.payoffs.tolist(),
        strategies=run.strategies.round(4).tolist(),
        drawn=None if run.drawn is None else run.drawn.tolist(),
        sides={id: np.column_stack(pair).round(DECIMALS).tolist() for id, pair in sides.items()},
        tolerance=2 * 10.0**-DECIMALS,
    )
