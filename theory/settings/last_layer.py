"""A critic's last layer Q = ⟨θ, f⟩, trained online on a batch of tasks m over features k."""

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.language import Domain, Quantity, equal, named, scalar, terms, total
from lemmacheck.theory.settings.common import ROUNDS, t

TASKS, WIDTH = Domain("tasks", "M"), Domain("width", "K")
(m,) = TASKS.indices("m")
(k,) = WIDTH.indices("k")

rate, radius, discount = scalar("rate", r"\eta"), scalar("radius", r"\Psi"), scalar("discount", r"\beta")
f = Quantity("features", "f", ROUNDS, TASKS, WIDTH)
next_f = Quantity("next_features", "f'", ROUNDS, TASKS, WIDTH)
terminated = Quantity("terminated", r"\mathrm{term}", ROUNDS, TASKS)
r = Quantity("rewards", "r", ROUNDS, TASKS)
theta = Quantity("parameters", r"\theta", ROUNDS, WIDTH)
u = Quantity("reference", "u", WIDTH)

psi = named(
    "differences",
    r"\psi_{#1,#2,#3}",
    f[t, m, k] - discount * (1 - terminated[t, m]) * next_f[t, m, k],
    t,
    m,
    k,
)
delta = named("errors", r"\delta_{#1,#2}", total(theta[t, k] * psi, k) - r[t, m], t, m)
delta_u = named("reference_errors", r"\delta_{#1,#2}(u)", total(u[k] * psi, k) - r[t, m], t, m)
loss = named("losses", "L_{#1}", total(delta**2, m) / TASKS.last, t)
loss_u = named("reference_losses", "L_{#1}(u)", total(delta_u**2, m) / TASKS.last, t)
first = named("initial", r"\theta_{1,#1}", theta[1, k], k)
distance = named("squared_distance", r"\|\theta_1 - u\|^2", total((first - u[k]) ** 2, k))
margin = named("margin", "c", 1 - rate * radius**2)

LOSS_BOUND = total(loss, t) <= terms(start=distance / rate, reference=total(loss_u, t) / margin)


def assume_descent(direction: sp.Expr) -> dict[str, Relational]:
    """θ moves against the batch's mean of δ times `direction`."""
    return {
        "rate_positive": rate > 0,
        "radius_bounds": total(psi**2, k) <= radius**2,
        "margin_positive": margin > 0,
        "update": equal(theta[t + 1, k], theta[t, k] - rate * total(delta * direction, m) / TASKS.last),
    }
