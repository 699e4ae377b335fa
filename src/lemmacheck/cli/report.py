import sys
from pathlib import Path
from typing import Any

import click
lazy from rich.console import Console

from lemmacheck.cli._shared import EXIT_STATUS, json_option
lazy from lemmacheck.properties.engine.storage import write_json
lazy from lemmacheck.reporting.outputs import PAGE_FILE, require_output_directory
lazy from lemmacheck.reporting.publishing import report
lazy from lemmacheck.reports.summary import render_terminal_summary


@click.command("report")
@click.argument("results", nargs=-1, metavar="[RESULT.json ...]")
@click.option("--out", default="lemmacheck-report", metavar="DIR", help="[default: lemmacheck-report]")
@click.option(
    "--effort",
    type=click.Choice(["quick", "standard", "thorough"]),
    help="[default: standard]",
)
@click.option("--seed", type=int, help="One seed gives one result, however it is spread. [default: 0]")
@click.option("--jobs", type=int, help="How many processes to use. [default: one a core, up to 8]")
@click.option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at this address.")
@json_option
def command(results: tuple[str, ...], out: str, json_path: Path | None, **options: Any) -> None:
    """Write a report: one HTML page, results.json and summary.md.

    Each RESULT.json comes from the --json of another command, or is an earlier results.json. With none, it
    proves every statement and checks lemmacheck's own code.
    """
    if json_path is not None:
        require_output_directory(Path(out), [json_path])
    published = report(*results, out=out, **options)
    Console(soft_wrap=True).print(render_terminal_summary(published))
    click.echo(f"\n  Open {click.format_filename(Path(out, PAGE_FILE))}")
    if json_path is not None:
        write_json(json_path, published)
    sys.exit(EXIT_STATUS[published.verdict])
