"""Pseudo-regret under noise and bias."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Expect, equal, terms, total
from lemmacheck.theory.settings.common import a, b, t
from lemmacheck.theory.settings.learning import (
    SECOND_MOMENT,
    SIGNAL_MODEL,
    B,
    M,
    bias,
    noise,
    pseudo_regret,
    regret_against,
    signal,
    signal_norm,
    start,
    step,
    x,
)
from lemmacheck.theory.settings.learning_steps import against_pure, on_average, strategies_are_mixed
from lemmacheck.theory.settings.potential import SOURCE
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import below_magnitude

BOUND = terms(start=start, bias=2 * total(B[t], t), variance=step / 2 * total(M[t] ** 2, t))

STATEMENT = Statement(
    "regret-general",
    title="Pseudo-regret under noise and bias",
    setting="""Hedge sees the payoffs plus noise U of conditional mean 0 plus a bias b. The constants B_t
    bound the bias, and M_t² the signal's conditional second moment.""",
    hypotheses={**SIGNAL_MODEL, **SECOND_MOMENT},
    conclusion=pseudo_regret(x) <= BOUND,
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    sums_to_one = strategies_are_mixed(p)
    above, below = (below_magnitude(p, sign * bias[t, a]) + p.given("bias_bounded") for sign in (1, -1))
    shifted = p.show(
        "The bias can raise what is played by B_t, and lower action b by as much.",
        total(x[t, a] * bias[t, a], a) - bias[t, b] <= 2 * B[t],
        above,
        sums_to_one,
        below,
    )
    noise_term = total(x[t, a] * noise[t, a], a) - noise[t, b]
    pathwise = p.show(
        "On every path, the lead of action b is its lead in the signals, corrected for noise and bias.",
        regret_against(x) <= start + total(step / 2 * signal_norm**2 + 2 * B[t] + noise_term, t),
        p.use("pathwise", against_pure(signal[t, a])),
        p.given("signal"),
        shifted,
    )
    centred = p.given("noise_centred")
    zero_mean = p.show(
        "The strategy is chosen before the noise, so the noise averages out.",
        equal(Expect(noise_term, t), 0),
        p.take_out(x[t, a], noise[t, a], t),
        centred,
    )
    per_action = p.show(
        "Take expectations, by the tower rule.",
        Expect(regret_against(x)) <= p.goal.rhs,
        pathwise,
        on_average(p, zero_mean),
        on_average(p, p.given("second_moment")),
    )
    return p.conclude("This holds for every action b.", p.maximise(per_action, b))
