"""A likely cause points at the fault, and not at another with the same symptom."""

import numpy as np
import pytest

import lemmacheck
from examples.gallery.bandit_correct import Exp3
from examples.gallery.full_correct import TUNED_BOUND, Plain
from lemmacheck.properties.engine.results import Counterexample
from lemmacheck.properties.learners.phases import Constant, Punish, Tease
from lemmacheck.properties.learners.program import Program


class RoundsPayoffs(Plain):
    def update(self, payoffs):
        super().update(payoffs.round(1))


class Decays(Plain):
    def update(self, payoffs):
        self.scores = 0.99 * self.scores + self.step * payoffs


class Prunes(Plain):
    def strategy(self):
        kept = np.where((x := super().strategy()) < 1e-4, 0, x)
        return kept / kept.sum()


class CapsScores(Plain):
    def update(self, payoffs):
        super().update(payoffs)
        self.scores = np.maximum(self.scores, self.scores.max() - 30)


class FloorsDivisor(Exp3):
    def update(self, action, payoff):
        self.scores[action] -= self.step * (1 - payoff) / max(self.played[action], 0.05)


class StatesItsDraw(Plain):
    def strategy(self):
        return np.random.multinomial(1, super().strategy())  # noqa: NPY002


def replay_for_cause(subject, claim, check, *phases, **options):
    program = Program(actions=2, phases=phases)
    case = {"program": program.model_dump(mode="json"), "horizon": program.length, "step": 1}
    witness = {"steps": [check], "story": "", "case": case}
    stored = {"subject": "", "claim": claim, "options": options, "witnesses": [witness]}
    return lemmacheck.replay(Counterexample.model_validate(stored), subject).step(check).cause


@pytest.mark.parametrize(
    ("subject", "claim", "phases", "words"),
    [
        (RoundsPayoffs, "hedge", [Constant(length=2, high=0.44)], "payoffs are fractional"),
        (Decays, "hedge", [Constant(length=3)], "scores that decay"),
        (Prunes, "hedge", [Constant(length=12)], "set to 0"),
        (CapsScores, "hedge", [Constant(length=40), Constant(length=40, action=1)], "comes back too soon"),
        (FloorsDivisor, "exp3", [Tease(length=6, force=1)], "estimate's divisor"),
    ],
)
def test_a_wrong_update_is_explained(subject, claim, phases, words):
    assert words in replay_for_cause(subject, claim, "update-rule", *phases)


@pytest.mark.parametrize(("subject", "pure"), [(StatesItsDraw, True), (Plain, False)])
def test_a_draw_stated_as_the_strategy_is_explained(subject, pure):
    found = replay_for_cause(subject, "regret", "regret", Punish(length=100), bound=TUNED_BOUND, step="1")
    assert ("return the probabilities" in found) == pure


class StatesDict(Plain):
    def strategy(self):
        return dict(enumerate(super().strategy()))


def test_a_strategy_of_the_wrong_type_is_explained():
    assert "flat array" in replay_for_cause(StatesDict, "hedge", "distribution", Constant(length=1))


class RaisingProperty(Exp3):
    strategy = property(lambda _: 1 / 0)


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        (RaisingProperty, "an attribute in place of the method"),
        (lambda actions, step: Exp3, "returned a class"),
    ],
)
def test_a_wrong_interface_is_a_mistake_in_the_set_up(subject, words):
    with pytest.raises(lemmacheck.SetupError, match=words):
        lemmacheck.check(subject, "exp3")


class ReadsSettings(Exp3):
    def __getattr__(self, name):
        return {"verbose": False}[name]


def test_looking_for_an_optional_method_does_not_crash():
    run = lemmacheck.play(
        ReadsSettings(2, 0.1), Program(actions=2, phases=(Constant(length=3),)), bandit=True
    )
    assert len(run) == 3
