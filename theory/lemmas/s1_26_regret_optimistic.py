"""Optimistic Hedge."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, equal, largest, named, sup_norm, terms, total
from lemmacheck.theory.lemmas.s1_25_one_step_optimistic import hint
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, a, b, t
from lemmacheck.theory.settings.learning import assume_hedge, regret, regret_against, start, step, v, x, y
from lemmacheck.theory.settings.learning_steps import PURE, add_up_rounds, in_round
from lemmacheck.theory.settings.potential import high, low, softmax
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import within_norm

m = Quantity("hints", "m", ROUNDS, ACTIONS, random=True)
error = v[t, a] - m[t, a]
error_range = named("ranges", r"\mathrm{range}(v_{#1} - m_{#1})", largest(error, a) + largest(-error, a), t)
error_norm = named("norms", r"\|v_{#1} - m_{#1}\|_\infty", sup_norm(error, a), t)

STATEMENT = Statement(
    "regret-optimistic",
    title="Optimistic Hedge pays only for the errors of its hints",
    setting="""Before round t the learner has a hint m_t of the payoffs, and plays as if it had already come
    true. Payoffs and hints are arbitrary. With the last payoffs as the hint, the last sum is the path
    length.""",
    hypotheses={**assume_hedge(v[t, a]), "logit_choice": equal(x[t, a], softmax(y[t, a] + step * m[t, a]))},
    conclusion={
        "range": Part(regret <= terms(start=start, variance=step / 8 * total(error_range**2, t))),
        "norm": Part(regret <= terms(start=start, variance=step / 2 * total(error_norm**2, t))),
    },
    source="Rakhlin and Sridharan, Online Learning with Predictable Sequences (2013).",
)


def bound_regret(p: Proof, above: Fact, below: Fact) -> Fact:
    """Conclude from upper bounds on the hint's error (`above`) and on its negative (`below`)."""
    p.derive(step * error <= step * above.right, above)
    p.derive(-step * below.right <= step * error, below)
    one_step = p.use(
        "one-step-optimistic",
        {**in_round(v), hint[a]: step * m[t, a], low: -step * below.right, high: step * above.right},
    )
    each = p.show(
        "Chain the two bounds on the last potential, and divide by γ.",
        regret_against(x) <= p.goal.rhs,
        add_up_rounds(p, v, PURE, step / 8 * (above.right + below.right) ** 2, one_step),
    )
    return p.conclude("This holds for every action b.", p.maximise(each, b))


@STATEMENT.proof("range")
def prove_range(p: Proof) -> Fact:
    return bound_regret(p, p.below_maximum(error, a), p.below_maximum(-error, a))


@STATEMENT.proof("norm")
def prove_norm(p: Proof) -> Fact:
    above, below = within_norm(p, error, a)
    return bound_regret(p, p.derive(error <= error_norm, above), p.derive(-error <= error_norm, below))
