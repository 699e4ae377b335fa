"""An ordinary way of recording a correct learner never refutes it, and does not excuse a faulty one."""

import io
from itertools import pairwise

import numpy as np
import pytest

import lemmacheck
from examples.gallery import bandit_correct, full_correct, full_faulty
from lemmacheck.impl.hedge import softmax
from tests.audit.logs import add_column, audit_content, build_noisy_program, format_rows, record_rows

STEP = 0.1
RANDOM = np.random.default_rng(7).random((600, 3))
STREAMS = {
    "uniform": RANDOM,
    "coins": 1.0 * (RANDOM < [0.45, 0.5, 0.55]),
    "waves": 0.5 + 0.5 * np.sin(np.arange(600)[:, None] / 40 + [0, 2, 4]),
    "constant": np.tile([0.4, 0.5, 0.6], (600, 1)),
}


def compute_hedge(payoffs, step=STEP):
    return softmax(step * (payoffs.cumsum(axis=0) - payoffs))


STRATEGIES = compute_hedge(RANDOM)
ROWS = format_rows(STRATEGIES, RANDOM)


@pytest.mark.parametrize(("step", "verdict"), [(STEP, "holds"), (1.1 * STEP, "refuted")])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("number_format", ["%.6f", "%.18e"])
def test_rounded_numbers_printed_with_more_digits(tmp_path, number_format, dtype, step, verdict):
    values = np.hstack([STRATEGIES, RANDOM]).astype(dtype).round(3)
    np.savetxt(text := io.StringIO(), values, number_format, header=" ".join(ROWS[0]))
    assert audit_content(tmp_path, text.getvalue(), step=step).verdict == verdict


def test_strategies_that_converge_to_1_are_not_taken_as_rounded(tmp_path):
    payoffs = STREAMS["constant"]
    assert (
        audit_content(tmp_path, format_rows(compute_hedge(payoffs, 0.6), payoffs), step=0.3).verdict
        == "refuted"
    )


def test_a_format_that_becomes_finer(tmp_path):
    rows = format_rows(STRATEGIES, RANDOM, ".4f")[:100] + ROWS[100:]
    assert audit_content(tmp_path, rows, step=STEP).verdict == "holds"


@pytest.mark.parametrize("levels", [2, 4])
def test_payoffs_on_a_few_levels_are_exact(tmp_path, levels):
    payoffs = (RANDOM * levels).round() / levels
    rows = format_rows(compute_hedge(payoffs, 1.003 * STEP), payoffs, ".6f")
    assert audit_content(tmp_path, rows, step=STEP).verdict == "refuted"


@pytest.mark.parametrize(("step", "verdict"), [(STEP, "holds"), (1.1 * STEP, "refuted")])
@pytest.mark.parametrize(("scale", "number_format"), [(100, ".2f"), (100, ""), (1, ".1%")])
def test_percentages(tmp_path, scale, number_format, step, verdict):
    rows = format_rows(scale * STRATEGIES, RANDOM, number_format)
    rows = [[*row[:3], *exact[3:]] for row, exact in zip(rows, ROWS, strict=True)]
    assert audit_content(tmp_path, rows, step=step).verdict == verdict


@pytest.mark.parametrize(("step", "verdict"), [(STEP, "holds"), (2 * STEP, "refuted")])
@pytest.mark.parametrize("round_count", [3, 600])
def test_transposed_arrays(tmp_path, round_count, step, verdict):
    np.savez(tmp_path / "run.npz", strategies=STRATEGIES[:round_count].T, payoffs=RANDOM[:round_count].T)
    result = lemmacheck.audit(tmp_path / "run.npz", "hedge", step=step)
    assert (result.verdict, result.rounds) == (verdict, round_count)


