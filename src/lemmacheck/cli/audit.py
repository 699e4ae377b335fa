from pathlib import Path
from typing import Any

import click

from lemmacheck.cli._shared import exit_with_result, json_option, set_option
lazy from lemmacheck.api import audit


@click.command("audit")
@click.argument("log")
@click.option("--claim", required=True, help="A claim about a learner, or your own as FILE.py:NAME.")
@click.option("--step", metavar="VALUE", help="The learner's step. May be a formula in T and A.")
@click.option("--explore", metavar="VALUE", help="For exp3-explore. May be a formula in T and A.")
@set_option
@click.option("--bound", metavar="FORMULA", help='For regret, such as "sqrt(T*A)".')
@click.option("--reference", metavar="FILE.py:NAME", help="For reference: the plain learner to match.")
@click.option("--losses", is_flag=True, help="The log holds losses, whatever its columns are named.")
@click.option("--payoff-range", metavar="LOW:HIGH", help="[default: 0:1]")
@click.option("--feedback", type=click.Choice(["full", "bandit", "noisy"]), help="[default: as the log]")
@click.option("--comparator", type=click.Choice(["fixed", "switching", "swap"]), help="[default: fixed]")
@click.option("--domain", type=click.Choice(["ball", "simplex"]), help="For ogd.")
@click.option(
    "--horizon", metavar="VALUE|LOW:HIGH", help="Where --bound is claimed. [default: the last round]"
)
@click.option("--actions", metavar="VALUE", help="Refuse a log with another number of actions.")
@json_option
def command(log: str, claim: str, json_path: Path | None, **options: Any) -> None:
    """Check a run that was recorded anywhere, in any language.

    \b
    LOG is a CSV, .jsonl or .parquet file with a row for each round, from the first:
      prob_0, prob_1, …, payoff_0, payoff_1, …     full feedback
      prob_0, prob_1, …, action, payoff            bandit feedback
    or an .npz with the arrays strategies, payoffs and optionally actions.
    """
    exit_with_result(audit(log, claim, **options), json_path)
