"""The code under test, and the binding of its arguments and methods to roles."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import CodeType, FrameType
from typing import Any

from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.engine.errors import SetupError, build_name_error
from lemmacheck.properties.engine.loading import format_address, load_object, resolve_address


def _is_value(returned: object) -> bool:
    """The methods of a number, an array or a standard container are not the subject's code."""
    kind = type(returned)
    return hasattr(kind, "__array__") or kind.__module__.partition(".")[0] in sys.stdlib_module_names


@dataclass(eq=False)
class Subject:
    """Calling it calls the user's class or function, with the keywords that its signature takes."""

    name: str
    """`FILE.py:NAME` or `package.module:NAME`, as the command line would take it."""
    source: str | Callable[..., Any]
    """The callable or its address. An address is imported on first use."""
    bindings: Mapping[str, str] = field(default_factory=dict)
    """The user's `--bind`: a role for each name."""
    bound_roles: dict[str, str] = field(default_factory=dict)
    """The role of each argument and method that has been bound."""
    unset_arguments: list[str] = field(default_factory=list)
    case_parameters: Mapping[str, Any] = field(default_factory=dict)
    """Offered on every call, beside the call's own keywords."""
    argument_roles: dict[str, str] | None = None
    _returned_types: set[type] = field(default_factory=set)
    _returned_code: set[CodeType] = field(default_factory=set)

    @classmethod
    def of(cls, given: str | Callable[..., Any] | Subject) -> Subject:
        """Return the subject for a class, a function or an address."""
        if isinstance(given, Subject):
            return given
        if isinstance(given, str):
            return cls(given, resolve_address(given))
        if not callable(given):
            raise SetupError(
                f"The subject is a {type(given).__name__} object. Pass the class or function itself, "
                "not an instance: a check builds many fresh ones."
            )
        return cls(format_address(given), given)

    def __reduce__(self) -> tuple[Any, ...]:
        return Subject, (self.name, self.source, self.bindings)

    def with_target(self, given: str | Callable[..., Any]) -> Subject:
        """Return another subject, such as a reference, under the same bindings."""
        return replace(Subject.of(given), bindings=self.bindings, bound_roles=self.bound_roles)

    @cached_property
    def target(self) -> Callable[..., Any]:
        target = load_object(self.source, "subject") if isinstance(self.source, str) else self.source
        if not callable(target):
            raise SetupError(f"{self.name} is a {type(target).__name__} object. Name a class or a function.")
        return target

    def forget_target(self) -> None:
        """Load an address again on its next use."""
        vars(self).pop("target", None)

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """The named parameters of its signature, less those that a `functools.partial` has set."""
        target = self.target
        # A torch module's `__call__` takes anything, and passes it to `forward`.
        code = target if isinstance(target, type) else getattr(target, "forward", target)
        try:
            signature = inspect.signature(code, annotation_format=Format.FORWARDREF)
        except TypeError, ValueError:
            raise SetupError(f"{self.name} has no readable signature. Wrap it in a function.") from None
        fixed = target.keywords if isinstance(target, partial) else {}
        return {
            name: parameter
            for name, parameter in signature.parameters.items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) and name not in fixed
        }

    def bind_roles(
        self, roles: Mapping[str, Collection[str]], ambiguous: Mapping[str, Sequence[str]] | None = None
    ) -> dict[str, str]:
        """Give each argument its role, for every later call.

        Args:
            roles: The synonyms of each role that can be filled. `--bind` goes first, then a role's own name.
            ambiguous: The possible roles of each name that needs a `--bind`.

        Returns:
            The role of each argument that has one. Raises `SetupError` if a required argument has none.
        """
        self.argument_roles = self._match_arguments(list(self.parameters), roles, ambiguous or {})
        return self.argument_roles

    def _match_arguments(
        self, names: list[str], roles: Mapping[str, Collection[str]], ambiguous: Mapping[str, Sequence[str]]
    ) -> dict[str, str]:
        matched = {name: self.bindings[name] for name in names if name in self.bindings}
        for role in matched.values():
            if role not in roles:
                raise build_name_error("role for --bind called", role, roles)
        matched |= {
            name: name for name in names if name in roles and name not in (*matched, *matched.values())
        }
        for name in names:
            if name in ambiguous and name not in matched:
                choices = " or ".join(f"--bind {name}={role}" for role in ambiguous[name])
                raise SetupError(f"The argument {name!r} of {self.name} is ambiguous. Add {choices}.")
            free_roles = [role for role in roles if name in roles[role] and role not in matched.values()]
            if name not in matched and free_roles:
                matched[name] = free_roles[0]
        for name in names:
            if name not in matched and self.parameters[name].default is inspect.Parameter.empty:
                raise SetupError(
                    f"{self.name} needs an argument {name!r}, which this check cannot fill. Add --bind "
                    f"{name}=ROLE with one of the roles {', '.join(roles)}, or --set {name}=VALUE."
                )
        self.bound_roles.update(matched)
        self.unset_arguments[:] = [name for name in names if name not in matched]
        return {name: matched[name] for name in names if name in matched}

    def find_method(self, instance: object, role: str, synonyms: Sequence[str] = ()) -> Any:
        """Return the attribute of `instance` that `--bind`, `role` or a synonym names, or None."""
        explicit = [name for name, bound_role in self.bindings.items() if bound_role == role]
        for name in (*explicit, role, *synonyms):
            if (
                self.bindings.get(name, role) == role
                and (method := getattr(instance, name, None)) is not None
            ):
                self.bound_roles[name] = role
                return method
        return None

    def require_method(self, instance: object, role: str, synonyms: Sequence[str] = ()) -> Any:
        """`find_method`, which raises `SetupError` if there is no such method."""
        if (method := self.find_method(instance, role, synonyms)) is None:
            raise SetupError(f"What {self.name} returned has no method {role}. Name one: --bind NAME={role}.")
        return method

    def raise_if_missing_dependency(self, error: BaseException) -> None:
        """Raise `SetupError` for a missing module or file, which says nothing about the claim."""
        if isinstance(error, ImportError | FileNotFoundError):
            raise SetupError(f"{self.name} could not load what it needs. {describe_crash(error)}") from None

    def __call__(self, /, *arguments: Any, **values: Any) -> Any:
        """Call the target with `arguments` by position, and each of `values` whose role it takes."""
        values = {**self.case_parameters, **values}
        roles = self.argument_roles
        if roles is None:
            roles = self._match_arguments(
                list(self.parameters)[len(arguments) :], dict.fromkeys(values, ()), {}
            )
        keywords = {name: values[role] for name, role in roles.items() if role in values}
        positional = [
            keywords.pop(name, parameter.default)
            for name, parameter in list(self.parameters.items())[len(arguments) :]
            if parameter.kind is parameter.POSITIONAL_ONLY
        ]
        returned = self.target(*arguments, *positional, **keywords)
        if inspect.isfunction(returned):
            self._returned_code.add(returned.__code__)
        elif type(returned) not in self._returned_types and not _is_value(returned):
            self._returned_types.add(type(returned))
            members = [member for base in type(returned).__mro__ for member in vars(base).values()]
            functions = [member.fget if isinstance(member, property) else member for member in members]
            self._returned_code.update(each.__code__ for each in functions if inspect.isfunction(each))
        return returned

    def is_own_frame(self, frame: FrameType, caller: FrameType | None) -> bool:
        """Return whether `frame` is a call of the target, or of a method of something that it returned."""
        if caller is not None and caller.f_code is Subject.__call__.__code__:
            return not frame.f_globals.get("__name__", "").startswith((__package__, "functools"))
        return frame.f_code in self._returned_code
