import sys
from pathlib import Path

import click
lazy from rich.console import Console

from lemmacheck.cli._shared import EXIT_STATUS, json_option
lazy from lemmacheck.properties.engine.storage import write_json
lazy from lemmacheck.reporting.explaining import explain


@click.command("explain")
@click.argument("id", required=False, metavar="[ID|FILE.py[:NAME]]")
@click.option("--seed", type=int, default=0, help="Of the lesson's searches. [default: 0]")
@json_option
def command(id: str | None, seed: int, json_path: Path | None) -> None:
    """Show the lesson on a statement or a check.

    It has the statement, its checked proof, the code beside its formula, the property that tests it, and a
    faulty version with its counterexample. For a false claim it runs the search that refutes it. FILE.py
    gives statements of your own. With no argument, it lists the lessons.
    """
    explanation = explain(id, seed=seed)
    if (console := Console()).is_terminal:
        console.print(explanation)
    else:
        click.echo(explanation)
    report = explanation.report
    if json_path is not None:
        write_json(json_path, report)
    sys.exit(EXIT_STATUS[report.verdict] if report.steps else 0)
