"""Calls a function with lists or with NumPy, torch or JAX arrays, and differentiates it where possible."""

import annotationlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
lazy import jax
lazy import torch

from lemmacheck.properties.rl.batches import format_literal

Arguments = dict[str, Any]
GetGradients = Callable[[], list[NDArray[Any]]]


class Backend:
    """NumPy. Arguments come as fresh NumPy arrays and Python numbers, and are converted for each call."""

    name: ClassVar = "NumPy arrays"
    constructor: ClassVar = "np.array({values}, dtype=np.{dtype})"
    has_gradients: ClassVar = False
    has_two_precisions: ClassVar = True
    compiles_each_shape: ClassVar = False

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def convert_array(self, array: NDArray[Any]) -> Any:
        return array if array.ndim else array[()]

    def convert_arguments(self, arguments: Arguments) -> Arguments:
        return {
            name: self.convert_array(each) if isinstance(each, np.ndarray) else each
            for name, each in arguments.items()
        }

    def format_argument(self, argument: Any) -> str:
        """Python source for one argument."""
        if not isinstance(argument, np.ndarray):
            return repr(argument)
        return self.constructor.format(values=format_literal(argument), dtype=argument.dtype)

    def call_function(self, arguments: Arguments) -> Any:
        return self.function(**self.convert_arguments(arguments))

    def differentiate_function(
        self, arguments: Arguments, names: Sequence[str], key: Any
    ) -> tuple[Any, GetGradients]:
        """Returns the output, or its item `key`, and a function for its gradient by each of `names`."""
        raise NotImplementedError


class ListBackend(Backend):
    name = "Python lists"
    constructor = "{values}"
    has_two_precisions = False

    def convert_array(self, array: NDArray[Any]) -> Any:
        return array.tolist()


class TorchBackend(Backend):
    name = "torch tensors"
    constructor = "torch.tensor({values}, dtype=torch.{dtype})"
    has_gradients = True

    def convert_array(self, array: NDArray[Any]) -> Any:
        return torch.from_numpy(array)

    def differentiate_function(
        self, arguments: Arguments, names: Sequence[str], key: Any
    ) -> tuple[Any, GetGradients]:
        with torch.inference_mode(False), torch.enable_grad():
            tensors = self.convert_arguments(arguments)
            leaves = [tensors[name].requires_grad_() for name in names]
            # Like a network's output, a copy may be changed in place. A leaf may not.
            output = self.function(**tensors | {name: tensors[name].clone() for name in names})
            output = output if key is None else output[key]

        def get_gradients() -> list[NDArray[Any]]:
            if isinstance(output, torch.Tensor) and output.requires_grad:
                output.backward()
            return [np.zeros(leaf.shape) if leaf.grad is None else leaf.grad.numpy() for leaf in leaves]

        return output, get_gradients


