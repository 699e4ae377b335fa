"""The learners of `impl` are those that the statements speak of: they meet the statements' hypotheses.

A bound leaves slack in which a wrong formula could hide. These are equations, and leave none.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmacheck.impl.continuous import flow
from lemmacheck.impl.exp3 import BanditHedge, Exp3, Exp3Explore
from lemmacheck.impl.feedback import bandit, full, noisy
from lemmacheck.impl.games import duality_gap, self_play
from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.leader import FollowTheLeader
from lemmacheck.properties.suite.online.games import SELF_PLAY_CASES
from lemmacheck.properties.suite.online.paths import SOLVER_TOLERANCE, payoff_paths
from lemmacheck.properties.suite.online.rounding import UNIT, bound_strategy_error, sum_norms
from lemmacheck.theory.catalogue import statement

seeded = settings(max_examples=25, derandomize=True, database=None, deadline=None)
ROUNDS = 8
actions, batches, seeds = st.sampled_from([2, 3, 7, 40]), st.sampled_from([None, 1, 5]), st.integers(0, 999)
steps, explores = st.sampled_from([0.3, 0.001, 2.0, 1.0]), st.sampled_from([0.3, 0.01, 1.0])


def sample_payoffs(seed, actions, batch):
    """Rounds first, so that a loop takes one round of all the streams."""
    return np.random.default_rng(seed).random(
        (ROUNDS, actions) if batch is None else (ROUNDS, batch, actions)
    )


def assert_equation(statement_id, name, **values):
    """Lists have one entry for each round. No side takes more than 8 operations, or one softmax."""
    part = statement(statement_id)[""]
    for key, value in values.items():
        if np.ndim(value):
            values[key] = np.moveaxis(value, 0, -1 if key == "drawn" else -2)
    left, right = part.evaluate(part.hypotheses[name].args, values)
    error = (
        2
        * bound_strategy_error(np.shape(left)[-1])
        * max(sum_norms(left), sum_norms(values.get("scores", 0)))
    )
    assert np.abs(left - right).max() <= error, f"{name}: {left} is not {right}"


def assert_hedge(statement_id, scores, strategies, signals, step):
    assert not np.any(scores[0])
    assert_equation(statement_id, "scores_update", scores=scores, signals=signals, step=step)
    assert_equation(statement_id, "logit_choice", scores=scores[:-1], strategies=strategies)


@seeded
@given(actions, steps, batches, seeds, st.sampled_from([1, 1000]))
def test_full_feedback(actions, step, batch, seed, scale):
    payoffs, hedge = scale * (2 * sample_payoffs(seed, actions, batch) - 1), Hedge(actions, step, batch)
    scores, strategies = [hedge.scores.copy()], []
    for v in payoffs:
        strategies.append(hedge.strategy())
        full(hedge, v)
        scores.append(hedge.scores.copy())
    assert_hedge("pathwise", scores, strategies, payoffs, step)


@seeded
@given(actions, batches, seeds)
def test_noisy_feedback(actions, batch, seed):
    payoffs, noise, bias = (sample_payoffs([seed, part], actions, batch) for part in range(3))
    signals = []
    for parts in zip(payoffs, noise, bias, strict=True):
        noisy(hedge := Hedge(actions, 1.0, batch), *parts)
        signals.append(hedge.scores)
    assert_equation("regret-general", "signal", signals=signals, payoffs=payoffs, noise=noise, bias=bias)


def record_run(learner, payoffs):
    """A run in which the learner draws for itself."""
    scores, strategies, played, drawn = [learner.hedge.scores.copy()], [], [], []
    for v in payoffs:
        strategies.append(learner.hedge.strategy())
        played.append(learner.strategy().copy())
        drawn.append(learner.act())
        bandit(learner, v, drawn[-1])
        scores.append(learner.hedge.scores.copy())
    return scores, strategies, played, drawn


def compute_estimates(statement_id, payoffs, drawn, **divisor):
    """The signals that the statement's hypothesis prescribes, with the rounds first."""
    part, arrays = statement(statement_id)[""], {"payoffs": payoffs, **divisor}
    values = {name: np.moveaxis(array, 0, -2) for name, array in arrays.items()}
    (signals,) = part.evaluate([part.hypotheses["estimate"].rhs], {"drawn": np.transpose(drawn), **values})
    return np.moveaxis(signals, -2, 0)