TWO_RUNS = [*ROWS[:301], *format_rows(compute_hedge(RANDOM[300:]), RANDOM[300:])[1:]]
INCOMPLETE = {
    "several runs": add_column(add_column(TWO_RUNS, "t", [*range(300)] * 2), "seed", [0] * 300 + [1] * 300),
    "has round 0 after round 299": add_column(TWO_RUNS, "t", [*range(300)] * 2),
    "has round 10 after round 0": add_column([ROWS[0], *ROWS[1::10]], "iteration", range(0, 600, 10)),
    "has round 100: the first rounds": add_column([ROWS[0], *ROWS[101:]], "", range(100, 600)),
}
MISRECORDED = INCOMPLETE | {
    "as if the log has several runs": TWO_RUNS,
    "as if the first rounds are missing": [ROWS[0], *ROWS[101:]],
    "logged after the update": format_rows(STRATEGIES[1:], RANDOM[:-1], ".4f"),
    "reverse order": [ROWS[0], *ROWS[:0:-1]],
    "recorded twice": [*ROWS[:50], *ROWS[49:]],
    "logarithms": format_rows(np.log(STRATEGIES), RANDOM),
    "unnormalised weights": [
        ["w0", "w1", "w2", *ROWS[0][3:]],
        *format_rows(STRATEGIES / STRATEGIES[:, :1], RANDOM)[1:],
    ],
}


@pytest.mark.parametrize("message", MISRECORDED)
def test_a_recording_error_is_named(tmp_path, message):
    with pytest.raises(lemmacheck.SetupError, match=message):
        audit_content(tmp_path, MISRECORDED[message], step=STEP)


@pytest.mark.parametrize("message", INCOMPLETE)
def test_a_bound_never_holds_on_an_incomplete_log(tmp_path, message):
    with pytest.raises(lemmacheck.SetupError, match=message):
        audit_content(tmp_path, INCOMPLETE[message], "regret", bound="sqrt(T*A)")


@pytest.mark.parametrize("first_index", [0, 9])
@pytest.mark.parametrize("stream", STREAMS)
def test_every_tenth_round_is_named_without_a_counter(tmp_path, stream, first_index):
    payoffs = STREAMS[stream]
    rows = format_rows(compute_hedge(payoffs)[first_index::10], payoffs[first_index::10], ".6f")
    with pytest.raises(lemmacheck.SetupError, match="every n-th round"):
        audit_content(tmp_path, rows, step=STEP)
    assert audit_content(tmp_path, add_column(rows, "round", range(60)), step=STEP).verdict == "refuted"


def test_bandit_recording_errors_are_named(tmp_path):
    header, *rows = record_rows(
        bandit_correct.Exp3(3, 0.02), build_noisy_program(3, 1000), ".6f", bandit=True
    )
    shifted = [[*following[:3], *row[3:]] for row, following in pairwise(rows)]
    for content, message in [(shifted, "after the update"), (rows[::10], "every n-th round")]:
        with pytest.raises(lemmacheck.SetupError, match=message):
            audit_content(tmp_path, [header, *content], "exp3", step=0.02)


FAULTY_SCORES = {
    "wrong sign": lambda payoffs, totals: -totals,
    "twice the step": lambda payoffs, totals: 2 * totals,
    "ten times the step": lambda payoffs, totals: 10 * totals,
    "never learns": lambda payoffs, totals: 0 * totals,
    "last round only": lambda payoffs, totals: np.diff(totals, axis=0, prepend=0),
    "updates every tenth round": lambda payoffs, totals: totals[::10].repeat(10, axis=0),
    "swaps two actions": lambda payoffs, totals: totals[:, [1, 0, 2]],
    "biased and twice the step": lambda payoffs, totals: 2 * totals + [1, 0, 0],
}


@pytest.mark.parametrize("stream", ["uniform", "coins", "waves"])
@pytest.mark.parametrize("fault", FAULTY_SCORES)
def test_a_faulty_log_without_a_counter_is_refuted(tmp_path, fault, stream):
    payoffs = STREAMS[stream]
    strategies = softmax(STEP * FAULTY_SCORES[fault](payoffs, payoffs.cumsum(axis=0) - payoffs))
    result = audit_content(tmp_path, format_rows(strategies, payoffs, ".6f"), step=STEP)
    assert result.step("update-rule").verdict == "refuted"


def test_unnormalised_probabilities_are_refuted(tmp_path):
    rows = record_rows(full_faulty.UnnormalisedAtFirst(3, STEP), build_noisy_program())
    assert audit_content(tmp_path, rows, step=STEP).step("distribution").round == 1


def test_a_counter_with_another_meaning_is_ignored_if_the_update_rule_holds(tmp_path):
    rows = record_rows(full_correct.Plain(3, STEP), build_noisy_program())
    assert audit_content(tmp_path, add_column(rows, "step", range(0, 9600, 32)), step=STEP).verdict == "holds"
