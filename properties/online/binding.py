"""Matches a subject, and any reference, with the parameters of a theorem."""

from dataclasses import replace

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.parameters import Parameter
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.online.builder import LearnerBuilder, find_role
from lemmacheck.properties.online.reference import ReferenceRule
from lemmacheck.properties.online.space import Space
from lemmacheck.properties.online.theorem import EXPLORE, SHARE, STEP, Theorem


def format_pin(name: str) -> str:
    """The flag that pins a parameter, up to its value."""
    return f"--{name} " if name in ("actions", "step", "explore") else f"--set {name}="


def bind_reference(subject: Subject, theorem: Theorem) -> Theorem:
    """Give a plain reference the subject's bindings, and vary the rates that both learners take."""
    if not isinstance(theorem.rule, ReferenceRule):
        return theorem
    reference = subject.with_target(theorem.rule.learner)
    own, other = (
        {find_role(each, name): value for name, value in each.parameters.items()}
        for each in (subject, reference)
    )
    shared = own.keys() & other.keys() | {
        role for role, value in (*own.items(), *other.items()) if value.default is value.empty
    }
    shared -= {parameter.name for parameter in theorem.parameters}
    parameters: list[Parameter] = [
        *theorem.parameters,
        *(each for each in (STEP, EXPLORE, SHARE) if each.name in shared),
    ]
    distributions = [*theorem.distributions, *(shared & {"prior"} - {*theorem.distributions})]
    roles = [
        "actions",
        "horizon",
        *(each.name for each in parameters),
        *theorem.derived,
        *distributions,
        "seed",
    ]
    builder = LearnerBuilder(reference, roles, is_bandit=theorem.setting.is_bandit, needs_strategy=True)
    rule = replace(theorem.rule, builder=builder)
    return replace(
        theorem,
        rule=rule,
        parameters=parameters,
        distributions=distributions,
        round_cost=2 * theorem.round_cost,
    )


def bind_subject(subject: Subject, roles: list[str], space: Space) -> LearnerBuilder:
    """Raise `SetupError` unless the check can set, or is told, everything that the subject depends on."""
    theorem = space.theorem
    for name, parameter in subject.parameters.items():
        role = find_role(subject, name)
        if role in ("step", "explore") and role not in roles and parameter.default is parameter.empty:
            raise SetupError(
                f"{subject.name} needs {name!r}, which this claim leaves to you. Pin it to a number or a "
                f'formula, as in --{role} "sqrt(log(A)/T)", or give it a default.'
            )
    # A subclass of one of our learners inherits `batch`, whether or not its own methods allow for one.
    modules = [
        getattr(each, "__module__", "") or ""
        for each in (getattr(subject.target, "__init__", None), subject.target)
    ]
    inherits_batch = [module.startswith("lemmacheck.impl") for module in modules] == [True, False]
    builder = LearnerBuilder(
        subject,
        roles if inherits_batch else [*roles, "batch"],
        is_bandit=theorem.setting.is_bandit,
        needs_strategy=theorem.rule is not None,
    )
    taken = builder.parameters.keys() | (
        {"actions"} if builder.parameters.keys() & {*theorem.distributions} else set()
    )
    for name in [name for name in ("actions", "step", "explore", "share") if name not in taken]:
        given = space.options.get_range(name)
        if name != "actions" and name not in space.parameters:
            continue
        if given is None or given.low.text != given.high.text:
            raise SetupError(
                f"{subject.name} has no argument {name!r}, so the check cannot set it. Add that argument, "
                f"name it with --bind NAME={name}, or state the one value that the learner uses with "
                f"{format_pin(name)}VALUE."
            )
        if name != "actions" and theorem.rule is None and name not in theorem.bound_variables:
            raise SetupError(
                f"{format_pin(name).strip('= ')} has no effect: {subject.name} has no argument {name!r}."
            )
    for name in set(theorem.distributions) - taken:
        raise SetupError(
            f"{subject.name} has no argument {name!r}. Add it, or name it with --bind NAME={name}."
        )
    return builder
