"""Values that meet the hypotheses of the statements about learners, from runs of the learners in `impl`."""

import math
from functools import partial

import numpy as np
from scipy.special import softmax

from lemmacheck.impl.adaptive import AdaHedge
from lemmacheck.impl.fixed_share import FixedShare
from lemmacheck.impl.gradient import SimplexGradientAscent
from lemmacheck.impl.optimistic import OptimisticHedge
from lemmacheck.impl.prior import PriorHedge
from lemmacheck.impl.regret_matching import RegretMatching, RegretMatchingPlus

ACTIONS, HORIZON = 3, 4


def draw_payoffs(rng):
    """The first round's payoffs are equal, so that a tie is played twice."""
    payoffs = rng.random((HORIZON, ACTIONS))
    payoffs[0] = payoffs[0, 0]
    return payoffs


def draw_distribution(rng):
    return rng.dirichlet(np.ones(ACTIONS))


def describe_payoffs(payoffs):
    horizon, actions = np.shape(payoffs)
    totals = np.vstack([np.zeros(actions), np.cumsum(payoffs, axis=0)])
    return {"actions": actions, "horizon": horizon, "payoffs": np.asarray(payoffs), "totals": totals}


def record_run(learner_class, payoffs, parameters, **attributes):
    """Each keyword names an attribute of the learner, to record before each round and after the last."""
    values = describe_payoffs(payoffs) | parameters
    learner, states = learner_class(values["actions"], **parameters), []
    for vector in [*payoffs, np.zeros(values["actions"])]:
        state = {name: np.array(getattr(learner, attribute)) for name, attribute in attributes.items()}
        states.append(state | {"strategies": learner.strategy()})
        learner.update(vector)
    return values | {name: np.array([state[name] for state in states]) for name in states[0]}


def run_prior(payoffs, **parameters):
    return record_run(PriorHedge, payoffs, parameters, scores="scores")


def run_optimistic(payoffs, **parameters):
    return record_run(OptimisticHedge, payoffs, parameters, scores="scores", hints="hint")


def run_anytime(payoffs, steps):
    values = describe_payoffs(payoffs)
    return values | {"steps": steps, "strategies": softmax(steps[:, None] * values["totals"], axis=1)}


def run_adahedge(payoffs):
    values = record_run(AdaHedge, payoffs, {}, gap_totals="gap_total")
    greedy = values["gap_totals"] == 0
    steps = math.log(values["actions"]) / (values["gap_totals"] + greedy)
    return values | {"greedy": greedy * 1.0, "steps": steps}


def run_fixed_share(payoffs, spare_switches=0, **parameters):
    """The comparator plays each round's best action."""
    sequence = np.argmax([*payoffs, payoffs[-1]], axis=1)
    switches = np.count_nonzero(np.diff(sequence)) + spare_switches
    return record_run(FixedShare, payoffs, parameters) | {"comparators": sequence, "switches": switches}


def run_matching(payoffs, learner_class=RegretMatching):
    return record_run(learner_class, payoffs, {}, regrets="regrets")


def run_gradient(payoffs, comparator_point, **parameters):
    values = record_run(SimplexGradientAscent, payoffs, parameters, points="point")
    return values | {"comparator_point": comparator_point}


def draw_prior_run(rng):
    values = run_prior(draw_payoffs(rng), step=rng.uniform(0.1, 2), prior=draw_distribution(rng))
    return values | {"comparator": draw_distribution(rng)}


def draw_fixed_share_run(rng):
    step, share = rng.uniform(0.1, 4), rng.uniform(0.01, 0.5)
    return run_fixed_share(draw_payoffs(rng), rng.integers(2), step=step, share=share)


def draw_matching_run(rng, learner_class=RegretMatching):
    return run_matching(draw_payoffs(rng), learner_class)


def draw_gradient_run(rng):
    return run_gradient(draw_payoffs(rng), draw_distribution(rng), step=rng.uniform(0.1, 2))


def draw_round(rng):
    """One round's values for the lemmas whose hypotheses are all inequalities or explicit."""
    totals, hint, payoffs = rng.normal(size=ACTIONS), rng.normal(size=ACTIONS), rng.random(ACTIONS)
    next_step, step = np.sort(rng.uniform(0.1, 5, 2))
    greedy, next_greedy = [(0, 0), (1, 0), (1, 1)][rng.integers(3)]
    logit = softmax(step * totals)
    return (
        {"actions": ACTIONS, "totals": totals, "scores": totals, "payoffs": payoffs, "increment": payoffs}
        | {"hint": hint, "low": min(payoffs - hint), "high": max(payoffs - hint)}
        | {"step": step, "next_step": next_step, "greedy": greedy, "next_greedy": next_greedy}
        | {"strategy": np.eye(ACTIONS)[totals.argmax()] if greedy else logit}
    )


def draw_bernstein_round(rng):
    scores, increment = 2 * rng.normal(size=(2, ACTIONS))
    high = max(increment) - softmax(scores) @ increment
    return {"actions": ACTIONS, "scores": scores, "increment": increment, "high": high}


def select_last_round(draw_run, rng, **sequences):
    """Each keyword names the sequence of the run whose entry it takes, in the last round."""
    values = draw_run(rng)
    last_round = {name: values[sequence][HORIZON - 1] for name, sequence in sequences.items()}
    return values | last_round | ({"next_point": values["points"][HORIZON]} if "points" in values else {})


ONLINE_INSTANCES = {
    **dict.fromkeys(["one-step-optimistic", "potential-monotone", "one-step-adahedge"], draw_round),
    "one-step-bernstein": draw_bernstein_round,
    "one-step-share": partial(
        select_last_round, draw_fixed_share_run, payoffs="payoffs", strategy="strategies"
    ),
    "one-step-matching": partial(
        select_last_round, draw_matching_run, payoffs="payoffs", strategy="strategies", regrets="regrets"
    ),
    "one-step-ogd": partial(select_last_round, draw_gradient_run, payoffs="payoffs", point="points"),
    "regret-prior": draw_prior_run,
    "regret-optimistic": lambda rng: run_optimistic(draw_payoffs(rng), step=rng.uniform(0.1, 2)),
    "regret-anytime": lambda rng: run_anytime(draw_payoffs(rng), -np.sort(-rng.uniform(0.1, 3, HORIZON + 1))),
    "regret-adahedge": lambda rng: run_adahedge(draw_payoffs(rng)),
    "regret-fixed-share": draw_fixed_share_run,
    "regret-matching": draw_matching_run,
    "regret-matching/plus": partial(draw_matching_run, learner_class=RegretMatchingPlus),
    "regret-ogd": draw_gradient_run,
}
