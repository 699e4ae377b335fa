"""A linear split keeps the mass and the mean."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Maximum, equal, named, replace_indices, total
from lemmacheck.theory.settings.real_steps import drop_magnitude, equate_roots
from lemmacheck.theory.settings.support import EVENLY_SPACED, Z, i, point, spacing, split_linearly, z
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import magnitude

share = named("shares", "h_{#1}", split_linearly(point), i)
ramp = named("ramps", "R_{#1}", Maximum(point - z[i], 0), i)
upper_share = named("upper_shares", "F_{#1}", (Maximum(point - z[i] + spacing, 0) - ramp) / spacing, i)

STATEMENT = Statement(
    "linear-split",
    title="A linear split keeps the mass and the mean",
    setting="""The atoms z_i are Δ apart, and u lies between the first and the last. Each of its neighbours
    takes a share h_i that falls linearly with its distance from u.""",
    hypotheses={**EVENLY_SPACED, "above_first": z[1] <= point, "below_last": point <= z[Z]},
    conclusion={"mass": Part(equal(total(share, i), 1)), "mean": Part(equal(total(share * z[i], i), point))},
    source="Linear interpolation on an even grid.",
)


def show_difference(p: Proof) -> Fact:
    """Return h_i = F_i − F_{i+1}, where F_i is the share of atom i and those above it."""
    distance = point - z[i]
    left, right = magnitude(distance + spacing), magnitude(distance - spacing)
    far, near = spacing + magnitude(distance), magnitude(spacing - magnitude(distance))
    sums = equate_roots(p, left + right, far + near, 2 * equate_roots(p, left * right, far * near))
    return p.show(
        "With the ramp R_i = [u − z_i]₊, let F_i = (R_{i−1} − R_i)/Δ. Each share is a difference of these.",
        equal(share, upper_share - upper_share[i + 1]),
        p.substitute(upper_share[i + 1], p.given("evenly_spaced")),
        sums,
    )


def show_ends(p: Proof) -> tuple[Fact, Fact, Fact, Fact]:
    """Return the values of R_1, F_1, R_{Z+1} and F_{Z+1}."""
    above, below, beyond = p.given("above_first"), p.given("below_last"), p.given("evenly_spaced").at(i, Z)
    first_ramp = p.derive(equal(ramp[1], point - z[1]), drop_magnitude(p, point - z[1], above))
    first_share = p.show(
        "No mass lies below the first atom.",
        equal(upper_share[1], 1),
        first_ramp,
        drop_magnitude(p, point - z[1] + spacing, above),
    )
    last_ramp = p.derive(equal(ramp[Z + 1], 0), drop_magnitude(p, z[Z + 1] - point, below, beyond))
    last_share = p.show(
        "None lies above the last.",
        equal(upper_share[Z + 1], 0),
        last_ramp,
        drop_magnitude(p, z[Z + 1] - spacing - point, below, beyond),
    )
    return first_ramp, first_share, last_ramp, last_share


@STATEMENT.proof("mass")
def prove_mass(p: Proof) -> Fact:
    difference = show_difference(p)
    _, first_share, _, last_share = show_ends(p)
    return p.conclude(
        "The sum telescopes.", difference.summed(i), p.telescope(upper_share, i), first_share, last_share
    )


@STATEMENT.proof("mean")
def prove_mean(p: Proof) -> Fact:
    moment = z[i] * upper_share + ramp
    difference = p.show(
        "Sum by parts: z_i h_i is a difference too.",
        equal(z[i] * share, moment - replace_indices(moment, {i: i + 1})),
        show_difference(p),
        p.given("evenly_spaced"),
        p.substitute(Maximum(point - z[i + 1] + spacing, 0), p.given("evenly_spaced")),
    )
    first_ramp, first_share, last_ramp, last_share = show_ends(p)
    return p.conclude(
        "The sum telescopes.",
        difference.summed(i),
        p.telescope(moment, i),
        z[1] * first_share + first_ramp,
        z[Z + 1] * last_share + last_ramp,
    )
