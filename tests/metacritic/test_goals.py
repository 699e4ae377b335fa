"""A goal is decided only by its whole interval, and each can be missed."""

import pytest

pytest.importorskip("torch")
import torch
from scipy import stats

from lemmacheck.impl.metacritic.family import use_random_stream
from lemmacheck.impl.metacritic.goals import check_mean_goal, check_sample_efficiency, compute_interval
from lemmacheck.impl.metacritic.probe import check_probe_goal, fit_probe

SCORES = torch.linspace(0, 2, 100)
GAMES = (0, 5, 10, 20, 40)


def test_the_interval_is_students():
    assert compute_interval(SCORES) == pytest.approx(
        stats.ttest_1samp(SCORES.double(), 0).confidence_interval()
    )


@pytest.mark.parametrize(
    ("level", "as_floor", "as_ceiling"),
    [(0.8, "holds", "refuted"), (0.95, "inconclusive", "inconclusive"), (1.2, "refuted", "holds")],
)
def test_a_mean_against_a_level(level, as_floor, as_ceiling):
    assert check_mean_goal("goal", "score", SCORES, level, at_least=True).verdict == as_floor
    assert check_mean_goal("goal", "score", SCORES, level, at_least=False).verdict == as_ceiling


def test_few_tasks_decide_nothing():
    assert check_mean_goal("goal", "score", SCORES[:10], -100, at_least=True).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("critic_game_count", "scratch", "verdict"),
    [(5, 20, "holds"), (10, 20, "inconclusive"), (20, 20, "refuted"), (20, 99, "holds"), (99, 40, "refuted")],
)
def test_half_the_games(critic_game_count, scratch, verdict):
    def solved_from(games):
        return SCORES[:, None] + torch.tensor([195.0 if budget >= games else 50.0 for budget in GAMES])

    assert (
        check_sample_efficiency(solved_from(critic_game_count), solved_from(scratch), GAMES, 190).verdict
        == verdict
    )


def test_the_probe_is_scored_on_tasks_that_it_was_not_fitted_on():
    with use_random_stream(0):
        # This much noise fits 40 tasks exactly, and predicts no other.
        truth, noise = torch.rand(100), torch.randn(100, 2, 50)
        useless = fit_probe("length", truth, noise, noise, fitted=40)
        informative = fit_probe(
            "length", truth, truth[:, None, None] + 0.01 * noise[..., :2], noise, fitted=40
        )
    assert (check_probe_goal(useless).verdict, check_probe_goal(informative).verdict) == ("refuted", "holds")
    assert informative.untrained_r2 < 0.5
