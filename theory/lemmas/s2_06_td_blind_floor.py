"""What a critic loses by ignoring the trace."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Domain, Quantity, equal, named, terms, total
from lemmacheck.theory.settings.task import OUTCOMES, PAIRS, SOURCE, WEIGHTS, Q, i, mu, o
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import around_the_mean

TRACES = Domain("traces", "H")
(h,) = TRACES.indices("h")
q = Quantity("trace_chances", "q", PAIRS, TRACES)
probability = Quantity("chances", "p", PAIRS, TRACES, OUTCOMES)
r = Quantity("rewards", "r", PAIRS, TRACES, OUTCOMES)


def compute_squared_error(prediction: sp.Expr) -> sp.Expr:
    return total(
        mu[i] * total(q[i, h] * total(probability[i, h, o] * (prediction - r[i, h, o]) ** 2, o), h), i
    )


informed = named("mean_rewards", "v_{#1,#2}", total(probability[i, h, o] * r[i, h, o], o), i, h)
blind = named("blind_means", r"\bar v_{#1}", total(q[i, h] * informed, h), i)
loss = named("loss", "L(Q)", compute_squared_error(Q[i]))
floor = named(
    "floor", r"\mathbb{E}\,\mathrm{Var}(r \mid s, a, \mathrm{trace})", compute_squared_error(informed)
)
blind_floor = named("blind_floor", r"\mathbb{E}\,\mathrm{Var}(r \mid s, a)", compute_squared_error(blind))
gain = named(
    "gain",
    r"\mathbb{E}\,\mathrm{Var}(v \mid s, a)",
    total(mu[i] * total(q[i, h] * (informed - blind) ** 2, h), i),
)

STATEMENT = Statement(
    "td-blind-floor",
    title="What a critic loses by ignoring the trace",
    setting="""One-step tasks are drawn from a family. The critic sees the state and action i, but not the
    trace h, which comes with probability q. The gap between the floors is the most that an
    encoder can gain.""",
    hypotheses={
        "traces_sum_to_one": equal(total(q[i, h], h), 1),
        "chances_sums_to_one": equal(total(probability[i, h, o], o), 1),
    },
    conclusion={
        "floor": Part(blind_floor <= loss, **WEIGHTS),
        "gap": Part(equal(blind_floor, terms(floor=floor, gain=gain))),
    },
    source=SOURCE,
)


def split_error(p: Proof, prediction: sp.Expr) -> Fact:
    """The squared error of a prediction that ignores the trace, around the two means in turn."""
    outcomes = around_the_mean(p, probability[i, h, o], r[i, h, o], prediction, o)
    traces = around_the_mean(p, q[i, h], informed, prediction, h)
    return (mu[i] * ((q[i, h] * outcomes).summed(h) + traces)).summed(i)


@STATEMENT.proof("floor")
def prove_floor(p: Proof) -> Fact:
    excess = total(mu[i] * (Q[i] - blind) ** 2, i)
    parts = p.show(
        "Expand around the mean given the trace, and then around the mean of those.",
        equal(loss, excess + blind_floor),
        split_error(p, Q[i]),
        split_error(p, blind),
    )
    return p.conclude("A mean of squares is not negative.", parts, p.nonnegative(excess))


@STATEMENT.proof("gap")
def prove_gap(p: Proof) -> Fact:
    return p.conclude(
        "Expand around the mean given the trace: this is the law of total variance.", split_error(p, blind)
    )
