"""One step of projected gradient ascent."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, named, terms, total
from lemmacheck.theory.settings.common import ACTIONS, a
from lemmacheck.theory.settings.learning import step
from lemmacheck.theory.statement import Statement

v, u = Quantity("payoffs", "v", ACTIONS), Quantity("comparator_point", "u", ACTIONS)
x, next_x = Quantity("point", "x", ACTIONS), Quantity("next_point", "x'", ACTIONS)
distance = named("squared_distance", r"\|x - u\|^2", total((x[a] - u[a]) ** 2, a))
next_distance = named("next_squared_distance", r"\|x' - u\|^2", total((next_x[a] - u[a]) ** 2, a))


def assume_projection(point: sp.Expr, projection: sp.Expr) -> sp.Le:
    """What `projection`, the nearest point of a convex set to `point`, satisfies for each u in the set."""
    return total((point - projection) * (u[a] - projection), a) <= 0


STATEMENT = Statement(
    "one-step-ogd",
    title="A gradient step turns regret into progress",
    setting="""The learner moves from x to x + γv, and x' is the projection of that onto a convex set. So the
    angle at x' between x + γv and any point u of the set is obtuse.""",
    hypotheses={"step_positive": step > 0, "projection": assume_projection(x[a] + step * v[a], next_x[a])},
    conclusion=total(v[a] * (u[a] - x[a]), a)
    <= terms(progress=(distance - next_distance) / (2 * step), variance=step / 2 * total(v[a] ** 2, a)),
    source="Zinkevich, Online Convex Programming and Generalized Infinitesimal Gradient Ascent (2003).",
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    moved = x[a] + step * v[a]
    closer = p.show(
        "Projection moves a point no further from u.",
        next_distance <= total((moved - u[a]) ** 2, a),
        p.given("projection"),
        p.nonnegative(total((moved - next_x[a]) ** 2, a)),
    )
    return p.conclude("Expand the square, and divide by 2γ.", closer)
