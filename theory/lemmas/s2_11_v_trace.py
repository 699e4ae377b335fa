"""On-policy V-trace is the λ-return."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Minimum, Quantity, equal, named, scalar
from lemmacheck.theory.settings.common import ROUNDS, T, t
from lemmacheck.theory.settings.real_steps import drop_magnitude
from lemmacheck.theory.settings.rollout import (
    EPISODES_CHAIN,
    ROLLOUT_ENDS,
    G,
    V,
    assume_weights,
    define_return,
    delta,
    discount,
    lam,
    lam_t,
    last,
)
from lemmacheck.theory.settings.rollout_steps import show_weights_end, sum_recursion
from lemmacheck.theory.statement import Statement

ratio = Quantity("ratios", r"\mathrm{ratio}", ROUNDS)
rho_clip, c_clip = scalar("rho_clip", r"\bar\rho"), scalar("c_clip", r"\bar c")
rho = named("error_weights", r"\rho_{#1}", Minimum(rho_clip, ratio[t]), t)
c = named("traces", "c_{#1}", lam * Minimum(c_clip, ratio[t]), t)
D = Quantity("corrections", "D", ROUNDS)

STATEMENT = Statement(
    "v-trace",
    title="On-policy V-trace is the λ-return",
    setting="""V-trace's target is V_t + D_t. It weights each TD error by ρ_t and each step of the trace by
    c_t, two clipped ratios of the target policy's probability to the behaviour policy's. G is the λ-return of
    `td-return`, and w its weights.""",
    hypotheses={
        "corrections": equal(D[t], rho * delta + discount * (1 - last[t]) * c * D[t + 1]),
        "on_policy": equal(ratio[t], 1),
        "rho_clip_at_least_one": rho_clip >= 1,
        "c_clip_at_least_one": c_clip >= 1,
        "returns": define_return(lam_t),
        **ROLLOUT_ENDS,
        **EPISODES_CHAIN,
        **assume_weights(discount * lam_t),
    },
    conclusion=equal(V[1] + D[1], G[1]),
    source="Espeholt et al., IMPALA (2018).",
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    error_weight, trace = (
        p.show(
            "A ratio of 1 is not clipped.",
            equal(Minimum(clip, ratio[t]), 1),
            p.substitute(Minimum(clip, ratio[t]), p.given("on_policy")),
            drop_magnitude(p, clip - 1),
        )
        for clip in (rho_clip, c_clip)
    )
    recursion = p.show(
        "So the correction has the recursion of the λ-return's advantage.",
        equal(D[t], delta + discount * lam_t * D[t + 1]),
        p.given("corrections"),
        error_weight,
        discount * lam_t * D[t + 1] * trace,
    )
    return p.conclude(
        "Both are the same weighted sum of TD errors.",
        sum_recursion(p, D[t], delta, recursion, D[T + 1] * show_weights_end(p, lam)),
        p.use("td-return"),
    )
