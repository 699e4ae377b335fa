"""The importance-weighted estimate."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, sup_norm, total
from lemmacheck.theory.settings.common import a, b
from lemmacheck.theory.settings.estimate import estimate, mean, second_moment, v, x
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import below_norm, magnitude, norm_at_most, squared, term_below_total

STATEMENT = Statement(
    "estimator",
    title="The importance-weighted estimate",
    setting="""Action b is drawn with probability x_b > 0, and only its payoff is seen. The estimate divides
    that payoff by x_b, and is 0 for the other actions.""",
    hypotheses={"strategy_positive": x[a] > 0},
    conclusion={
        "unbiased": Part(equal(mean[a], v[a])),
        "second-moment": Part(equal(second_moment, total(v[a] ** 2 / x[a], a))),
    },
    source="Auer, Cesa-Bianchi, Freund and Schapire (2002), The nonstochastic multiarmed bandit problem.",
)


@STATEMENT.proof("unbiased")
def prove_unbiased(p: Proof) -> Fact:
    return p.conclude("Only the draw b = a counts, and its probability cancels the divisor.")


@STATEMENT.proof("second-moment")
def prove_second_moment(p: Proof) -> Fact:
    norm, observed = sup_norm(estimate[b, a], a), estimate[b, b]
    entries = term_below_total(p, estimate[b, a] ** 2, a)
    upper_bound = squared(norm_at_most(p, estimate[b, a], magnitude(observed), entries, a))
    lower_bound = squared(below_norm(p, estimate[b, a], a)).at(a, b)
    size = p.show(
        "The estimate has one nonzero entry, which is then its norm.",
        equal(norm**2, (v[b] / x[b]) ** 2),
        p.both_ways(upper_bound, lower_bound),
    )
    return p.conclude("Average over the draw.", size)
