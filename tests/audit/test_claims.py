"""Every learner claim and option works on a log: a correct run holds, and a faulty one is refuted."""

import subprocess
import sys

import numpy as np
import pytest

import lemmacheck
from examples.claims import anytime_hedge
from examples.gallery import bandit_correct
from lemmacheck.impl.adaptive import AdaHedge
from lemmacheck.impl.fixed_share import FixedShare
from lemmacheck.impl.gradient import BallGradientAscent, SimplexGradientAscent
from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.optimistic import OptimisticHedge
from lemmacheck.impl.prior import PriorHedge
from lemmacheck.impl.regret_matching import RegretMatching, RegretMatchingPlus
from tests.audit.logs import audit_content, build_noisy_program, format_rows, join_rows, record_rows

PAYOFFS = np.random.default_rng(3).random((200, 3)) * [0.9, 1, 0.8]
CLAIMS = {
    "hedge": (lambda: Hedge(3, 0.2), {"step": 0.2}),
    "hedge-prior": (lambda: PriorHedge(3, 0.2, np.array([1, 0.0731, 30]) / 31.0731), {"step": 0.2}),
    "optimistic-hedge": (lambda: OptimisticHedge(3, 0.2), {"step": 0.2}),
    "adahedge": (lambda: AdaHedge(3), {}),
    "fixed-share": (lambda: FixedShare(3, 0.2, 0.01), {"step": 0.2, "parameters": {"share": 0.01}}),
    "regret-matching": (lambda: RegretMatching(3), {}),
    "regret-matching-plus": (lambda: RegretMatchingPlus(3), {}),
    "ogd": (lambda: BallGradientAscent(3, 0.05), {"step": 0.05}),
    "ogd simplex": (lambda: SimplexGradientAscent(3, 0.05), {"step": 0.05, "domain": "simplex"}),
    "reference": (lambda: Hedge(3, 0.2), {"step": 0.2, "reference": Hedge}),
}


def play_strategies(learner, signals):
    strategies = []
    for signal in signals:
        strategies.append(np.array(learner.strategy()))
        learner.update(signal)
    return np.array(strategies)


@pytest.mark.parametrize("number_format", ["", ".6f", ".4f", ".4g"])
@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_holds_for_its_learner_and_refutes_another(tmp_path, name, number_format):
    build, options = CLAIMS[name]
    for signals, verdict in [(PAYOFFS, "holds"), (PAYOFFS**2, "refuted")]:
        rows = format_rows(play_strategies(build(), signals), PAYOFFS, number_format)
        result = audit_content(tmp_path, rows, name.split()[0], **options)
        assert result.verdict == verdict, result


@pytest.mark.parametrize("name", CLAIMS)
def test_logging_after_the_update_is_named_for_every_claim(tmp_path, name):
    build, options = CLAIMS[name]
    rows = format_rows(play_strategies(build(), PAYOFFS)[1:], PAYOFFS[:-1], ".6f")
    with pytest.raises(lemmacheck.SetupError, match="after the update"):
        audit_content(tmp_path, rows, name.split()[0], **options)


@pytest.mark.parametrize("name", CLAIMS)
def test_missing_first_rounds_never_refute(tmp_path, name):
    build, options = CLAIMS[name]
    rows = format_rows(play_strategies(build(), PAYOFFS)[10:], PAYOFFS[10:], ".6f")
    if name.startswith(("ogd", "hedge-prior")):
        assert audit_content(tmp_path, rows, name.split()[0], **options).verdict == "holds"
    else:
        with pytest.raises(lemmacheck.SetupError, match="first rounds are missing"):
            audit_content(tmp_path, rows, name, **options)


@pytest.mark.parametrize("losses", [False, True])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 1), (20, 120)])
def test_losses_and_payoff_ranges(tmp_path, low, high, losses):
    strategies, step = play_strategies(Hedge(3, 0.2), PAYOFFS), 0.2 / (high - low)
    expected = audit_content(tmp_path, format_rows(strategies, PAYOFFS, ".5f"), step=0.2)
    rows = format_rows(strategies, low + (high - low) * (1 - PAYOFFS if losses else PAYOFFS), ".5f")
    actual = audit_content(tmp_path, rows, step=step, losses=losses, payoff_range=(low, high))
    assert (actual.verdict, actual.tightness) == ("holds", pytest.approx(expected.tightness, rel=1e-3))
    assert (
        audit_content(tmp_path, rows, step=step, losses=not losses, payoff_range=(low, high)).verdict
        == "refuted"
    )


