"""A result as text, for the terminal and for pytest's failure message."""

import shlex

from rich.text import Text

from lemmacheck.properties.engine.options import CODE_OPTIONS
from lemmacheck.properties.engine.results import Result, Step

COLOURS = {"holds": "green", "refuted": "bold red", "inconclusive": "yellow"}


def printable(text: str) -> str:
    """Users' names and error messages must not drive the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 and abs(value) < 1e15 else f"{value:.4g}"


def format_step_detail(step: Step) -> str:
    """What broke and when or, for a check that holds, how close it came."""
    if step.verdict == "refuted":
        dated = step.round and f"{step.round:,} round" not in step.detail
        return f"round {step.round:,}: {step.detail}" if dated else step.detail
    if step.detail or step.left is None or step.right is None or step.left == step.right == 0:
        return step.detail
    excess = ", within the tolerance" if step.left > step.right else ""
    return f"closest: {format_number(step.left)} against {format_number(step.right)}{excess}"


def format_replay_command(result: Result) -> str | None:
    """None unless the counterexample is in a file, and the command line can name the subject."""
    if (
        result.saved is None
        or ":" not in result.subject
        or "<" in result.subject
        or result.subject[-1] == ")"
    ):
        return None
    code = {"claim": result.claim_address, **result.options.model_dump(include=set(CODE_OPTIONS))}
    if any(value and value.startswith("<") for value in code.values()):
        return None
    arguments = [result.saved, result.subject]
    flags = [part for name, value in code.items() if value and ":" in value for part in (f"--{name}", value)]
    if any(argument.startswith("-") for argument in arguments):
        return shlex.join(["lemmacheck", "replay", *flags, "--", *arguments])
    return shlex.join(["lemmacheck", "replay", *arguments, *flags])


def format_coverage(result: Result) -> str:
    spans = [
        f"{name} {format_number(low)}" + (f" to {format_number(high)}" if high > low else "")
        for name, (low, high) in result.coverage.items()
    ]
    return f"{result.rounds:,} rounds in {result.cases:,} case{'s' * (result.cases != 1)}" + (
        f": {', '.join(spans)}" if spans else ""
    )


def render_result(result: Result) -> Text:
    text = Text.assemble(
        (result.verdict, COLOURS[result.verdict]),
        printable(f"  {result.subject}   claim: {result.claim}\n\n"),
    )
    width = max((len(step.id) for step in result.steps), default=0) + 3
    verdict_width = max((len(step.verdict) for step in result.steps), default=0) + 2
    for step in result.steps:
        detail = printable(format_step_detail(step))
        text.append(f"  {printable(step.id):<{width}}")
        text.append(step.verdict.ljust(verdict_width if detail else 0), COLOURS[step.verdict])
        text.append(detail + "\n", None if step.verdict == "refuted" else "dim")
    for paragraph in _list_paragraphs(result):
        text.append("\n" + "".join(f"  {line}\n" for line in printable(paragraph).splitlines()))
    text.rstrip()
    return text


def _list_paragraphs(result: Result) -> list[str]:
    paragraphs, causes = [], {step.id: step.cause for step in result.steps}
    for witness in result.counterexample.witnesses if result.counterexample else []:
        first = next(filter(None, (causes.get(check) for check in witness.steps)), "")
        cause = f"\nLikely cause: {first}" if first else ""
        paragraphs.append(f"Case for {', '.join(witness.steps)}: {witness.story}{cause}")
    if result.counterexample is None:
        paragraphs += [f"Likely cause: {cause}" for cause in dict.fromkeys(causes.values()) if cause]
    if result.tightness is not None:
        interval = result.tightness_interval
        spread = "" if interval is None else f" (95% interval {interval[0]:.3g} to {interval[1]:.3g})"
        worst = "" if result.worst is None else f". Closest case: {result.worst.story}"
        paragraphs.append(f"Tightness {result.tightness:.4g}{spread}{worst}")
    last = list(result.notes)
    if result.bindings:
        last.append(f"Bindings: {', '.join(f'{name}={role}' for name, role in result.bindings.items())}.")
    if result.unset_arguments:
        last.append(f"Never set, so tested at the default only: {', '.join(result.unset_arguments)}.")
    if result.kind == "check":
        last.append(
            f"Searched {format_coverage(result)} (seed {result.options.seed}, {result.options.effort})."
        )
        if result.verdict == "holds":
            last.append("No counterexample was found, which is not a proof.")
    if result.kind == "replay" and result.verdict == "holds":
        last.append("The saved cases no longer refute the claim. Run `lemmacheck check` to search again.")
    if result.saved is not None:
        command = format_replay_command(result)
        arguments = "subject, claim" if result.claim_address else "subject"
        last.append(f"Replay: {command or f'lemmacheck.replay({result.saved!r}, {arguments})'}")
    return [*paragraphs, "\n".join(last)] if last else paragraphs
