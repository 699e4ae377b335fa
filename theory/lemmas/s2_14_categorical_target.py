"""The categorical projection keeps the mass and the clipped mean."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Maximum, Minimum, Quantity, Same, equal, named, scalar, total
from lemmacheck.theory.settings.real_steps import bound_extremum, bound_magnitude
from lemmacheck.theory.settings.rollout import discount
from lemmacheck.theory.settings.support import (
    ATOMS,
    EVENLY_SPACED,
    Z,
    i,
    j,
    point,
    spacing,
    split_linearly,
    z,
)
from lemmacheck.theory.statement import Part, Statement

reward, terminated = scalar("rewards", "r"), scalar("terminated", r"\mathrm{term}")
probability = Quantity("next_probabilities", "p'", ATOMS)
raised = Maximum(reward + discount * (1 - terminated) * z[j], z[1])
clipped = named("clipped_atoms", "u_{#1}", Minimum(raised, z[Z]), j)
target = named("target", "m_{#1}", total(probability[j] * split_linearly(clipped), j), i)

STATEMENT = Statement(
    "categorical-target",
    title="The categorical projection keeps the mass and the clipped mean",
    setting="""The next state's return has probability p'_j at the atom z_j. Each atom is discounted, moved by
    the reward and clipped to the support. Its probability is then split linearly between its two neighbours,
    which gives the target m.""",
    hypotheses=EVENLY_SPACED,
    conclusion={
        "mass": Part(equal(total(target, i), 1), probabilities_sum_to_one=equal(total(probability[j], j), 1)),
        "mean": Part(equal(total(target * z[i], i), total(probability[j] * clipped, j))),
    },
    source="Bellemare, Dabney and Munos, A Distributional Perspective on Reinforcement Learning (2017).",
)


def split_atoms(p: Proof, part: str) -> Fact:
    """Return this part of `linear-split` at each clipped atom, averaged under p'."""
    ordered = p.show(
        "The last atom is Z − 1 spacings above the first.",
        z[1] <= z[Z],
        p.telescope(z[i], i),
        p.given("evenly_spaced").summed(i),
        p.given("evenly_spaced").at(i, Z),
        p.nonnegative(total((1 - Same(i, j)) ** 2 * spacing, i)),
    )
    bound_extremum(p, clipped.body)
    _, above_first = bound_extremum(p, raised)
    width = raised + z[Z] - 2 * z[1]
    p.show(
        "So each clipped atom lies on the support.",
        z[1] <= clipped,
        bound_magnitude(p, raised - z[Z], width, 2 * ordered, 2 * above_first),
    )
    return (probability[j] * p.use("linear-split", {point: clipped}, part=part)).summed(j)


@STATEMENT.proof("mass")
def prove_mass(p: Proof) -> Fact:
    return p.conclude(
        "Each split keeps its atom's mass.", split_atoms(p, "mass"), p.given("probabilities_sum_to_one")
    )


@STATEMENT.proof("mean")
def prove_mean(p: Proof) -> Fact:
    return p.conclude("Each split keeps its atom's position as its mean.", split_atoms(p, "mean"))
