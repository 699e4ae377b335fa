from pathlib import Path
from typing import Any

import click

from lemmacheck.cli._shared import RANGE, bind_option, exit_with_result, json_option, set_option
lazy from lemmacheck.api import check
lazy from lemmacheck.properties.engine.counterexamples import save_by_default


@click.command("check")
@click.argument("subject", metavar="FILE.py:NAME")
@click.option("--claim", required=True, help="A claim above, or your own as FILE.py:NAME.")
@bind_option
@set_option
@click.option("--fail-fast", is_flag=True, help="Stop after the first failure is shrunk.")
@click.option("--effort", type=click.Choice(["quick", "standard", "thorough"]), help="[default: standard]")
@click.option("--seed", type=int, help="One seed gives one result. [default: 0]")
@click.option("--time-limit", type=float, metavar="SECONDS", help="[default: 600; thorough: 4800]")
@click.option("--jobs", type=int, default=1, help="Processes for a thorough check.")
@click.option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at this address.")
@click.option("--save", type=click.Path(path_type=Path), help="The counterexample. [default: .lemmacheck/]")
@click.option("--actions", metavar=RANGE, help="Learners, critics. [default: 2:128]")
@click.option("--horizon", metavar=RANGE, help="Rounds or steps. [default: by effort]")
@click.option("--step", metavar=RANGE, help="Learners. May be a formula in T and A. [default: 0.001:2]")
@click.option("--explore", metavar=RANGE, help="Learners. May be a formula in T and A. [default: 0.01:1]")
@click.option("--bound", metavar="FORMULA", help='For regret, such as "sqrt(T*A)".')
@click.option("--reference", metavar="FILE.py:NAME", help="For reference: the plain learner to match.")
@click.option("--losses", is_flag=True, help="Learners: update receives losses.")
@click.option("--payoff-range", metavar="LOW:HIGH", help="Learners. [default: 0:1]")
@click.option("--feedback", type=click.Choice(["full", "bandit", "noisy"]), help="Learners. [default: full]")
@click.option("--environment", type=click.Choice(["adversarial", "iid"]), help="[default: adversarial]")
@click.option("--comparator", type=click.Choice(["fixed", "switching", "swap"]), help="[default: fixed]")
@click.option("--domain", type=click.Choice(["ball", "simplex"]), help="For ogd.")
@click.option("--discount", metavar=RANGE, help="RL code. [default: 0:1]")
@click.option("--lam", metavar=RANGE, help="RL code. [default: 0:1]")
@click.option("--axes", type=click.Choice(["BT", "TB", "T"]), help="RL code: the layout. [default: BT]")
@click.option("--output", type=click.Choice(["return", "advantage"]), help="RL code. [default: return]")
@click.option("--output-index", type=int, metavar="I", help="RL code: check this item of a tuple.")
@click.option("--unit-axis", is_flag=True, help="RL code: arrays end in an axis of length 1, as in (N,1).")
@click.option(
    "--omit",
    multiple=True,
    metavar="ROLE",
    help="RL code is never given this: terminated, truncated, next_value or integer_rewards.",
)
@click.option("--target", type=click.Choice(["max", "double", "soft"]), help="For q-target.")
@click.option(
    "--gradient",
    type=click.Choice(["semi", "residual", "caller", "none"]),
    help="For td-loss. [default: semi]",
)
@click.option("--loss", type=click.Choice(["square", "huber"]), help="For td-loss. [default: either]")
@click.option("--family", metavar="FAMILY", help="For meta-critic: the tasks of the floors.")
@click.option(
    "--min-gain", type=float, metavar="SHARE", help="For meta-critic: of the gap between the floors."
)
@json_option
def command(subject: str, claim: str, json_path: Path | None, **options: Any) -> None:
    """Search for a case on which your code breaks a claim.

    The subject is FILE.py:NAME or package.module:NAME.

    \b
    Learners:  hedge, hedge-prior, optimistic-hedge, adahedge, fixed-share, regret-matching,
               regret-matching-plus, ogd, exp3, exp3-explore, regret, reference
    RL code:   td-loss, td-return, n-step-return, v-trace, q-target, categorical-target,
               rollout, meta-critic
    """
    result = check(subject, claim, isolate=True, **options)
    exit_with_result(result if result.saved else save_by_default(result), json_path)
