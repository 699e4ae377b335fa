import gc
import sys
from pathlib import Path

import click
lazy from rich.console import Console

from lemmacheck.cli._shared import EXIT_STATUS, json_option
lazy from lemmacheck.properties.engine.storage import write_json
lazy from lemmacheck.proving import prove


@click.command("prove")
@click.argument("targets", nargs=-1, metavar="[ID|FILE.py[:NAME] ...]")
@click.option(
    "--goal", metavar="TEXT", multiple=True, help='A relation to prove, such as "x*(1 - x) <= 1/4".'
)
@click.option("--given", metavar="TEXT", multiple=True, help="A hypothesis of --goal. Repeatable.")
@json_option
def command(
    targets: tuple[str, ...], goal: tuple[str, ...], given: tuple[str, ...], json_path: Path | None
) -> None:
    """Check proofs, or search for a proof or a counterexample.

    Each built-in ID, such as regret-sharp, and each statement of FILE.py is proved with the lemmas under it.
    With no argument, every built-in statement is, apart from the claims that are marked false.

    In --goal and --given, a bare name is a real number, and x[a] is a vector of any length, sum(1, a).
    sum(e, a), max(e, a) and min(e, a) bind an index, and a free index means "for all". The other functions
    are exp, log, sqrt, abs, and max and min of values.

    Exit status: 0 proved, 1 refuted, 2 bad input, 3 not proved.
    """
    # SymPy's caches hold many long-lived objects, which the default thresholds would scan again and again.
    gc.set_threshold(200_000, 50, 100)
    if len(goal) > 1:
        raise click.UsageError("Give --goal once. Hypotheses go in --given.")
    proofs = prove(*targets, goal=goal[0] if goal else None, given=given)
    try:
        if json_path is not None:
            write_json(json_path, proofs)
    finally:
        Console().print(proofs)
        click.echo(proofs.format_found_proofs(), nl=False)
    sys.exit(EXIT_STATUS[proofs.verdict])
