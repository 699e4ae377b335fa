"""Regret in continuous time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from lemmacheck.impl.continuous import Flow, Rate, flow
from lemmacheck.impl.hedge import softmax
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.paths import SOLVER_TOLERANCE, PayoffPath, payoff_paths
from lemmacheck.theory.compiled import load_compiled


def compare_continuous_regret(flow: Callable[..., Flow], path: PayoffPath) -> Iterator[Comparison]:
    solved = flow(path.actions, path.pieces, SOLVER_TOLERANCE)
    error = path.bound_solver_error(len(solved.times))
    regret, bound = load_compiled("regret-continuous", "bound").sides(
        regret=solved.regret, actions=path.actions
    )
    measures = {"regret": float(regret.max()), "bound": float(bound[0])}
    yield Comparison("regret", regret, bound, error, ratio=True, measures=measures)
    regret, exact = load_compiled("regret-continuous", "identity").sides(
        regret=solved.regret, final_scores=solved.scores
    )
    yield Comparison("regret", regret, exact, error, equal=True)


def integrate_euler(actions: int, pieces: Iterable[tuple[float, Rate]], precision: float) -> Flow:
    """Takes ten straight steps through each piece. That is Hedge in rounds, which pays a variance term."""
    times, scores, earned = [0.0], [np.zeros(actions)], [0.0]
    for duration, rate in pieces:
        for _ in range(10):
            x = softmax(scores[-1])
            increment = duration / 10 * rate(times[-1], x)
            times.append(times[-1] + duration / 10)
            scores.append(scores[-1] + increment)
            earned.append(earned[-1] + float(increment @ x))
    return Flow(np.array(times), np.array(scores), np.array(earned))


PROPERTIES = [
    Property(
        "regret-continuous",
        flow,
        payoff_paths(),
        compare_continuous_regret,
        (integrate_euler,),
        case_count=25,
        shrink_budget=30,
    )
]
