"""One result with its role in a report."""

import shlex
from typing import Any, Self

from lemmacheck.properties.engine.listeners import Role
from lemmacheck.properties.engine.options import Options, format_flag
from lemmacheck.properties.engine.results import Record, Result, Step, Verdict
from lemmacheck.reports.lessons.notes import find_check_key
from lemmacheck.reports.terminal import format_replay_command, printable


class Entry(Record):
    role: Role = "check"
    origin: str = ""
    """The pytest node id, experiment id or check id that produced the result."""
    result: Result

    def copy_with(self, **changes: Any) -> Self:
        """Return a copy in which the fields `changes` of `result` are replaced."""
        return self.model_copy(update={"result": self.result.model_copy(update=changes)})

    @property
    def expects_refutation(self) -> bool:
        return self.role in ("false-claim", "faulty")

    @property
    def is_from_test(self) -> bool:
        return "::" in self.origin

    @property
    def is_builtin(self) -> bool:
        """Whether both the subject and the search are the package's own."""
        is_user_search = self.result.claim_address or (self.role == "check" and self.is_from_test)
        return self.result.subject.startswith("lemmacheck.") and not is_user_search

    @property
    def sort_key(self) -> tuple[bool, int]:
        """The user's entries sort first, and within each group the worst verdict does."""
        return self.is_builtin, ("refuted", "inconclusive", "holds").index(self.verdict)

    @property
    def verdict(self) -> Verdict:
        """The result's verdict or, if a refutation is expected, "holds" when it was found."""
        if self.expects_refutation:
            return "holds" if self.result.verdict == "refuted" else "inconclusive"
        return self.result.verdict

    @property
    def lesson_id(self) -> str:
        """The id of the lesson that runs this search."""
        is_named = self.role == "experiment" or (self.result.kind != "property" and not self.is_from_test)
        return self.origin if is_named else self.result.claim

    @property
    def decisive_step(self) -> Step | None:
        """The first step with the result's verdict or, if the result holds, the last step."""
        steps = [step for step in self.result.steps if step.verdict == self.result.verdict]
        return steps[-1 if self.result.verdict == "holds" else 0] if steps else None

    def list_lesson_checks(self) -> list[str]:
        """Return the ids of the result's checks, except those that a user's claim defines.

        Such a check has no lesson, even if its id is also that of a statement.
        """
        return [
            step.id
            for step in self.result.steps
            if not (self.result.claim_address and step.description) or find_check_key(step.id)
        ]

    def format_replay_command(self) -> str:
        """Return the shell command or Python call that reproduces the counterexample, or ""."""
        result = self.result
        if result.kind == "audit":
            path, flags = _escape_path(result.subject), _list_flags(result.options)
            return _join_command("lemmacheck", "audit", path, f"--claim={result.claim}", *flags)
        if self.role != "check" and not self.is_from_test:
            return _join_command("lemmacheck", "explain", self.lesson_id, "--seed", str(result.options.seed))
        if command := format_replay_command(result):
            return printable(command)
        if self.is_from_test:
            return _join_command("pytest", _escape_path(self.origin))
        if result.counterexample is None:
            return ""
        source = repr(result.saved) if result.saved else "result.counterexample"
        return f"lemmacheck.replay({source}, {'subject, claim' if result.claim_address else 'subject'})"


def _list_flags(options: Options) -> list[str]:
    flags = []
    for name, value in options.model_dump(exclude_defaults=True).items():
        if isinstance(value, dict):
            flags += [f"{format_flag(name)}={key}={text}" for key, text in value.items()]
        else:
            flags.append(format_flag(name) if value is True else f"{format_flag(name)}={value}")
    return flags


def _join_command(*arguments: str) -> str:
    return printable(shlex.join(arguments))


def _escape_path(path: str) -> str:
    """Keep a leading hyphen from being parsed as an option."""
    return f"./{path}" if path.startswith("-") else path
