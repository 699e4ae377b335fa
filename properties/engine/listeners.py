"""Tells listeners, such as the pytest plugin, of each result."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel

type Role = Literal["check", "experiment", "property", "false-claim", "faulty"]
"""A check is also a replay or an audit. The last two roles are meant to be refuted."""

listeners: list[Callable[[Any, Role], None]] = []


def announce(result: BaseModel, role: Role = "check") -> None:
    """Call every listener with a finished result: of a check, or of `prove`."""
    for listener in listeners:
        listener(result, role)
