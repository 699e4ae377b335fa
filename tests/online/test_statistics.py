"""The two statistical tests, calibrated at a loose level on subjects that sit exactly on their claim."""

import numpy as np
import pytest
from scipy.special import stdtrit

import lemmacheck
from examples.gallery import bandit_correct
from lemmacheck.properties.claims.regret import CLAIM
from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import ResultRecorder
from lemmacheck.properties.engine.statistics import SequentialMeanTest, compute_student_quantile
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.learners.phases import Constant, Noise
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online import expectation
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.draws import DrawMonitor
from lemmacheck.properties.online.rounding import Precision
from lemmacheck.properties.online.trajectory import Trajectory


class Commits:
    """Picks one of two actions for good, so its pseudo-regret on a straight is exactly T/2."""

    def __init__(self, actions, seed):
        self.choice = int(np.random.default_rng(seed).integers(actions))

    def act(self):
        return self.choice

    def update(self, action, payoff):
        pass


def measure_alarm_rate(bound, test_count):
    options = Options.read(bound=bound, feedback="bandit", actions=2)
    runner = CLAIM.prepare(Subject.of(Commits), options, ResultRecorder())
    case = LearnerCase(program=Program(actions=2, phases=(Constant(length=2),)), horizon=2, comparator=0)
    results = [
        expectation.run_mean_test(runner, case.copy_with(seed=seed), 25, 0) for seed in range(test_count)
    ]
    return np.mean([result.get_failure("pseudo-regret") is not None for result in results])


@pytest.mark.parametrize("degrees", [1, 2, 3, 5, 30, 1000])
def test_the_student_quantile_agrees_with_scipy(degrees):
    assert compute_student_quantile(degrees) == pytest.approx(stdtrit(degrees, 0.975), rel=0.002)


def test_the_sequential_test_keeps_its_level_on_a_subject(monkeypatch):
    monkeypatch.setattr(expectation, "LEVEL", 0.25)
    assert 0.1 < measure_alarm_rate("T/2", 200) <= 0.25
    assert measure_alarm_rate("T/8", 30) > 0.9


@pytest.mark.parametrize("probability", [0.5, 0.05, 0.9])
def test_a_mean_test_keeps_its_level_on_skewed_samples(probability):
    def is_rejected(samples):
        test = SequentialMeanTest(bound=probability, lowest=0, level=0.1)
        return any(test.add_sample(sample) or test.is_rejected for sample in samples)

    draws = np.random.default_rng(0).random((400, 100)) < probability
    assert 0.01 < np.mean([is_rejected(samples.tolist()) for samples in draws]) <= 0.1


def test_a_subject_on_its_bound_is_never_refuted():
    for seed in range(3):
        result = lemmacheck.check(
            Commits,
            "regret",
            bound="T/2",
            feedback="bandit",
            actions=2,
            horizon=20,
            seed=seed,
            effort="quick",
        )
        assert result.verdict in ("holds", "inconclusive")
        assert result.step("pseudo-regret").checks > 0


def test_correct_draws_keep_their_level():
    program = Program(actions=3, phases=(Noise(length=60, gap=0.2),))
    checks = [CheckState() for _ in range(200)]
    for seed, check in enumerate(checks):
        run = lemmacheck.play(bandit_correct.Exp3Draws(3, 0.2, seed), program, bandit=True)
        DrawMonitor(check, 3, Precision(), level=0.1).process_chunk(run)
    assert np.mean([check.failure is not None for check in checks]) <= 0.1


@pytest.mark.parametrize(("decimals", "alarms"), [(3, 5), (17, 0)])
def test_unlikely_actions_are_counted_together(decimals, alarms):
    strategy = np.array([0.485, 0.485, *[3e-4] * 100])
    weights, stated = strategy.round(decimals), np.tile(strategy, (1500, 1))
    checks = [CheckState() for _ in range(5)]
    for seed, check in enumerate(checks):
        drawn = np.random.default_rng(seed).choice(102, len(stated), p=weights / weights.sum())
        DrawMonitor(check, 102, Precision(), level=1e-6).process_chunk(Trajectory(stated, stated, drawn))
    assert sum(check.failure is not None for check in checks) == alarms
