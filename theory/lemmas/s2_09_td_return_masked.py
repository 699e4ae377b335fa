"""The λ-return of the unmasked steps."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, equal, named, total
from lemmacheck.theory.settings.common import ROUNDS, T, t
from lemmacheck.theory.settings.rollout import G, V, assume_weights, discount, lam, next_V, r, w
from lemmacheck.theory.settings.rollout_steps import sum_recursion
from lemmacheck.theory.statement import Statement

mask = Quantity("mask", "m", ROUNDS)
U = Quantity("carried_values", "U", ROUNDS)
skipped = named("skipped", r"\bar m_{#1}", 1 - mask[t], t)
delta = named("errors", r"\delta_{#1}", r[t] + discount * next_V[t] - V[t], t)
backup = r[t] + discount * ((1 - lam) * next_V[t] + lam * G[t + 1])
decay = mask[t] * discount * lam + skipped

STATEMENT = Statement(
    "td-return-masked",
    title="Masked steps add no reward, value or discount",
    setting="""A rollout is one whole episode, and the mask m_t is 0 at padding or a skipped step. U_t is the
    value of the first unmasked step from t on, and G_t is that step's λ-return. The weight w_t is βλ to the
    power of the number of unmasked steps before t, so this is `td-return` on the unmasked steps.""",
    hypotheses={
        "carried_values": equal(U[t], mask[t] * V[t] + skipped * U[t + 1]),
        "next_values": equal(next_V[t], U[t + 1]),
        "returns": equal(G[t], mask[t] * backup + skipped * G[t + 1]),
        "values_end": equal(U[T + 1], 0),
        "returns_end": equal(G[T + 1], 0),
        **assume_weights(decay),
    },
    conclusion=equal(G[1] - U[1], total(w[t] * mask[t] * delta, t)),
    source="The identity behind generalised advantage estimation, on a subsequence.",
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    recursion = p.show(
        "An unmasked step adds its TD error and discounts the next advantage. A masked step copies it.",
        equal(G[t] - U[t], mask[t] * delta + decay * (G[t + 1] - U[t + 1])),
        p.given("returns"),
        p.given("carried_values"),
        p.given("next_values"),
    )
    end = p.derive(equal(G[T + 1] - U[T + 1], 0), p.given("returns_end"), p.given("values_end"))
    return p.conclude(
        "The sum telescopes, and nothing follows the episode.",
        sum_recursion(p, G[t] - U[t], mask[t] * delta, recursion, w[T + 1] * end),
    )