@seeded
@given(actions, steps, batches, seeds)
def test_exp3(actions, step, batch, seed):
    payoffs = sample_payoffs(seed, actions, batch)
    scores, _, played, drawn = record_run(Exp3(actions, step, seed, batch), payoffs)
    signals = compute_estimates("regret-exp3", payoffs, drawn, strategies=played)
    assert_hedge("regret-exp3", scores, played, signals, step)


@pytest.mark.parametrize("statement_id", ["regret-bandit", "regret-exp3-explore"])
@seeded
@given(actions, steps, explores, batches, seeds)
def test_exploring_learners(statement_id, actions, step, explore, batch, seed):
    if statement_id == "regret-bandit":
        learner = BanditHedge(actions, step, explore, seed, batch)
    else:
        learner, part = Exp3Explore(actions, explore, seed, batch), statement(statement_id)[""]
        (step,) = part.evaluate([part.hypotheses["step_tied"].rhs], {"explore": explore, "actions": actions})
    payoffs = sample_payoffs(seed, actions, batch)
    scores, strategies, played, drawn = record_run(learner, payoffs)
    assert_equation(statement_id, "mixing", played=played, strategies=strategies, explore=explore)
    assert_hedge(
        statement_id, scores, strategies, compute_estimates(statement_id, payoffs, drawn, played=played), step
    )


@seeded
@given(actions, seeds)
def test_the_leader_is_followed(actions, seed):
    payoffs, learner = sample_payoffs(seed, actions, None), FollowTheLeader(actions)
    for v, totals in zip(payoffs, payoffs.cumsum(axis=0), strict=True):
        full(learner, v)
        assert learner.strategy().tolist() == (totals == totals.max()).tolist()


@seeded
@given(payoff_paths())
def test_scores_are_the_integral_of_the_payoffs(path):
    """A reaction takes 1 from the scores' sum in each unit of time, whatever the strategy."""
    solved, start, integral, total_reaction = flow(path.actions, path.pieces, SOLVER_TOLERANCE), 0, 0, 0
    for part in path.parts:
        end = start + part.duration
        wave = (np.cos(part.frequency * start) - np.cos(part.frequency * end)) / part.frequency
        integral += part.level * part.duration + part.amplitude * wave
        start, total_reaction = end, total_reaction + part.reaction * part.duration
    assert solved.times[[0, -1]].tolist() == [0, start]
    assert (np.diff(solved.times) > 0).all()
    assert solved.times.shape == solved.earned.shape == solved.scores.shape[:1]
    assert not solved.scores[0].any()
    shortfall, error = integral - solved.scores[-1], path.bound_solver_error(len(solved.times))
    assert shortfall.min() >= -error
    assert shortfall.sum() == pytest.approx(total_reaction, rel=0, abs=path.actions * error)


@seeded
@given(SELF_PLAY_CASES)
def test_each_player_is_shown_its_expected_payoffs(case):
    players, self_play_statement = (
        list(map(Hedge, case.game.shape, case.steps, strict=False)),
        statement("self-play"),
    )
    match = self_play(case.game, *players, case.round_count)
    x, z = match.row_strategies, match.column_strategies
    played = {"game": case.game, "row_strategies": x[:, None], "column_strategies": z[:, None]}
    assert len(x) == case.round_count
    for player, name in zip(players, ["row_payoffs", "column_payoffs"], strict=True):
        expected = self_play_statement.value(name, **played).reshape(case.round_count, -1)
        assert np.abs(getattr(match, name) - expected).max() <= case.tolerance
        summing = 2 * UNIT * case.round_count**2 + case.round_count * case.tolerance
        assert np.abs(player.scores / player.step - expected.sum(axis=0)).max() <= summing
    each_round = self_play_statement.left(game=case.game, row_average=x, column_average=z)
    assert np.abs(duality_gap(case.game, x, z) - each_round).max() <= case.tolerance
