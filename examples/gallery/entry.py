"""A subject of the gallery, with the claim that it makes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    subject: Callable[..., Any]
    claim: str
    options: dict[str, Any] = field(default_factory=dict)
    breaks: str | None = None
    """For a faulty subject, a check that must be refuted."""

    def __str__(self) -> str:
        return f"{self.subject.__name__}-{self.claim}"
