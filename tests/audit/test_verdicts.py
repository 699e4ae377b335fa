"""An audit passes correct runs at any number of digits, and refutes faulty ones."""

import numpy as np
import pytest

import lemmacheck
from examples.gallery import bandit_correct, bandit_faulty, full_correct, full_faulty
from tests.audit.logs import audit_content, build_loop_program, build_noisy_program, record_rows

DIGITS = ["", ".12f", ".6f", ".4f", ".3f", ".2f", ".6g", ".3g", ".2e"]


@pytest.mark.parametrize("digits", DIGITS)
@pytest.mark.parametrize(("actions", "step"), [(2, 1.5), (3, 0.1), (20, 0.3)])
@pytest.mark.parametrize("gap", [0.05, 0.4])
def test_hedge_holds_at_any_digits(tmp_path, digits, actions, step, gap):
    rows = record_rows(full_correct.Float32(actions, step), build_noisy_program(actions, gap=gap), digits)
    result = audit_content(tmp_path, rows, step=step)
    assert result.verdict == "holds", result
    assert result.rounds == 300


@pytest.mark.parametrize("digits", DIGITS)
@pytest.mark.parametrize(
    ("learner", "claim", "rate"),
    [
        (bandit_correct.Exp3, "exp3", {"step": 0.2}),
        (bandit_correct.Explore, "exp3-explore", {"explore": 0.1}),
    ],
)
def test_exp3_holds_at_any_digits(tmp_path, digits, learner, claim, rate):
    result = audit_content(
        tmp_path,
        record_rows(learner(4, **rate), build_noisy_program(4, 2000), digits, bandit=True),
        claim,
        **rate,
    )
    assert result.verdict == "holds", result
    assert result.steps[-1].verdict == "inconclusive"
    assert "expectation" in result.steps[-1].detail


@pytest.mark.parametrize("program", [build_noisy_program(10), build_loop_program(20, 2000)])
def test_digits_that_were_cut_off_hold(tmp_path, program):
    header, *rows = record_rows(full_correct.Plain(program.actions, 0.1), program, ".12f")
    assert (
        audit_content(tmp_path, [header, *([cell[:6] for cell in row] for row in rows)], step=0.1).verdict
        == "holds"
    )


@pytest.mark.parametrize("digits", ["", ".6f", ".3f", ".4g"])
@pytest.mark.parametrize(
    "faulty", [full_faulty.Linearised, full_faulty.RoundLate, full_faulty.SquaredPayoffs]
)
def test_a_wrong_update_is_refuted(tmp_path, digits, faulty):
    result = audit_content(tmp_path, record_rows(faulty(3, 0.3), build_noisy_program(), digits), step=0.3)
    assert result.step("update-rule").verdict == "refuted"


def test_a_late_fault_under_exploration_is_refuted(tmp_path):
    """By then the printed digits have left the strategy as a whole undetermined."""

    class Stalls(bandit_correct.Explore):
        round = 0

        def update(self, action, payoff):
            self.round += 1
            super().update(action, payoff * (self.round < 20_000))

    rows = record_rows(Stalls(2, 0.02), build_loop_program(20_000, 50), ".4f", bandit=True)
    assert (
        20_000
        < audit_content(tmp_path, rows, "exp3-explore", explore=0.02).step("update-rule").round
        < 20_050
    )


def test_dishonest_draws_are_refuted(tmp_path):
    rows = record_rows(
        bandit_faulty.DrawsUnmixed(3, 0.3, 0), build_noisy_program(3, 2000), ".5f", bandit=True
    )
    assert audit_content(tmp_path, rows, "exp3-explore", explore=0.3).step("draws").verdict == "refuted"


def test_a_logged_nan_refutes(tmp_path):
    with np.errstate(all="ignore"):
        rows = record_rows(full_faulty.Overflows(2, 2), build_loop_program(2, 400))
    assert audit_content(tmp_path, rows, step=2).step("distribution").round == 357


def test_a_bound_is_tested_at_the_last_round_unless_asked(tmp_path):
    rows = record_rows(full_correct.tuned(2, 1000), build_loop_program(2, 998), ".6f")
    options = {"bound": full_correct.TUNED_BOUND}
    result = audit_content(tmp_path, rows, "regret", **options)
    assert result.verdict == "holds"
    assert result.tightness == pytest.approx(0.51, abs=0.01)
    assert audit_content(tmp_path, rows, "regret", horizon="1:1000", **options).verdict == "refuted"
    assert audit_content(tmp_path, rows, "regret", horizon=2000, **options).verdict == "inconclusive"


@pytest.mark.parametrize("actions", [2, 4, 10])
def test_short_exact_numbers_still_refute(tmp_path, actions):
    header = [f"{name}_{action}" for name in ("prob", "payoff") for action in range(actions)]
    row = [str(1 / actions)] * actions + ["1"] + ["0"] * (actions - 1)
    assert audit_content(tmp_path, [header, *[row] * 2000], "regret", bound="sqrt(T*A)").verdict == "refuted"


@pytest.mark.parametrize("actions", [2, 3, 40])
def test_too_few_digits_are_inconclusive(tmp_path, actions):
    rows = record_rows(full_correct.Plain(actions, 0.1), build_noisy_program(actions), ".1f")
    assert audit_content(tmp_path, rows, step=0.1).verdict == "inconclusive"


def test_one_run_cannot_show_pseudo_regret(tmp_path):
    rows = record_rows(bandit_correct.Exp3(3, 0.05), build_noisy_program(), bandit=True)
    result = audit_content(tmp_path, rows, "regret", bound="0.01")
    assert (result.verdict, result.step("draws").verdict) == ("inconclusive", "holds")


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize(("step", "verdict"), [(0.1, "holds"), (0.12, "refuted")])
def test_archives(tmp_path, dtype, step, verdict):
    run, path = lemmacheck.play(full_correct.Plain(3, 0.1), build_noisy_program()), tmp_path / "run.npz"
    np.savez(path, strategies=run.strategies.astype(dtype), payoffs=run.payoffs.astype(dtype))
    assert lemmacheck.audit(path, "hedge", step=step).verdict == verdict
    run = lemmacheck.play(bandit_correct.Exp3(3, 0.1), build_noisy_program(), bandit=True)
    for payoffs in (run.payoffs, run.select_drawn(run.payoffs)):
        np.savez(path, strategies=run.strategies.astype(dtype), payoffs=payoffs, actions=run.drawn)
        assert lemmacheck.audit(path, "exp3", step=step).verdict == verdict
