"""One bandit round: the importance-weighted estimate that each possible draw b would give."""

from lemmacheck.theory.language import Quantity, Same, named, sup_norm, total
from lemmacheck.theory.settings.common import ACTIONS, a, b

v = Quantity("payoffs", "v", ACTIONS)
x = Quantity("strategy", "x", ACTIONS)
estimate = named("estimates", r"\hat v^{(#1)}_{#2}", v[a] * Same(a, b) / x[a], b, a)
mean = named("mean_estimate", r"\mathbb{E}\,\hat v_{#1}", total(x[b] * estimate[b, a], b), a)
second_moment = named(
    "second_moment", r"\mathbb{E}\,\|\hat v\|_\infty^2", total(x[b] * sup_norm(estimate[b, a], a) ** 2, b)
)
