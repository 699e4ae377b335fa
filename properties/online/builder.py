"""Builds fresh learners from a subject, with each argument under the subject's own name for it."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from lemmacheck.properties.engine.crashes import CRASHES
from lemmacheck.properties.engine.seeding import seed_globals
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.online.methods import Interface, Methods, find_interface
from lemmacheck.properties.online.simulation import LearnerError

_COUNTED = ("actions", "arms", "experts")
SYNONYMS = {
    "actions": (
        *(f"{prefix}_{noun}" for prefix in ("n", "num", "nb") for noun in _COUNTED),
        *("action_count", "arm_count", "expert_count", "nbArms", "arms", "experts"),
        *("dim", "dimension", "A", "K", "k", "N", "n", "d"),
    ),
    "horizon": ("T", "n_rounds", "num_rounds", "rounds", "time_horizon", "n_steps", "num_steps"),
    "step": ("eta", "lr", "learning_rate", "step_size", "stepsize", "rate"),
    "explore": ("exploration", "exploration_rate"),
    "share": ("alpha", "share_rate", "mixing_rate"),
    "prior": ("pi", "initial_weights", "prior_weights"),
    "seed": ("random_state", "random_seed"),
    "noise": ("sigma",),
    "switches": ("n_switches", "num_switches"),
}
_AMBIGUOUS = dict.fromkeys(("gamma", "epsilon", "eps"), ("step", "explore", "share"))


def find_role(subject: Subject, name: str) -> str:
    """The role that an argument of this name would take: from `--bind`, a synonym, or else the name."""
    return subject.bindings.get(name) or next(
        (role for role, names in SYNONYMS.items() if name in names), name
    )


def _may_bind(subject: Subject, name: str, role: str) -> bool:
    """A default such as `T=1.0` or `n_steps=20` is a temperature or an iteration count, not a horizon."""
    default = subject.parameters[name].default if name in subject.parameters else None
    return role != "horizon" or not isinstance(default, int | float) or default >= 100


def _find_ambiguous_arguments(subject: Subject, roles: set[str]) -> dict[str, Sequence[str]]:
    """The possible roles of each such argument that is required, or that may be a rate which none takes."""
    taken = {find_role(subject, name) for name in subject.parameters}
    # A claim that offers both the step and the exploration derives one from the other.
    unfilled = roles - taken - ({"step", "explore"} if taken & {"step", "explore"} else set())
    ambiguous: dict[str, Sequence[str]] = {}
    for name in subject.parameters.keys() & _AMBIGUOUS.keys() - roles:
        choices = [role for role in _AMBIGUOUS[name] if role in unfilled]
        if choices or subject.parameters[name].default is inspect.Parameter.empty:
            ambiguous[name] = choices or [role for role in _AMBIGUOUS[name] if role not in taken]
    return ambiguous


def generate_array_converters() -> Iterator[Callable[[Any], Any] | None]:
    """None for NumPy, then a conversion to each library that the subject has loaded by then."""
    yield None
    if torch := sys.modules.get("torch"):
        yield from (partial(torch.tensor, dtype=dtype) for dtype in (torch.float32, torch.float64))
    if jax := sys.modules.get("jax"):
        yield jax.numpy.asarray


class LearnerBuilder:
    """Offers a subject the arguments `roles`. Raises `SetupError` if it needs any other."""

    def __init__(
        self, subject: Subject, roles: Collection[str], *, is_bandit: bool, needs_strategy: bool
    ) -> None:
        self.subject, self.is_bandit, self.needs_strategy = subject, is_bandit, needs_strategy
        self.interface: Interface | None = None
        self.convert_array: Callable[[Any], Any] | None = None
        """Applied to each array that the learner is given, if it does not take NumPy's."""
        synonyms = {
            role: [name for name in SYNONYMS.get(role, ()) if _may_bind(subject, name, role)]
            for role in roles
        }
        bound = subject.bind_roles(synonyms, _find_ambiguous_arguments(subject, set(roles)))
        self.parameters = {role: subject.parameters[name] for name, role in bound.items()}
        """The subject's parameter for each role that it takes."""

    def build_learner(self, arguments: Mapping[str, Any], *, seeds_globals: bool = True) -> Methods:
        """Seed the global generators, and build. Raises `LearnerError` if the subject raises."""
        convert = self.convert_array
        try:
            if seeds_globals:
                seed_globals(arguments["seed"])
            arrays = {
                name: (convert or np.array)(value)
                for name, value in arguments.items()
                if isinstance(value, np.ndarray)
            }
            learner = self.subject(**{**arguments, **arrays})
        except CRASHES as error:
            self.subject.raise_if_missing_dependency(error)
            raise LearnerError(0, error) from None
        if self.interface is None:
            self.interface = find_interface(
                self.subject, learner, is_bandit=self.is_bandit, needs_strategy=self.needs_strategy
            )
        try:
            methods = self.interface.get_methods(learner)
        except CRASHES as error:
            raise LearnerError(1, error) from None
        if convert is None:
            return methods
        update = methods.update
        return replace(methods, update=lambda *given: update(*given[:-1], convert(given[-1])))


@dataclass(frozen=True, kw_only=True)
class FunctionalLearner:
    """The subject that `make_learner` returns."""

    init: Callable[..., Any]
    predict: Callable[..., Any]
    update: Callable[..., Any]

    def __post_init__(self) -> None:
        """A result names the subject by the file and the name of `update`."""
        name = f"make_learner({getattr(self.update, '__name__', 'update')})"
        vars(self).update(__name__=name, __qualname__=name, __module__=getattr(self.update, "__module__", ""))

    def _list_parameters(self) -> list[list[inspect.Parameter]]:
        """For each function, the parameters that are filled by name."""
        init, predict, update = (
            [*inspect.signature(each).parameters.values()] for each in (self.init, self.predict, self.update)
        )
        known = {*SYNONYMS, *_AMBIGUOUS, *(each.name for each in init)}.union(*SYNONYMS.values())
        # A third argument is the payoff of a bandit, unless it is a parameter.
        is_bandit = (
            len(update) > 2
            and update[2].name not in known
            and update[2].kind is not update[2].KEYWORD_ONLY
            and update[2].default is update[2].empty
        )
        groups = init, predict[1:], update[3 if is_bandit else 2 :]
        return [
            [each for each in group if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
            for group in groups
        ]

    @property
    def __signature__(self) -> inspect.Signature:
        by_name = {each.name: each for group in reversed(self._list_parameters()) for each in group}
        return inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in by_name.values()])

    def __call__(self, **values: Any) -> SimpleNamespace:
        init, predict, update = (
            partial(function, **{each.name: values[each.name] for each in group if each.name in values})
            for function, group in zip(
                (self.init, self.predict, self.update), self._list_parameters(), strict=True
            )
        )
        state = init()

        def update_state(*feedback: Any) -> None:
            nonlocal state
            state = update(state, *feedback)

        return SimpleNamespace(strategy=lambda: predict(state), update=update_state)


def make_learner(
    *, init: Callable[..., Any], predict: Callable[..., Any], update: Callable[..., Any]
) -> FunctionalLearner:
    """Make a subject of pure functions. Each also receives any parameter that it names, such as `step`.

    Args:
        init: Returns the first state.
        predict: From the state to the (A,) strategy.
        update: From `(state, payoffs)`, or `(state, action, payoff)` for a bandit, to the next state.

    Returns:
        A builder to pass to `check`, or to name on the command line.
    """
    return FunctionalLearner(init=init, predict=predict, update=update)
