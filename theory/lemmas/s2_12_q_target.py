"""The double and soft targets guard against overestimation."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Domain, Minimum, Power, Quantity, Same, largest, named, scalar, total
from lemmacheck.theory.settings.common import ACTIONS, a
from lemmacheck.theory.settings.real_steps import bound_extremum
from lemmacheck.theory.settings.rollout import discount
from lemmacheck.theory.statement import Part, Statement

reward, terminated = scalar("rewards", "r"), scalar("terminated", r"\mathrm{term}")
n = Domain("n", "n").last
next_q = Quantity("next_q", "Q'", ACTIONS)
selected = Quantity("selected", r"a^\ast", values=ACTIONS)[()]
first_q, second_q = scalar("next_q1", "Q'_1"), scalar("next_q2", "Q'_2")
temperature, log_probability = scalar("temperature", r"\alpha"), scalar("next_log_prob", r"\log \pi'")
weight = Power(discount, n) * (1 - terminated)

max_target = named("max_target", r"G_{\max}", reward + weight * largest(next_q[a], a))
double_target = named(
    "double_target", r"G_{\mathrm{double}}", reward + weight * total(Same(a, selected) * next_q[a], a)
)
smaller_q = Minimum(first_q, second_q)
soft_target = named(
    "soft_target", r"G_{\mathrm{soft}}", reward + weight * (smaller_q - temperature * log_probability)
)

STATEMENT = Statement(
    "q-target",
    title="The double and soft targets guard against overestimation",
    setting="""r is the discounted reward of n steps, and Q' is the target network's value after them. Double
    Q-learning takes a* from the online network's argmax; the bound holds for any action. The soft target
    takes the smaller of two critics at an action drawn from π, and adds an entropy bonus of weight α.""",
    hypotheses={"discount_nonnegative": discount >= 0, "terminated_at_most_one": terminated <= 1},
    conclusion={
        "double": Part(double_target <= max_target),
        "soft": Part(soft_target <= reward + weight * (first_q - temperature * log_probability)),
    },
    source="van Hasselt et al., Double DQN (2016); Haarnoja et al., Soft Actor-Critic (2018).",
)


@STATEMENT.proof("double")
def prove_double(p: Proof) -> Fact:
    value = p.show(
        "The selected action's value is at most the largest.",
        total(Same(a, selected) * next_q[a], a) <= largest(next_q[a], a),
        p.below_maximum(next_q[a], a),
    )
    return p.conclude("Both targets give it the same nonnegative weight.", weight * value)


@STATEMENT.proof("soft")
def prove_soft(p: Proof) -> Fact:
    below_first, _ = bound_extremum(p, smaller_q)
    return p.conclude("The smaller of two values is at most the first.", weight * below_first)
