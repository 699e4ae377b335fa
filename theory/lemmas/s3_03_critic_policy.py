"""A critic's errors bound the regret of the whole policy."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Domain, Quantity, equal, named, replace_indices, sup_norm, terms, total
from lemmacheck.theory.settings import learning
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, T, a, assume_distribution, comparator, t
from lemmacheck.theory.settings.learning import assume_hedge, start, step
from lemmacheck.theory.settings.learning_steps import strategies_are_mixed
from lemmacheck.theory.settings.task import discount
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import squared, within_norm

STATES = Domain("states", "S")
s, n = STATES.indices("s", "s'")
P = Quantity("transitions", "P", STATES, ACTIONS, STATES)
r = Quantity("rewards", "r", STATES, ACTIONS)
Q = Quantity("critic", "Q", ROUNDS, STATES, ACTIONS)
y = Quantity("scores", "y", ROUNDS, STATES, ACTIONS)
pi = Quantity("policies", r"\pi", ROUNDS, STATES, ACTIONS)
Q_pi = Quantity("values", r"Q^\pi", ROUNDS, STATES, ACTIONS)
V = Quantity("state_values", r"V^\pi", ROUNDS, STATES)
competitor = Quantity("best_policy", "p", STATES, ACTIONS)
V_best = Quantity("best_values", "V^*", STATES)
norm = named("norms", r"\|Q_{#1}\|_\infty", sup_norm(Q[t, s, a], s, a), t)
error = named("errors", "e_{#1}", sup_norm(Q[t, s, a] - Q_pi[t, s, a], s, a), t)

BOUND = terms(
    start=start / (1 - discount),
    variance=step / 2 * total(norm**2, t) / (1 - discount),
    bias=2 * total(error, t) / (1 - discount),
)

STATEMENT = Statement(
    "critic-policy",
    title="A critic's errors bound the regret of the whole policy",
    setting="""Each state s has its own Hedge, which receives the critic's values Q_t(s, ·) in every round.
    Together they form the policy π_t. V* is the value of any fixed policy p, such as an optimal one.""",
    hypotheses={
        **assume_hedge(Q[t, s, a], y[t, s, a], pi[t, s, a]),
        **assume_distribution("rival", competitor[s, a], a),
        "transitions_nonnegative": P[s, a, n] >= 0,
        "transitions_at_most_one": total(P[s, a, n], n) <= 1,
        "discount_nonnegative": discount >= 0,
        "discount_below_one": discount < 1,
        "action_values": equal(Q_pi[t, s, a], r[s, a] + discount * total(P[s, a, n] * V[t, n], n)),
        "state_values": equal(V[t, s], total(pi[t, s, a] * Q_pi[t, s, a], a)),
        "best_values": equal(
            V_best[s], total(competitor[s, a] * (r[s, a] + discount * total(P[s, a, n] * V_best[n], n)), a)
        ),
    },
    conclusion=total(V_best[s] - V[t, s], t) <= BOUND,
    source="Part 1 with the critic as the signal. Hedge as the actor is an addition to the Meta-Critic.",
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    sums_to_one, normalization = strategies_are_mixed(p, pi[t, s, a]), p.given("rival_sums_to_one")
    policy_difference = competitor[s, a] - pi[t, s, a]
    over, under = within_norm(p, Q[t, s, a] - Q_pi[t, s, a], s, a)
    error_term = p.show(
        "In each state, the critic misjudges the rival policy's advantage by at most 2e_t.",
        total(policy_difference * (Q_pi[t, s, a] - Q[t, s, a]), a) <= 2 * error,
        over,
        under,
        sums_to_one,
        normalization,
    )
    in_state = {
        learning.signal[t, a]: Q[t, s, a],
        learning.y[t, a]: y[t, s, a],
        learning.x[t, a]: pi[t, s, a],
        comparator[a]: competitor[s, a],
    }
    bound = named("state_bound", "R", start + total(step / 2 * norm**2 + 2 * error, t))
    norm_bound = squared(p.below_maximum(sup_norm(Q[t, s, a], a), s))
    local = p.show(
        "So the pathwise bound limits each state's total advantage. Call the limit R.",
        total(policy_difference * Q_pi[t, s, a], t, a) <= bound.body,
        p.use("pathwise", in_state),
        error_term,
        norm_bound,
    )
    kernel = total(competitor[s, a] * P[s, a, n], a)
    p.derive(total(kernel, n) <= 1, p.given("transitions_at_most_one"), normalization)
    gap = total(V_best[s] - V[t, s], t)
    recursion = p.show(
        "A state's gap is its advantage plus the discounted gap of the state that the rival moves to.",
        gap <= bound + discount * total(kernel * replace_indices(gap, {s: n}), n),
        local,
        T * p.given("best_values"),
        p.given("state_values").summed(t),
        (competitor[s, a] * p.given("action_values")).summed(t, a),
    )
    return p.conclude(
        "These add up to at most a geometric series.",
        p.contraction(recursion, gap=gap, bound=bound, discount=discount, kernel=kernel, over=(s, n)),
    )
