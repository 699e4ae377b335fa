"""A tempting mistake in a statement about a learner or an RL target is false, and its proof is rejected."""

import numpy as np
import pytest
import sympy as sp

from lemmacheck.theory.catalogue import statement
from lemmacheck.theory.language import Entry, Named, unfold_abbreviations
from lemmacheck.theory.lemmas.s1_32_one_step_share import share
from lemmacheck.theory.lemmas.s2_14_categorical_target import clipped
from lemmacheck.theory.prover import Prover
from lemmacheck.theory.settings.common import A, T
from lemmacheck.theory.settings.varying_step import steps
from lemmacheck.theory.statement import Part, Statement
from tests.theory import online_instances as runs
from tests.theory.instances import make_instance
from tests.theory.interpreter import Instance

PROVER = Prover()
FIRST_WINS, SECOND_WINS = [[1.0, 0.0]], [[0.0, 1.0]]


def drop_term(name):
    return lambda left, right: (left, right - right.summands[name])


def rewrite_right(query, replacement):
    return lambda left, right: (left, unfold_abbreviations(right).replace(query, replacement))


def replace_abbreviation(name, change):
    def rewrite_side(expr):
        return expr.replace(lambda node: isinstance(node, Named) and node.name == name, change)

    return lambda left, right: (rewrite_side(left), rewrite_side(right))


def is_entry_of(name):
    return lambda node: isinstance(node, Entry) and node.quantity.name == name


def replace_clipped_mean(left, right):
    return left, right.xreplace({clipped: clipped.body.args[0]})


def halve_right(left, right):
    return left, right / 2


def reverse_sides(left, right):
    return right, left


# Each has the statement and part, the change to its two sides, and a witness or None for a random instance.
VARIANTS = {
    "the guard is as good as each predictor": ("critic-guard", "", drop_term("start"), None),
    "the critic's excess loss costs no regret": ("critic-regret", "joined", drop_term("bias"), None),
    "the potential is concave": ("potential-convex", "", reverse_sides, None),
    "entropy counts twice": (
        "potential-entropy",
        "",
        replace_abbreviation("entropy", lambda entropy: 2 * entropy.body),
        None,
    ),
    "any prior costs log A": (
        "regret-prior",
        "pure",
        rewrite_right(is_entry_of("prior"), lambda _: 1 / A),
        runs.run_prior(FIRST_WINS * 4, step=1, prior=[0.001, 0.999]),
    ),
    "a wrong hint is free in one step": ("one-step-optimistic", "", drop_term("curvature"), None),
    "wrong hints are free": (
        "regret-optimistic",
        "range",
        drop_term("variance"),
        runs.run_optimistic((FIRST_WINS + SECOND_WINS) * 2, step=4),
    ),
    "a smaller step raises the soft maximum": ("potential-monotone", "", reverse_sides, None),
    "the first step sets the cost of the start": (
        "regret-anytime",
        "",
        lambda left, right: (left, right.xreplace({steps[T]: steps[1]})),
        runs.run_anytime(FIRST_WINS * 4, np.array([1, 0.01, 0.01, 0.01, 0.01])),
    ),
    "Bernstein's bound is a quarter of the variance": (
        "one-step-bernstein",
        "",
        halve_right,
        {"actions": 2, "scores": [0, 0], "increment": [0.1, -0.1], "high": 0.1},
    ),
    "the soft maximum is at least each total": (
        "one-step-adahedge",
        "end",
        replace_abbreviation("temperature", lambda _: sp.S.Zero),
        None,
    ),
    "the regret is at most the total gap": (
        "regret-adahedge",
        "gap",
        halve_right,
        runs.run_adahedge(FIRST_WINS * 4),
    ),
    "sharing is free for a fixed action": (
        "one-step-share",
        "stay",
        lambda left, right: (left - sp.log(1 - share), right),
        None,
    ),
    "switches are free": (
        "regret-fixed-share",
        "",
        drop_term("switches"),
        runs.run_fixed_share(FIRST_WINS * 2 + SECOND_WINS * 2, step=2, share=0.01),
    ),
    "the potential of regret matching never grows": (
        "one-step-matching",
        "growth",
        drop_term("squared_norm"),
        None,
    ),
    "regret matching has half its bound": (
        "regret-matching",
        "plain",
        halve_right,
        runs.run_matching(FIRST_WINS),
    ),
    "a gradient step is all progress": ("one-step-ogd", "", drop_term("variance"), None),
    "a large step is free": (
        "regret-ogd",
        "",
        drop_term("variance"),
        runs.run_gradient(FIRST_WINS, [1, 0], step=4),
    ),
    "masked steps count": (
        "td-return-masked",
        "",
        rewrite_right(is_entry_of("mask"), lambda _: sp.S.One),
        None,
    ),
    "a terminal step bootstraps": (
        "n-step-return",
        "rewards",
        rewrite_right(is_entry_of("terminated"), lambda _: sp.S.Zero),
        None,
    ),
    "the correction is the target": (
        "v-trace",
        "",
        lambda left, right: (left.replace(is_entry_of("values"), lambda _: sp.S.Zero), right),
        None,
    ),
    "the double target is the larger": ("q-target", "double", reverse_sides, None),
    "a split keeps only half the mass": ("linear-split", "mass", halve_right, None),
    "clipping from above keeps the mean": (
        "categorical-target",
        "mean",
        replace_clipped_mean,
        None,
    ),
}


@pytest.mark.parametrize("mistake", VARIANTS)
def test_variant_is_false_and_rejected(mistake):
    id, name, change, witness = VARIANTS[mistake]
    part = statement(id)[name]
    conclusion = part.conclusion.func(*change(*part.conclusion.args), evaluate=False)
    instances = [Instance(witness)] if witness else (make_instance(id, name, seed) for seed in range(30))
    counterexample = next(instance for instance in instances if not instance.satisfies(conclusion))
    assert all(map(counterexample.satisfies, [*part.hypotheses.values(), part.conclusion]))

    variant = Statement(
        id, title="", setting="", source="", conclusion={name: Part(conclusion, **part.hypotheses)}
    )
    variant.arguments = statement(id).arguments
    outcome = PROVER.prove_statement(variant)
    assert outcome.status != "proved"
    assert "does not follow" in outcome.reason or "is not the statement" in outcome.reason
