"""One seed of every RL subject. `python -m benchmarks.galleries td` runs many, at standard effort."""

import importlib
from importlib.util import find_spec

import numpy as np
import pytest

import lemmacheck

GALLERIES = {
    "td_returns": "torch",
    "td_losses": "torch",
    "td_signatures": "torch",
    "td_targets": "numpy",
    "td_collectors": "gymnasium",
    "td_jax": "jax",
}
MODULES = [
    importlib.import_module(f"examples.gallery.{name}")
    for name, needs in GALLERIES.items()
    if find_spec(needs)
]
CAUSES = {
    "adds_the_log_probability": "entropy term has the wrong sign",
    "along_the_batch": "batch axis",
    "always_discounts_by_n": "where the window is cut short",
    "averages_before_weighting": "weights every transition alike",
    "averages_chunk_means": "257 steps",
    "bootstraps_from_the_last_state": "from the last state's value",
    "bootstraps_from_the_reset": "next episode's first value",
    "broadcasts": "broadcast",
    "buffer_skips_the_first_flag": "into the next episode",
    "buffer_stops_at_any_end": "cuts the windows of the others",
    "caches_by_length": "not what was passed",
    "caps_the_discount": "taken to be 0.9999",
    "clips_large_errors": "clipped to ±5,000",
    "clips_large_returns": "look for clipping",
    "clips_the_trace_by_rho": "clipped by `rho_bar`",
    "compares_the_signed_error": "signed error",
    "counts_masked_tokens": "Masked steps count as steps",
    "counts_the_bootstrap_twice": "counted twice",
    "defaults_a_zero_discount": "taken to be 0.99",
    "detaches_one_factor": "0.5 times",
    "divides_by_live_steps": "division",
    "divides_by_the_weights": "division",
    "divides_the_range_by_z": "Divide by Z − 1",
    "drops_truncated_steps": "drops the step",
    "drops_small_weights": "cut-off on small weights",
    "ends_long_episodes_for_good": "301 steps",
    "forgets_between_chunks": "501 steps",
    "guesses_the_time_axis": "5 rows",
    "ignores_truncation": "Truncation is ignored",
    "indexes_an_empty_kernel": "lmbda = 0",
    "inverts_an_optional_flag": "`dones` is inverted",
    "inverts_the_done_mask": "`done_mask` is inverted",
    "inverts_the_ratio": "ratio is inverted",
    "keeps_reward_dtype": "integers",
    "leaks_after_truncation": "flows through the target",
    "leaks_the_next_episode": "Truncation is ignored",
    "loses_mass_on_an_atom": "Mass is lost",
    "mask_one_step_off": "shifted by one step",
    "masked_mean": "target is detached",
    "masks_by_the_first_step": "window's first step",
    "masks_the_error": "mask is on the wrong term",
    "never_masks": "still bootstraps",
    "never_raises_the_discount": "not raised to `n`",
    "never_reads_its_flags": "Episode ends are ignored",
    "never_stops_the_gradient": "flows through the target",
    "reads_done_one_step_late": "shifted by one step",
    "reads_its_own_start_flag": "`dones` is shifted by one step",
    "returns_the_advantage": "returns the advantage",
    "runs_into_next_episode": "Truncation is ignored",
    "selects_with_the_target_network": "argmax comes from the target network",
    "shifts_the_discounts": "shifted by one step",
    "shifts_the_trace": "next step's ratio",
    "skips_the_first_flag": "first step ends its episode",
    "smooth_l1": "Huber's loss",
    "squares_a_norm": "no derivative at zero",
    "squeezes": "squeeze()",
    "stops_at_any_rows_end": "cuts the windows of the others",
    "stores_the_reset_step": "next-step autoreset",
    "subtracts_both_flags": "both are set",
    "sums_tied_maxima": "tied actions",
    "target_in_half_precision": "lower precision",
    "target_in_reward_dtype": "cast to integers",
    "through_both": "flows through the target",
    "truncation_terminates": "Truncation is treated as termination",
    "truncation_wins": "Termination must win",
}
NEEDS_LONG_CASE = {
    "averages_chunk_means",
    "clips_large_returns",
    "drops_small_weights",
    "ends_long_episodes_for_good",
    "forgets_between_chunks",
    "guesses_the_time_axis",
}


@pytest.mark.parametrize("entry", [entry for module in MODULES for entry in module.CORRECT], ids=str)
def test_a_correct_subject_holds(entry):
    result = lemmacheck.check(entry.subject, entry.claim, effort="quick", **entry.options)
    assert result.verdict == "holds", result


@pytest.mark.parametrize("entry", [entry for module in MODULES for entry in module.FAULTY], ids=str)
def test_a_faulty_subject_is_refuted_with_its_cause_and_a_short_case_that_replays(entry):
    name = entry.subject.__name__
    fail_fast = entry.breaks != "td-output"
    result = lemmacheck.check(entry.subject, entry.claim, seed=1, fail_fast=fail_fast, **entry.options)
    step = result.step(entry.breaks)
    assert step.verdict == "refuted", result
    assert CAUSES[name] in step.cause
    case = next(each.case for each in result.counterexample.witnesses if entry.breaks in each.steps)
    assert np.size(case["reward"]) <= 4 or name in NEEDS_LONG_CASE
    assert lemmacheck.replay(result.counterexample, entry.subject).step(entry.breaks).verdict == "refuted"
