"""`lemmacheck metacritic train|evaluate|check|transfer FAMILY`."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from lemmacheck.cli._shared import EXIT_STATUS, Command, exit_with_result, json_option
lazy import lemmacheck.metacritic as metacritic
lazy from lemmacheck.impl.metacritic.results import Evaluation, Score, ShiftScore, Transfer
lazy from lemmacheck.properties.engine.counterexamples import save_by_default
lazy from lemmacheck.properties.engine.storage import require_output, write_json

FILE = click.Path(path_type=Path)
device_option = click.option(
    "--device", default="cpu", show_default=True, help="A torch device, such as cuda."
)
threads_option = click.option("--threads", default=1, show_default=True, help="CPU threads for torch.")
checkpoints_option = click.option(
    "--checkpoint", type=FILE, multiple=True, help="Use this instead of the shipped one; repeatable."
)


@click.group("metacritic")
def command() -> None:
    """Train, score or check the Meta-Critic on a family of tasks.

    FAMILY is sine, sine-linear, sine-shifted, bandit-2, bandit-4, bandit-6, cartpole or cartpole-hidden, or
    FILE.py:NAME for a family of your own or a function that returns one.
    """


def add_shared_options(function: Command) -> Command:
    for option in (
        json_option,
        click.argument("family"),
        click.option("--seed", default=0, show_default=True),
    ):
        function = option(function)
    return function


@command.command("train")
@click.option("--out", type=FILE, help="The checkpoint.  [default: FAMILY.METHOD.safetensors]")
@click.option("--method", default="meta-critic", show_default=True, help="Or blind-critic, pretrained, maml.")
@click.option("--steps", type=int, help="Optimiser steps.  [default: the family's]")
@click.option("--rate", type=float, help="Adam's highest learning rate.  [default: the family's]")
@click.option("--tasks", type=int, help="Tasks in a batch.  [default: the family's]")
@click.option("--restart", is_flag=True, help="Replace the checkpoint instead of resuming it.")
@device_option
@threads_option
@add_shared_options
def run_train(family: str, json_path: Path | None, out: Path | None, **options: Any) -> None:
    """Meta-train on FAMILY. After a kill, the same command resumes."""
    path = out or metacritic.get_default_path(family, options["method"])
    if json_path:
        require_output(json_path, "result", [path])
    record = metacritic.train(family, out=path, **options)
    if json_path:
        write_json(json_path, record)
    (_, first), (_, last) = record.losses[0], record.losses[-1]
    click.echo(
        f"trained  {record.family}  {record.method}  {record.step:,} steps, {record.seconds:.0f} CPU s"
    )
    click.echo(f"Loss: {first:.4g} at first, {last:.4g} at last.")
    click.echo(f"Next: lemmacheck metacritic evaluate {shlex.join([family, '--checkpoint', str(path)])}")


@command.command("evaluate")
@checkpoints_option
@click.option("--method", "methods", multiple=True, help="Score only this method; repeatable.")
@click.option("--budget", "budgets", type=int, multiple=True, help="Shots, pulls or games; repeatable.")
@click.option("--tasks", type=int, help="Unseen tasks.  [default: 1,000, or 100 for cartpole]")
@device_option
@threads_option
@add_shared_options
def run_evaluate(family: str, json_path: Path | None, **options: Any) -> None:
    """Score new actors on unseen tasks of FAMILY, beside the baselines."""
    result = metacritic.evaluate(family, **options)
    click.echo(f"{result.verdict}  {result.family}   {result.tasks:,} unseen tasks   seed {result.seed}\n")
    click.echo(f"  {result.measure}, ± half the 95% interval\n")
    print_scores([(f"{score.budget} {result.unit}", score) for score in result.scores])
    exit_with_record(result, json_path)


@command.command("check")
@click.option("--checkpoint", type=FILE, help="Use this instead of the shipped Meta-Critic.")
@click.option("--min-gain", type=float, help="On a bandit family: the share of the floors' gap to close.")
@click.option("--effort", type=click.Choice(["quick", "standard", "thorough"]), default="standard")
@add_shared_options
def run_check(family: str, json_path: Path | None, **options: Any) -> None:
    """Check a trained critic of FAMILY for leaks, and against the TD bounds."""
    exit_with_result(save_by_default(metacritic.check_bounds(family, **options)), json_path)


@command.command("transfer")
@checkpoints_option
@click.option("--method", default="meta-critic", show_default=True, help="The method to test.")
@click.option("--budget", type=int, help="Shots.  [default: the family's largest]")
@threads_option
@add_shared_options
def run_transfer(family: str, json_path: Path | None, **options: Any) -> None:
    """Find the smallest shift of a regression FAMILY at which a method is worse than a Gaussian process."""
    result = metacritic.transfer(family, **options)
    click.echo(
        f"{result.verdict}  {result.family}  {result.method}   {result.shots} shots   seed {result.seed}\n"
    )
    click.echo(f"  mean squared error, ± half the 95% interval, at multiples of: {result.direction}\n")
    print_scores([(f"× {score.size / (result.direction.size or 1):g}", score) for score in result.scores])
    exit_with_record(result, json_path)


def print_scores(scores: Sequence[tuple[str, Score | ShiftScore]]) -> None:
    """Print (column heading, score) pairs, with a row for each method and at most 6 columns."""
    cells = {(score.method, heading): score for heading, score in scores}
    headings = list(dict.fromkeys(heading for _, heading in cells))
    if len(headings) > 6:
        headings = headings[:-1][:: (len(headings) + 3) // 5] + headings[-1:]
    click.echo(" " * 22 + "".join(f"{heading:>17}" for heading in headings))
    for method in dict.fromkeys(method for method, _ in cells):
        row = [cells[method, heading] for heading in headings]
        digits = 1 if min(abs(score.mean) for score in row) >= 20 else 4
        texts = [f"{score.mean:.{digits}f} ±{score.interval[1] - score.mean:.{digits}f}" for score in row]
        click.echo(f"  {method:20}" + "".join(f" {text:>16}" for text in texts))
    click.echo()


def exit_with_record(result: Evaluation | Transfer, json_path: Path | None) -> NoReturn:
    """Print the goals and notes, store the record if asked, and exit with its verdict's status."""
    for goal in result.steps:
        click.echo(f"  {goal.id:16} {goal.verdict:12} {goal.detail}")
    for note in result.notes:
        click.echo(f"  {note}")
    if json_path:
        write_json(json_path, result)
    sys.exit(EXIT_STATUS[result.verdict])
