"""Online gradient ascent on a convex set."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, named, terms, total
from lemmacheck.theory.lemmas import s1_36_one_step_ogd as one_round
from lemmacheck.theory.lemmas.s1_36_one_step_ogd import assume_projection, u
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, T, a, t
from lemmacheck.theory.settings.learning import step, v
from lemmacheck.theory.statement import Statement

x = Quantity("points", "x", ROUNDS, ACTIONS, random=True)
first = named("initial", "x_{1,#1}", x[1, a], a)
regret = named("regret", r"\mathrm{Reg}_u", total(v[t, a] * (u[a] - x[t, a]), t, a))
first_distance = named("squared_distance", r"\|x_1 - u\|^2", total((first - u[a]) ** 2, a))
squared_norms = named("squared_norm_sum", r"\sum_t \|v_t\|_2^2", total(v[t, a] ** 2, t, a))

STATEMENT = Statement(
    "regret-ogd",
    title="Online gradient ascent on a convex set",
    setting="""In round t the learner plays the point x_t, earns ⟨v_t, x_t⟩, and moves to the projection of
    x_t + γv_t onto a convex set. The payoffs are arbitrary, and u is any point of the set.""",
    hypotheses={
        "step_positive": step > 0,
        "projection": assume_projection(x[t, a] + step * v[t, a], x[t + 1, a]),
    },
    conclusion=regret <= terms(start=first_distance / (2 * step), variance=step / 2 * squared_norms),
    source=one_round.STATEMENT.source,
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    distance = named("squared_distances", r"\|x_{#1} - u\|^2", total((x[t, a] - u[a]) ** 2, a), t)
    values = {one_round.x[a]: x[t, a], one_round.next_x[a]: x[t + 1, a], one_round.v[a]: v[t, a]}
    progress = p.show(
        "Each round's regret is paid for by progress towards u.",
        total(v[t, a] * (u[a] - x[t, a]), a)
        <= (distance - distance[t + 1]) / (2 * step) + step / 2 * total(v[t, a] ** 2, a),
        p.use("one-step-ogd", values),
    )
    return p.conclude(
        "Telescope, and drop the last distance.",
        progress.summed(t),
        p.telescope(distance / (2 * step), t),
        p.nonnegative(distance[T + 1] / (2 * step)),
    )
