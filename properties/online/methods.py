"""A learner's methods, as the simulation calls them."""

import inspect
import operator
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.engine.crashes import CRASHES
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.learners.phases import Array

_STRATEGY_NAMES = "predict get_strategy next_strategy current_strategy probabilities get_probabilities probs \
    get_probs distribution get_distribution policy get_policy get_weights play point"
_SYNONYMS = {
    "strategy": _STRATEGY_NAMES.split(),
    "act": [
        "select_arm",
        "select_action",
        "choose_action",
        "choose_arm",
        "choose",
        "select",
        "sample",
        "draw",
        "pull",
    ],
    "update": ["observe", "observe_utility", "observe_loss", "observe_reward", "learn", "feed", "step"],
}
_PAYOFF_NAMES = {"payoff", "reward", "gain", "loss"}
_EXPECTED_OUTPUTS = {
    "distribution": "strategy() must return a flat array, list or tensor, with a number for each action.",
    "draws": "act() must return one int, counted from 0, and nothing else.",
}


class MalformedOutput(Exception):
    """A learner returned something that is not a strategy, or not an action."""

    def __init__(self, check: str, detail: str) -> None:
        super().__init__(detail)
        self.check, self.cause = check, _EXPECTED_OUTPUTS[check]


@dataclass(frozen=True)
class Methods:
    strategy: Callable[[], Any] | None
    act: Callable[[], Any] | None
    update: Callable[..., Any]


@dataclass(frozen=True)
class Interface:
    """Where a subject's learners keep their methods. `names` has the attribute of each role that exists."""

    names: dict[str, str]
    update_arguments: list[str]

    def get_methods(self, learner: Any) -> Methods:
        strategy, act, update = (
            getattr(learner, self.names[role]) if role in self.names else None
            for role in ("strategy", "act", "update")
        )
        assert update is not None
        if strategy is not None and not callable(strategy):
            strategy = lambda: getattr(learner, self.names["strategy"])  # noqa: E731
        if len(self.update_arguments) == 2 and self.update_arguments[0] in _PAYOFF_NAMES:
            return Methods(strategy, act, lambda action, payoff: update(payoff, action))
        return Methods(strategy, act, update)


def find_interface(subject: Subject, learner: Any, *, is_bandit: bool, needs_strategy: bool) -> Interface:
    """Find the methods that this kind of feedback calls. Raises `SetupError` if one is missing."""
    if learner is None or isinstance(learner, type):
        kind = "None" if learner is None else "a class"
        raise SetupError(f"{subject.name} returned {kind}. It must return the learner that it builds.")
    calls = {"strategy": (), "update": ("action", "payoff") if is_bandit else ("payoffs",)}
    names, arguments = {}, dict[str, list[str]]()
    for role, given in (calls | ({"act": ()} if is_bandit else {})).items():
        explicit = [name for name, bound_role in subject.bindings.items() if bound_role == role]
        for name in (*explicit, role, *(each for each in _SYNONYMS[role] if each not in subject.bindings)):
            member, is_synonym = _get_member(learner, name), name not in (role, *explicit)
            if member is None or subject.bindings.get(name, role) != role:
                continue
            if not callable(member) and role == "strategy" and not is_synonym and np.ndim(member):
                arguments[role] = []
            elif (accepted := _list_accepted_arguments(member, given)) is not None:
                arguments[role] = accepted
            elif is_synonym:
                continue
            else:
                raise _build_signature_error(subject.name, name, member, role, given)
            names[role], subject.bound_roles[name] = name, role
            break
    for role, given in calls.items():
        if role not in names and not (role == "strategy" and "act" in names and not needs_strategy):
            is_act_only = role == "strategy" and "act" in names
            raise SetupError(
                f"{subject.name} has no method {role}({', '.join(given)}). Add it, or name the method that "
                f"has that role with --bind NAME={role}."
                + (" act() alone is enough under --claim regret --feedback bandit." if is_act_only else "")
            )
    return Interface(names, arguments["update"])


def _get_member(learner: Any, name: str) -> Any:
    """None if there is none. A property or a `__getattr__` may raise anything."""
    try:
        return getattr(learner, name)
    except CRASHES:
        return inspect.getattr_static(learner, name, None)


def _list_accepted_arguments(member: Any, given: tuple[str, ...]) -> list[str] | None:
    """The names that `member` gives to these positional arguments, or None if it cannot take them."""
    try:
        return list(inspect.signature(member, annotation_format=Format.FORWARDREF).bind(*given).arguments)
    except TypeError:
        return None
    except ValueError:
        return list(given)  # A compiled method need not have a signature.


def _build_signature_error(
    subject: str, name: str, member: Any, role: str, given: tuple[str, ...]
) -> SetupError:
    call = f"{name}({', '.join(given)})"
    if not callable(member):
        return SetupError(f"{subject} has an attribute in place of the method {call}.")
    hint = (
        " For update(payoffs), use a claim with full feedback, such as hedge or regret."
        if len(given) == 2
        else " For update(action, payoff), use exp3, exp3-explore, or --feedback bandit."
    )
    signature = inspect.signature(member, annotation_format=Format.STRING)
    problem = f"{subject} has {name}{signature}, but this claim calls {call}."
    return SetupError(problem + hint if role == "update" else problem)


def convert_strategy(stated: Any, shape: tuple[int, ...]) -> Array:
    """`stated` as an array of this `shape`. Raises `MalformedOutput`."""
    try:
        # `tolist` reads a tensor of any dtype and device, even one that requires gradients.
        strategy = np.asarray(stated.tolist() if hasattr(stated, "detach") else stated, dtype=np.float64)
    except TypeError, ValueError, RuntimeError, OverflowError:
        strategy = None
    if strategy is None or stated is None:
        raise MalformedOutput(
            "distribution", f"strategy() returned {_format_value(stated)}, not {shape[-1]} numbers"
        )
    if strategy.shape != shape:
        raise MalformedOutput("distribution", f"strategy() has shape {strategy.shape}, not {shape}")
    return strategy


def convert_action(drawn: Any, actions: int) -> int:
    """`drawn` as an index below `actions`. Raises `MalformedOutput`."""
    try:
        action = operator.index(drawn.item() if getattr(drawn, "shape", None) == (1,) else drawn)
    except TypeError:
        action = -1
    if not 0 <= action < actions:
        raise MalformedOutput(
            "draws", f"act() returned {_format_value(drawn)}, not an action from 0 to {actions - 1}"
        )
    return action


def convert_actions(drawn: Any, batch: int, actions: int) -> NDArray[np.int64]:
    """`drawn` as `batch` indices below `actions`. Raises `MalformedOutput`."""
    indices = np.array(drawn.tolist() if hasattr(drawn, "detach") else drawn)
    if (
        indices.shape != (batch,)
        or indices.dtype.kind not in "iu"
        or not 0 <= indices.min() <= indices.max() < actions
    ):
        detail = f"act() returned {_format_value(drawn)}, not {batch} actions from 0 to {actions - 1}"
        raise MalformedOutput("draws", detail)
    return indices


def _format_value(value: Any) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 40 and " at 0x" not in text else f"a {type(value).__name__}"
