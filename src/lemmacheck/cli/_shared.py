"""Options and output that several commands share."""

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

import click
lazy from rich.console import Console

lazy from lemmacheck.properties.engine.results import Result
lazy from lemmacheck.properties.engine.storage import (
    STANDARD_OUTPUT,
    require_output,
    reserve_standard_output,
    write_json,
)
lazy from lemmacheck.reports.terminal import render_result

type Command = Callable[..., Any]
EXIT_STATUS = {"holds": 0, "refuted": 1, "inconclusive": 3}
RANGE = "VALUE|LOW:HIGH"


def json_option(command: Command) -> Command:
    """Add `--json`, as `json_path`. It may not name any file among the command's other arguments."""

    @click.option(
        "--json", "json_path", type=click.Path(path_type=Path), help="Write the result here; - is stdout."
    )
    @wraps(command)
    def run_command(json_path: Path | None, **arguments: Any) -> Any:
        if json_path is not None:
            values = [
                each
                for value in arguments.values()
                for each in (value if isinstance(value, tuple) else [value])
            ]
            names = [
                name
                for value in values
                if isinstance(value, str)
                for name in (value, value.rpartition(":")[0])
            ]
            paths = [value for value in values if isinstance(value, Path)]
            require_output(json_path, "result", [*paths, *filter(os.path.isfile, names)])
        with reserve_standard_output() if json_path and json_path == STANDARD_OUTPUT else nullcontext():
            return command(json_path=json_path, **arguments)

    return run_command


def parse_assignments(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str] | None:
    """The callback of a repeatable `NAME=VALUE` option."""
    assignments: dict[str, str] = {}
    for text in values:
        name, _equals, value = (part.strip() for part in text.partition("="))
        if not name.isidentifier() or not value or assignments.setdefault(name, value) != value:
            raise click.BadParameter(f"{text!r} must have the form {option.metavar}, with each NAME once.")
    return assignments or None


bind_option = click.option(
    "--bind",
    "bindings",
    multiple=True,
    metavar="NAME=ROLE",
    callback=parse_assignments,
    help="The subject's argument or method NAME has this role. Repeatable.",
)
set_option = click.option(
    "--set",
    "parameters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_assignments,
    help="A parameter, as a value, LOW:HIGH or a formula. Repeatable.",
)


def exit_with_result(result: Result, json_path: Path | None) -> NoReturn:
    """Store a result if asked, show it, and exit with its verdict's status."""
    try:
        if json_path is not None:
            write_json(json_path, result)
    finally:
        Console(soft_wrap=True).print(render_result(result))
    sys.exit(EXIT_STATUS[result.verdict])
