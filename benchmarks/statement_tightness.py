"""How close a search over payoffs and steps comes to each regret bound, in 15 rounds with 2 or 4 actions."""

from functools import partial
from itertools import product

import numpy as np
from scipy.optimize import minimize

from benchmarks.common import build_parser, print_table
from lemmacheck.impl.adaptive import AdaHedge, AnytimeHedge
from lemmacheck.impl.fixed_share import FixedShare
from lemmacheck.impl.gradient import SimplexGradientAscent
from lemmacheck.impl.optimistic import OptimisticHedge
from lemmacheck.impl.prior import PriorHedge
from lemmacheck.impl.regret_matching import RegretMatching, RegretMatchingPlus
from lemmacheck.theory.compiled import load_compiled

HORIZON = 15


def record_states(build_learner, payoffs, scale=1.0, **attributes):
    """Return the strategies and the named attributes before each round, with axes (stream, round, ...).

    A learner has one step for its whole batch, so `scale` multiplies each stream's payoffs in its place.
    """
    learner, states = build_learner(payoffs.shape[2], batch=len(payoffs)), []
    for vectors in payoffs.swapaxes(0, 1):
        state = {name: np.array(getattr(learner, attribute)) for name, attribute in attributes.items()}
        states.append(state | {"strategies": learner.strategy()})
        learner.update(np.reshape(scale, (-1, 1)) * vectors)
    sequences = {name: np.broadcast_arrays(*(state[name] for state in states)) for name in states[0]}
    return {name: np.stack(values, axis=min(values[0].ndim, 1)) for name, values in sequences.items()}


def run_prior(payoffs, step):
    prior = np.full(payoffs.shape[2], 1 / payoffs.shape[2])
    prior[:2] *= 0.1, 1.9
    return record_states(partial(PriorHedge, step=1, prior=prior), payoffs, step) | {
        "step": step,
        "prior": prior,
    }


def run_optimistic(payoffs, step):
    run = record_states(partial(OptimisticHedge, step=1), payoffs, step, hints="hint")
    return run | {"step": step, "hints": run["hints"] / step[:, None, None]}


def run_anytime(payoffs, step):
    run = record_states(AnytimeHedge, payoffs, step, steps="step")
    return run | {"steps": step[:, None] * run["steps"]}


def run_adahedge(payoffs, _):
    run = record_states(AdaHedge, payoffs, totals="totals", steps="gap_total")
    greedy = run["steps"][..., 0] == 0
    return run | {"greedy": greedy, "steps": np.log(payoffs.shape[2]) / (run["steps"][..., 0] + greedy)}


def run_fixed_share(payoffs, step):
    comparator = {"comparators": np.arange(HORIZON) >= HORIZON // 2, "switches": 1, "share": 0.01}
    return record_states(partial(FixedShare, step=1, share=0.01), payoffs, step) | comparator | {"step": step}


def run_gradient(payoffs, step):
    points = record_states(partial(SimplexGradientAscent, step=1), payoffs, step)["strategies"]
    return {
        "points": points,
        "initial": points[:, 0],
        "comparator_point": np.eye(points.shape[2])[0],
        "step": step,
    }


RUNS = {
    ("regret-prior", "pure"): run_prior,
    ("regret-optimistic", "range"): run_optimistic,
    ("regret-anytime", ""): run_anytime,
    ("regret-adahedge", "gap"): run_adahedge,
    ("regret-adahedge", "variance"): run_adahedge,
    ("regret-fixed-share", ""): run_fixed_share,
    ("regret-matching", "plain"): lambda payoffs, _: record_states(RegretMatching, payoffs),
    ("regret-matching", "plus"): lambda payoffs, _: record_states(RegretMatchingPlus, payoffs),
    ("regret-ogd", ""): run_gradient,
}


def maximize_ratio(statement, actions, seed):
    """Return the ratio at a local maximum. A point holds the step's logarithm and then the payoffs."""

    def compute_loss_and_gradient(point):
        points = np.vstack([point, point + 1e-6 * np.eye(len(point))])
        step, payoffs = np.exp(points[:, 0]), points[:, 1:].reshape(-1, HORIZON, actions)
        left, right = load_compiled(*statement).running()(payoffs=payoffs, **RUNS[statement](payoffs, step))
        # A bound near 0 is rounding error, and so is its ratio.
        ratios = (left / np.maximum(right, 1e-6)).reshape(len(points), -1).max(axis=1)
        return -ratios[0], (ratios[0] - ratios[1:]) / 1e-6

    start = np.random.default_rng(seed).random(1 + HORIZON * actions)
    limits = [(-3, 3), *[(0, 1)] * (HORIZON * actions)]
    return -minimize(compute_loss_and_gradient, start, jac=True, bounds=limits, options={"maxfun": 60}).fun


def main():
    starts = list(product((2, 4), range(1 if build_parser(__doc__).parse_args().quick else 15)))
    ratios = {each: max(maximize_ratio(each, *start) for start in starts) for each in RUNS}
    print_table(
        ["statement", "left / right"], [(" ".join(each), f"{ratio:.3f}") for each, ratio in ratios.items()]
    )


if __name__ == "__main__":
    main()
