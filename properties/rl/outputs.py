"""Converts what a subject returned to an array, or says what is wrong with it."""

import sys
from typing import Any

import numpy as np

from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.rl.batches import Array, Mask


class OutputError(Exception):
    """The subject raised, or returned something that cannot be compared."""

    def __init__(self, detail: str, cause: str = "", raised: bool = False) -> None:
        super().__init__(detail)
        self.failure, self.raised = Failure(detail, cause), raised


def build_crash_error(subject: Subject, error: BaseException, verb: str = "raised") -> OutputError:
    """Describe the subject's `error`. Raises `SetupError` if it is a missing module or file."""
    subject.raise_if_missing_dependency(error)
    return OutputError(f"{verb} {describe_crash(error)}", raised=True)


def convert_output(output: Any) -> Array:
    """A float64 copy of an array of any library, or of nested lists of them. Raises `OutputError`."""
    torch = sys.modules.get("torch")

    def detach_tensors(item: Any) -> Any:
        if torch and isinstance(item, torch.Tensor):
            return (item.double() if item.is_floating_point() else item).numpy(force=True)
        return [detach_tensors(each) for each in item] if torch and isinstance(item, list | tuple) else item

    try:
        return np.asarray(detach_tensors(output)).astype(np.float64, casting="same_kind")
    except TypeError, ValueError, RuntimeError:
        found = "None" if output is None else f"a {type(output).__name__}"
        raise OutputError(f"returned {found}, not an array of real numbers") from None


def read_output(output: Any, shape: tuple[int, ...], is_checked: Mask | bool = True) -> Array:
    """Convert `output`, and require `shape` and finite entries where `is_checked`. Raises `OutputError`.

    The shape () stands for one number, in any shape.
    """
    array = convert_output(output)
    if array.shape != shape and (shape or array.size != 1):
        found = f"a tuple of {len(output)}" if isinstance(output, tuple) else f"shape {array.shape}"
        expected = f"shape {shape}" if shape else "one number"
        raise OutputError(f"returned {found}, not {expected}", _explain_shape(array.shape, shape))
    array = array.reshape(shape)
    if (is_invalid := ~np.isfinite(array) & is_checked).any():
        index = np.argwhere(is_invalid)[0].tolist()
        raise OutputError(
            f"returned {array[tuple(index)]}" + (f" at {index}" if index else ""),
            "An overflow, or a division or logarithm at zero.",
        )
    return array


def _explain_shape(actual: tuple[int, ...], expected: tuple[int, ...]) -> str:
    if not expected:
        return "The loss is not reduced. Return its mean or its sum."
    if actual == tuple(size for size in expected if size != 1):
        return "A `squeeze()` drops every axis of length 1. Name the axis."
    if actual == expected[:1] * 2:
        return "Shapes (N,) and (N,1) broadcast to (N,N)."
    return "The result's axes are transposed." if actual == expected[::-1] else ""
