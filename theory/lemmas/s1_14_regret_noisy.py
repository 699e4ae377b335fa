"""Pseudo-regret from the size of the noise."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Expect, named, sup_norm, terms, total
from lemmacheck.theory.settings.common import a, t
from lemmacheck.theory.settings.learning import (
    SIGNAL_MODEL,
    B,
    M,
    bias,
    noise,
    payoffs_within,
    pseudo_regret,
    sigma,
    signal,
    signal_norm,
    start,
    step,
    x,
)
from lemmacheck.theory.settings.potential import SOURCE
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import below_magnitude, norm_at_most, squared, within_norm

noise_norm = named("noise_norms", r"\|U_{#1}\|_\infty", sup_norm(noise[t, a], a), t)
moment = 1 + B[t] + sigma[t]

BOUND = terms(start=start, bias=2 * total(B[t], t), variance=step / 2 * total(moment**2, t))

STATEMENT = Statement(
    "regret-noisy",
    title="Pseudo-regret from the size of the noise",
    setting="""Payoffs lie in [−1, 1], the bias is at most B_t, and the noise's sup norm has a conditional
    second moment of at most σ_t².""",
    hypotheses={
        **SIGNAL_MODEL,
        **payoffs_within(-1, 1),
        "sigma_nonnegative": sigma[t] >= 0,
        "noise_bounded": Expect(noise_norm**2, t) <= sigma[t] ** 2,
    },
    conclusion=pseudo_regret(x) <= BOUND,
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    p.derive(B[t] >= 0, p.given("bias_bounded"))
    radius = 1 + B[t] + noise_norm
    up, down = within_norm(p, noise[t, a], a)
    bias_above, bias_below = (
        below_magnitude(p, sign * bias[t, a]) + p.given("bias_bounded") for sign in (1, -1)
    )
    above = p.derive(signal[t, a] <= radius, p.given("signal"), p.given("payoffs_below"), up, bias_above)
    below = p.derive(-signal[t, a] <= radius, p.given("signal"), p.given("payoffs_above"), down, bias_below)
    norm = p.show(
        "The signal is no larger than its three parts together.",
        signal_norm <= radius,
        norm_at_most(p, signal[t, a], radius, above * below, a),
    )
    size = Expect(noise_norm, t)
    squares = p.derive(
        size**2 <= sigma[t] ** 2,
        p.given("noise_bounded"),
        p.nonnegative(Expect((noise_norm - size) ** 2, t)),
        p.take_out(size, noise_norm, t),
        p.take_out(size**2, 1, t),
    )
    mean_bound = p.show(
        "A variance is not negative, so the noise's mean size is at most σ_t.",
        size <= sigma[t],
        p.square_root(size, sigma[t], squares),
    )
    p.show(
        "Square, and take the expectation.",
        Expect(signal_norm**2, t) <= moment**2,
        squared(norm),
        p.given("noise_bounded"),
        mean_bound,
    )
    return p.conclude(
        "So the general bound applies, with M_t = 1 + B_t + σ_t.", p.use("regret-general", {M[t]: moment})
    )