class JaxBackend(Backend):
    """Compiles the function once for each shape, unless it cannot be traced or unrolls a loop over time."""

    name = "JAX arrays"
    constructor = "jnp.array({values}, dtype=jnp.{dtype})"
    has_gradients = True
    has_two_precisions = False
    compiles_each_shape = True
    _MAX_UNROLLED_LENGTH = 8

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._programs: dict[Any, Callable[..., Any] | None] = {}
        self._short_line_count = 0
        self._is_unrolled = False

    def convert_array(self, array: NDArray[Any]) -> Any:
        return jax.device_put(array)

    def call_function(self, arguments: Arguments) -> Any:
        return self._run_program(self.function, arguments, ())

    def differentiate_function(
        self, arguments: Arguments, names: Sequence[str], key: Any
    ) -> tuple[Any, GetGradients]:
        def compute_gradients(**given: Any) -> Any:
            def compute_loss(leaves: list[Any]) -> Any:
                output = self.function(**given | dict(zip(names, leaves, strict=True)))
                output = output if key is None else output[key]
                return jax.numpy.sum(output), output

            return jax.grad(compute_loss, has_aux=True)([given[name] for name in names])

        gradients, output = self._run_program(compute_gradients, arguments, (*names, key))
        return output, lambda: list(map(np.asarray, gradients))

    def _run_program(self, function: Callable[..., Any], arguments: Arguments, tag: tuple[Any, ...]) -> Any:
        static = {name: each for name, each in arguments.items() if isinstance(each, int)}
        traced = {name: each for name, each in arguments.items() if name not in static}
        types = [(np.shape(each), getattr(each, "dtype", None)) for each in traced.values()]
        if (signature := (tag, *static.items(), *traced, *types)) not in self._programs:
            self._programs[signature] = self._compile_program(partial(function, **static), traced)
        if program := self._programs[signature]:
            return program(traced)
        # Without this, every call would compile each `scan` again.
        with jax.disable_jit():
            return function(**self.convert_arguments(arguments))

    def _compile_program(self, function: Callable[..., Any], traced: Arguments) -> Callable[..., Any] | None:
        is_long = max(max(np.shape(each), default=1) for each in traced.values()) > self._MAX_UNROLLED_LENGTH
        # If tracing fails, the eager call shows whether the function itself raises.
        with suppress(Exception):
            if not (is_long and self._is_unrolled):
                program = jax.jit(lambda given: function(**given)).trace(traced)
                line_count = str(program.jaxpr).count(" = ")
                if not is_long:
                    self._short_line_count = max(self._short_line_count, line_count)
                self._is_unrolled |= is_long and line_count > 2.5 * self._short_line_count > 0
                if not (is_long and self._is_unrolled):
                    compiled: Callable[..., Any] = program.lower().compile(
                        {"xla_backend_optimization_level": 0}
                    )
                    return compiled
        return None


_LIBRARIES = {"torch": TorchBackend, "jax": JaxBackend, "numpy": Backend}


def rank_backends(function: Callable[..., Any], needs_gradients: bool) -> Iterator[type[Backend]]:
    """Every usable backend, the likeliest first: those that the code names, then those of its module.

    torch comes last if nothing has imported it, unless gradients are needed and the code names no library.
    """
    while isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(getattr(function, "forward", function))
    scope: Mapping[str, Any] = getattr(function, "__globals__", {})
    ranking = [*_list_libraries(_list_references(function)), *_list_libraries([function, *scope.values()])]
    if needs_gradients and not ranking and find_spec("torch"):
        ranking = ["torch"]
    backends = [*map(_LIBRARIES.__getitem__, ranking), Backend, ListBackend]
    yield from dict.fromkeys(backends)
    for name, backend in _LIBRARIES.items():
        if backend not in backends and (name in sys.modules or (name == "torch" and find_spec(name))):
            yield backend


def _list_references(function: Any) -> list[Any]:
    """The globals that `function` names in its code and annotations, and those of its helpers."""
    references, functions = [], [function] if isinstance(function, FunctionType) else []
    for each in functions:
        annotations = annotationlib.get_annotations(each, format=annotationlib.Format.STRING)
        names = [*_list_names(each.__code__), *re.findall(r"\w+", " ".join(annotations.values()))]
        found = [each.__globals__.get(name) for name in names]
        with suppress(ValueError):
            found += [cell.cell_contents for cell in each.__closure__ or ()]
        references += found
        helpers = [
            item for item in found if isinstance(item, FunctionType) and item.__module__ == each.__module__
        ]
        functions.extend(item for item in dict.fromkeys(helpers) if item not in functions)
    return references


def _list_names(code: CodeType) -> list[str]:
    nested = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for each in nested for name in _list_names(each))]


def _list_libraries(objects: list[Any]) -> list[str]:
    modules = [each.__name__ if isinstance(each, ModuleType) else inspect.getmodule(each) for each in objects]
    roots = {str(getattr(module, "__name__", module)).partition(".")[0] for module in modules}
    return [name for name in _LIBRARIES if name in roots]