def test_bandit_losses(tmp_path):
    header, *rows = record_rows(bandit_correct.Exp3(3, 0.1), build_noisy_program(), bandit=True)
    rows = [[*row[:3], f"{1 - float(row[3]):.6f}", row[4]] for row in rows]
    assert audit_content(tmp_path, [header, *rows], "exp3", step=0.1, losses=True).verdict == "holds"
    assert audit_content(tmp_path, [[*header[:3], "loss", "arm"], *rows], "exp3", step=0.1).verdict == "holds"


def test_a_loss_on_the_ball_is_minus_a_payoff(tmp_path):
    rows = format_rows(play_strategies(BallGradientAscent(3, 0.05), -PAYOFFS), PAYOFFS)
    assert audit_content(tmp_path, rows, "ogd", step=0.05, losses=True, payoff_range="0:1").verdict == "holds"


def test_noisy_signals_are_not_clipped(tmp_path):
    signals = PAYOFFS + np.random.default_rng(0).normal(size=PAYOFFS.shape)
    for received, verdict in [(signals, "holds"), (signals.clip(0, 1), "refuted")]:
        rows = format_rows(play_strategies(Hedge(3, 0.1), received), signals, ".6f")
        assert audit_content(tmp_path, rows, step=0.1, feedback="noisy").verdict == verdict


@pytest.mark.parametrize(
    ("options", "regret"),
    [
        ({}, 0),
        ({"comparator": "switching", "parameters": {"switches": 1}}, 25),
        ({"comparator": "switching"}, 50),
    ],
)
def test_comparators(tmp_path, options, regret):
    """The best action is 0, 1, 0, 1 for 25 rounds each, and the learner plays 0, 0, 1, 1."""
    rows = format_rows(np.eye(2)[np.repeat([0, 0, 1, 1], 25)], np.eye(2)[np.repeat([0, 1, 0, 1], 25)])
    parameters = options.get("parameters", {}) | {"scale": 0.3}
    result = audit_content(tmp_path, rows, "regret", bound="scale*T", **options | {"parameters": parameters})
    assert result.measures["regret"] == regret
    assert result.verdict == ("refuted" if regret > 30 else "holds")


def test_swap_regret(tmp_path):
    """The learner always plays the action that pays 0. A fixed action gains 50, and swapping the two 100."""
    played = np.eye(2)[[0, 1] * 50]
    rows = format_rows(played, 1 - played)
    assert audit_content(tmp_path, rows, "regret", bound="0.6*T").verdict == "holds"
    result = audit_content(tmp_path, rows, "regret", bound="0.6*T", comparator="swap")
    assert (result.verdict, result.measures["regret"]) == ("refuted", 100)


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("fixed-share", {"step": 0.2}, "one value of --set share"),
        ("regret", {"bound": "T/2", "step": 1}, "--step has no effect"),
        ("hedge", {"step": 0.2, "payoff_range": "0:0.5"}, "gains from 0 to 0.5"),
        ("td-return", {}, "records a learner"),
    ],
)
def test_bad_options(tmp_path, claim, options, message):
    with pytest.raises(lemmacheck.SetupError, match=message):
        audit_content(tmp_path, format_rows(np.full((200, 3), 1 / 3), PAYOFFS), claim, **options)


def test_the_command_passes_its_flags_and_never_overwrites_the_log(tmp_path):
    path = tmp_path / "run.csv"
    text = join_rows(format_rows(play_strategies(FixedShare(3, 0.2, 0.01), PAYOFFS), 2 - 2 * PAYOFFS))
    path.write_text(text)
    command = [sys.executable, "-m", "lemmacheck", "audit", path, "--claim", "fixed-share", "--step", "0.1"]
    command += ["--set", "share=0.01", "--losses", "--payoff-range", "0:2", "--json"]
    assert subprocess.run([*command, tmp_path / "result.json"], capture_output=True).returncode == 0
    refused = subprocess.run([*command, path], capture_output=True, text=True)
    assert (refused.returncode, "run.csv" in refused.stderr, path.read_text()) == (2, True, text)


def test_a_users_own_claim(tmp_path):
    for signals, verdict in [(PAYOFFS, "holds"), (PAYOFFS**2, "refuted")]:
        rows = format_rows(play_strategies(anytime_hedge.Paper(3), signals), PAYOFFS, ".6f")
        assert audit_content(tmp_path, rows, anytime_hedge.CLAIM).verdict == verdict
