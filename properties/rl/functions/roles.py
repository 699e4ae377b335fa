"""The roles that an RL function's arguments may have, and the names that bind to them without `--bind`."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from lemmacheck.properties.rl.batches import shift_steps
from lemmacheck.properties.rl.targets import Role, Target


def _build_field_role(name: str, synonyms: str | Sequence[str]) -> Role:
    return Role(name, synonyms.split() if isinstance(synonyms, str) else synonyms, [name], attrgetter(name))


_VALUE_ROLES = {
    "value": _build_field_role(
        "value", "values v vs vals val state_value state_values v_tm1 v_s value_preds vpred vpreds"
    ),
    "next_value": _build_field_role(
        "next_value",
        "next_values next_v v_next v_t v_tp1 v_s_ next_state_value next_state_values values_next",
    ),
}
_TRANSITION_ROLES = [
    _build_field_role("reward", "rewards r r_t rew rews token_level_rewards"),
    _build_field_role(
        "terminated",
        "terminateds termination terminations terminal terminals is_terminal is_terminals absorbing term",
    ),
    _build_field_role("truncated", "truncateds truncation truncations trunc truncs timeout timeouts"),
    Role("not_terminated", ["nonterminal", "non_terminal"], ["terminated"], lambda batch: ~batch.terminated),
    # Unless `terminated` is taken too, no step is truncated for these, or `truncated` is an argument.
    Role("done", ["dones", "d", "is_done", "done_flags"], ["done"], attrgetter("done")),
    Role("not_done", ["not_dones", "notdone", "continues"], ["done"], lambda batch: ~batch.done),
    Role("episode_end", [], ["done"], attrgetter("done")),
    Role(
        "discounts",
        ["discount_t", "pcontinues", "pcont"],
        ["terminated", "discount"],
        lambda batch: batch.discount * ~batch.terminated,
    ),
]
_ROLLOUT_ROLES = [
    Role(
        "masked_next_value",
        [],
        ["next_value", "terminated"],
        lambda batch: batch.next_value * ~batch.terminated,
    ),
    Role(
        "last_value",
        ["last_values", "last_val", "last_v", "bootstrap_value", "bootstrap", "final_value"],
        ["last_value"],
        lambda batch: batch.next_value[:, -1:],
    ),
    # The first entry is arbitrary. It differs from `last_done`, so that a wrap-around shows.
    Role(
        "episode_start",
        ["episode_starts", "is_first", "firsts"],
        ["done"],
        lambda batch: shift_steps(batch.done, -1, ~batch.done[:, -1]),
    ),
    Role("last_done", ["last_dones", "next_done", "final_done"], [], lambda batch: batch.done[:, -1:]),
    Role(
        "mask",
        [
            "response_mask",
            "action_mask",
            "loss_mask",
            "attention_mask",
            "padding_mask",
            "eos_mask",
            "valid",
            "valids",
        ],
        ["masked"],
        lambda batch: np.logical_not(batch.masked),
    ),
]


def list_roles(target: Target) -> dict[str, Role]:
    """Every role that a subject of `target` may take, by name."""
    # Beside an n-step return, a count of steps may be n.
    step_names = (
        [] if any(each.name == "n" for each in target.scalars) else ["num_steps", "n_steps", "horizon"]
    )
    roles = [
        *target.roles,
        *(_build_field_role(each.name, each.synonyms) for each in target.inputs),
        *(_build_field_role(each.name, each.synonyms) for each in target.all_scalars),
        *(_VALUE_ROLES[name] for name in target.values),
        *_TRANSITION_ROLES,
    ]
    if target.is_sequential:
        roles += [
            *_ROLLOUT_ROLES,
            Role("step_count", ["T", "seq_len", *step_names], [], lambda batch: batch.shape[1]),
            Role("row_count", ["batch_size", "num_envs", "n_envs"], [], lambda batch: batch.shape[0]),
        ]
    else:
        roles.append(Role("row_count", ["batch_size"], [], lambda batch: batch.shape[1]))
    return {role.name: role for role in roles}


def list_ambiguous_names(target: Target) -> dict[str, list[str]]:
    """The argument names that libraries use with opposite meanings, and the roles that they may have."""
    masks = ["not_done", "mask"] if target.is_sequential else ["not_done", "done"]
    flags = {name: ["not_done", "done"] for name in ("done_mask", "done_masks", "terminal_mask")}
    return flags | dict.fromkeys(["masks"] if target.is_sequential else ["mask", "masks"], masks)
