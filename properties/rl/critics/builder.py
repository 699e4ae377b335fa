"""Builds and calls a user's critic. A batch is one array of shape (3, B, T): states, actions and rewards."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, override

import numpy as np
import torch
from pydantic import ConfigDict, Field
from torch.overrides import TorchFunctionMode

from lemmacheck.properties.engine.claim import Case
from lemmacheck.properties.engine.crashes import CRASHES
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import MAX_ACTIONS
from lemmacheck.properties.engine.seeding import seed_globals
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.rl.batches import Array, Precision
from lemmacheck.properties.rl.outputs import OutputError, build_crash_error, read_output

INPUT_NAMES = ("state", "action", "reward")
SIZE_HINT = "If its size is fixed, pin --actions, and wrap it so that it gets `state % STATES`."
_INTERFACE = "It must build something that is called as critic(state, action, reward)."
type Count = Annotated[int, Field(ge=1, le=MAX_ACTIONS)]


class Build(Case):
    """The arguments and the seed that determine a critic. Every case of the claim extends it."""

    model_config = ConfigDict(extra="forbid")

    states: Count
    actions: Count
    seed: int = Field(ge=0, lt=2**63)
    discount: float | None = Field(default=None, ge=0, le=1, exclude_if=lambda value: value is None)

    def get_build_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Build.model_fields}

    def get_coverage(self, row_count: int, step_count: int) -> dict[str, float]:
        return {"states": self.states, "actions": self.actions, "B": row_count, "T": step_count}

    def describe_build(self) -> str:
        values = {
            "states": self.states,
            "actions": self.actions,
            "discount": self.discount,
            **self.parameters,
        }
        return "Critic: " + ", ".join(
            f"{name} = {value:g}" for name, value in values.items() if value is not None
        )


class _HalfPrecisionDetector(TorchFunctionMode):
    """Inspects what torch's functions return, since a critic's own result may have been cast back."""

    is_detected = False

    @override
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        for each in result if isinstance(result, tuple) else (result,):
            self.is_detected |= getattr(each, "dtype", None) in (torch.float16, torch.bfloat16)
        return result


@dataclass(frozen=True)
class CriticFactory:
    """The subject, and the calling convention of the critics that it builds."""

    subject: Subject
    precision: Precision = "float32"
    autograd: bool = False
    half_precision: bool = False
    """Whether the critic computes in float16 or bfloat16, in any part."""
    flag_type: str | None = None
    """The type of `terminated` that `compute_loss` accepts, or None if there is no `compute_loss`."""

    def build_critic(self, build: Build) -> Critic:
        """Return a fresh critic. Raises `OutputError` if the subject raises."""
        seed_globals(build.seed)
        try:
            with torch.inference_mode(False):
                instance = self.subject(
                    **build.parameters, states=build.states, actions=build.actions, discount=build.discount
                )
        except CRASHES as error:
            raise build_crash_error(self.subject, error, "building the critic raised") from None
        _require_critic(self.subject.name, instance)
        return Critic(self, instance)


def probe_convention(subject: Subject, builds: Sequence[Build], step_count: int) -> CriticFactory:
    """Find the rewards' type, the flags' type and the autograd mode, which the interface leaves open.

    Raises `SetupError` if the critic raises at every size and under every convention.
    """
    batch, errors = np.zeros((4, 2, step_count)), []
    batch[1, :, 1::2] = batch[2, :, ::2] = 1
    for build in builds:
        for factory in (
            CriticFactory(subject),
            CriticFactory(subject, autograd=True),
            CriticFactory(subject, "float64"),
        ):
            try:
                (critic := factory.build_critic(build)).predict_values(batch)
            except OutputError as error:
                if not error.raised:
                    return factory
                errors.append(error)
                continue
            with _HalfPrecisionDetector() as detector, suppress(OutputError):
                critic.predict_values(batch)
            factory = replace(factory, half_precision=detector.is_detected)
            if subject.find_method(critic.instance, "compute_loss") is None:
                return factory
            for flag_type in ("bool", factory.precision) if build.discount is not None else ():
                with suppress(OutputError):
                    typed = replace(factory, flag_type=flag_type)
                    Critic(typed, critic.instance).compute_loss(batch, build.discount or 0.0)
                    return typed
            return replace(factory, flag_type="bool")
    raise SetupError(
        f"{subject.name} failed at every size, on rows of T = {step_count}, so nothing was checked: "
        f"{errors[0].failure.detail}. If it is built for one length, give --horizon LENGTH. {SIZE_HINT}"
    )


def _require_critic(name: str, instance: Any) -> None:
    if isinstance(instance, type):
        raise SetupError(f"{name} returned a class, not an instance of it. {_INTERFACE}")
    if not callable(instance):
        raise SetupError(f"{name} returned a {type(instance).__name__}, which cannot be called. {_INTERFACE}")
    if isinstance(instance, torch.nn.Module) and type(instance).__call__ is torch.nn.Module.__call__:
        if getattr(instance.forward, "__func__", None) is torch.nn.Module.forward:
            raise SetupError(f"{name} built a module without a forward method. {_INTERFACE}")
        instance = instance.forward
    _require_signature(f"{name} built a critic", instance, INPUT_NAMES, _INTERFACE)


def _require_signature(prefix: str, function: Any, roles: Sequence[str], interface: str) -> None:
    try:
        bound = inspect.signature(function).bind(*roles)
    except TypeError as error:
        raise SetupError(f"{prefix} with the wrong signature ({error}). {interface}") from None
    except ValueError:
        return  # Compiled code may have no readable signature.
    # Given the actions as its rewards, a critic could see its own reward and still pass.
    for parameter, given in bound.arguments.items():
        if any(parameter in (role, role[0], f"{role}s") for role in INPUT_NAMES if role != given):
            raise SetupError(f"{prefix} whose {parameter!r} would be the {given}. {interface}")


@dataclass(frozen=True)
class Critic:
    """One built critic. Its methods raise `OutputError` for a crash or a malformed result."""

    factory: CriticFactory
    instance: Any

    def predict_values(self, batch: Array, seed: int = 0) -> Array:
        """Return the (B, T) predictions, with the global generators at `seed`."""
        return read_output(self._call_function(self.instance, batch[:3], seed), batch.shape[1:])

    def compute_loss(self, batch: Array, discount: float) -> float:
        """Return the critic's own loss on a (4, B, T) batch whose last plane is `terminated`."""
        subject, roles = self.factory.subject, (*INPUT_NAMES, "terminated", "discount")
        method = subject.find_method(self.instance, "compute_loss")
        _require_signature(
            f"{subject.name} has a compute_loss", method, roles, f"It is given {', '.join(roles)}."
        )
        return float(read_output(self._call_function(method, batch, 0, discount), ()))

    def _call_function(self, function: Callable[..., Any], batch: Array, seed: int, *scalars: float) -> Any:
        seed_globals(seed)
        types = ("int64", "int64", self.factory.precision, self.factory.flag_type)
        with torch.inference_mode(False), torch.set_grad_enabled(self.factory.autograd):
            tensors = [
                torch.tensor(plane.astype(each, order="C")) for plane, each in zip(batch, types, strict=False)
            ]
            try:
                return function(*tensors, *scalars)
            except CRASHES as error:
                raise build_crash_error(self.factory.subject, error) from None
