"""A guard over several predictors is nearly as good as each."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, equal, named, replace_indices, scalar, terms, total
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, T, a, b, c, t
from lemmacheck.theory.settings.learning import step
from lemmacheck.theory.settings.real_steps import take_logarithms
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import s, term_below_total

radius = scalar("radius", "B")
prior = Quantity("prior", r"\pi", ACTIONS)
f = Quantity("predictions", "f", ROUNDS, ACTIONS)
y = Quantity("labels", "y", ROUNDS)
x = Quantity("weights", "x", ROUNDS, ACTIONS)
m = Quantity("means", "m", ROUNDS)

loss = named("losses", r"\ell_{#1,#2}", (f[t, a] - y[t]) ** 2, t, a)
updated = x[t, a] * sp.exp(-step * loss)
normaliser = total(replace_indices(updated, {a: c}), c)
guard_loss = named("guard_loss", "L", total((m[t] - y[t]) ** 2, t))

STATEMENT = Statement(
    "critic-guard",
    title="On the labelled points, a guard is nearly as good as each of its predictors",
    setting="""Each of A predictors, such as a critic and its fallbacks, predicts the label of point t as f.
    Predictions and labels lie in [−B, B]. The guard predicts their mean m under Hedge's weights on squared
    losses, which start at the prior π. The bound holds against every predictor b. It is about the labelled
    points, and says nothing of the error on others.""",
    hypotheses={
        "step_positive": step > 0,
        "step_small": 8 * step * radius**2 <= 1,
        "predictions_above": -radius <= f[t, a],
        "predictions_below": f[t, a] <= radius,
        "labels_above": -radius <= y[t],
        "labels_below": y[t] <= radius,
        "prior_positive": prior[a] > 0,
        "weights_positive": x[t, a] > 0,
        "weights_sums_to_one": equal(total(x[t, a], a), 1),
        "weights_start": equal(x[1, a], prior[a]),
        "weights_update": equal(x[t + 1, a], updated / normaliser),
        "mean": equal(m[t], total(x[t, a] * f[t, a], a)),
    },
    conclusion=guard_loss <= terms(predictor=total(loss[t, b], t), start=-sp.log(prior[b]) / step),
    source="The weighted average forecaster on an exp-concave loss: Cesa-Bianchi and Lugosi (2006).",
)


def show_concavity(p: Proof) -> Fact:
    """Return exp(−γℓ) <= its tangent at the guard's prediction."""
    mean, mass = p.given("mean"), p.given("weights_sums_to_one")
    error, change = m[t] - y[t], f[t, a] - m[t]
    between = error + s * change
    limits = []
    for sign, side, label_side in ((1, "below", "above"), (-1, "above", "below")):
        each = p.given(f"predictions_{side}")
        mixed = p.derive(sign * m[t] <= radius, (x[t, a] * each).summed(a), mean, radius * mass)
        label = p.given(f"labels_{label_side}")
        limits.append(p.derive(sign * between <= 2 * radius, (1 - s) * mixed, s * each, label))
    small = p.show(
        "Between m and f the error is at most 2B, so 2γ times its square is at most 1.",
        2 * step * between**2 <= 1,
        2 * step * (limits[0] * limits[1]),
        p.given("step_small"),
    )
    curve = sp.exp(-step * between**2)
    weight = 2 * step * change**2 * curve
    curvature = p.derive(weight * (2 * step * between**2 - 1) <= 0, weight * small)
    return p.show(
        "There exp(−γ(· − y)²) is concave, so it lies below its tangent at m.",
        sp.exp(-step * loss) <= sp.exp(-step * error**2) * (1 - 2 * step * error * change),
        p.taylor(curve, s, curvature),
    )


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    error, mass, update = m[t] - y[t], p.given("weights_sums_to_one"), p.given("weights_update")
    height = sp.exp(-step * error**2)
    averaged = p.show(
        "Average under the weights. The linear term vanishes.",
        normaliser <= height,
        (x[t, a] * show_concavity(p)).summed(a),
        height * (1 + 2 * step * error * m[t]) * mass,
        2 * step * error * height * p.given("mean"),
    )
    positive = p.derive(x[t + 1, a] > 0, update, p.evident(updated / normaliser > 0))
    for fact in (positive.at(t, T), p.given("weights_positive").at(t, 1)):
        p.derive(fact.relation, fact)
    rise = p.show(
        "So a predictor's log weight rises by at least γ times its lead over the guard.",
        step * (error**2 - loss) <= sp.log(x[t + 1, a]) - sp.log(x[t, a]),
        take_logarithms(p, sp.log(x[t, a]) - step * loss - sp.log(normaliser), sp.log(x[t + 1, a]), update),
        p.monotone(sp.log, averaged),
    )
    at_most_one = p.derive(x[t + 1, a] <= 1, update, term_below_total(p, updated / normaliser, a))
    return p.conclude(
        "The logarithms telescope, from log π to at most 0.",
        (rise.summed(t) * (1 / step)).at(a, b),
        (p.telescope(sp.log(x[t, a]), t) * (1 / step)).at(a, b),
        (p.monotone(sp.log, p.given("weights_start")) * (1 / step)).at(a, b),
        (p.monotone(sp.log, at_most_one) * (1 / step)).at(t, T).at(a, b),
    )
