from pathlib import Path
from typing import Any

import click

from lemmacheck.cli._shared import bind_option, exit_with_result, json_option
lazy from lemmacheck.api import replay


@click.command("replay")
@click.argument("counterexample", metavar="COUNTEREXAMPLE.json")
@click.argument("subject", metavar="FILE.py:NAME")
@click.option("--claim", metavar="FILE.py:NAME", help="The claim, unless it is built in.")
@click.option("--reference", metavar="FILE.py:NAME", help="The reference, if the check had one.")
@click.option("--family", metavar="FILE.py:NAME", help="The family, if the check had one of your own.")
@bind_option
@json_option
def command(counterexample: str, subject: str, json_path: Path | None, **code: Any) -> None:
    """Run a saved counterexample again, on the same code or a repaired one."""
    exit_with_result(replay(counterexample, subject, isolate=True, **code), json_path)
