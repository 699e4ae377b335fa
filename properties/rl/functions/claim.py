"""Makes a claim of a target: the engine's search, comparison, shrinking and diagnosis for batches."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from functools import partial

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import CaseResult, Claim
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import ResultRecorder
from lemmacheck.properties.engine.search import Search
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.rl.batches import BatchCase
from lemmacheck.properties.rl.functions.checker import DTYPES, OUTPUT, Checker, build_parameter
from lemmacheck.properties.rl.functions.diagnosis import find_likely_cause
from lemmacheck.properties.rl.functions.function import FunctionChecker
from lemmacheck.properties.rl.functions.losses import GRADIENT, VALUE, LossChecker
from lemmacheck.properties.rl.functions.plan import ROLLOUT_SIZES, TRANSITION_SIZES, Sizes, plan_recipes
from lemmacheck.properties.rl.functions.probing import settle_form
from lemmacheck.properties.rl.functions.reduction import shrink_case
from lemmacheck.properties.rl.functions.replay import prepare_replay
from lemmacheck.properties.rl.targets import Input, Role, Target

_OUTPUT_CHECK = {OUTPUT: "On every valid batch the function returns finite numbers of the right shape."}
_DTYPES_CHECK = {DTYPES: "Integer rewards, or the other floating type, give the same numbers or an error."}
_MAX_REFUTED_SIZE = 1100
"""Larger batches are skipped after a failure. A wrong function may broadcast, and then take N² memory."""


def make_target_claim(
    id: str, target: Target | Mapping[str, Target], *, summary: str = ""
) -> Claim[BatchCase]:
    """A claim that a function computes `target`, in any signature, layout and array library.

    Args:
        id: The id of the claim, and of the check that compares the numbers.
        target: The specification, or one for each of `--target max`, `double` and `soft`. Without that flag,
            the last one is used whose own inputs the subject all takes, or else the first.
        summary: One sentence on what the subject claims.
    """
    variants = {"": target} if isinstance(target, Target) else target
    first = next(iter(variants.values()))

    def build_checker(subject: Subject, options: Options) -> Checker:
        def takes_input(each: Input) -> bool:
            names = {options.bindings.get(name, name) for name in subject.parameters}
            return each.default is not None or not names.isdisjoint([each.name, *each.synonyms])

        fitting = [each for each in variants.values() if all(map(takes_input, each.inputs))]
        chosen = variants[options.target] if options.target else [first, *fitting][-1]
        checker = settle_form(FunctionChecker(subject, options, chosen, (id,)))
        if len(variants) > 1 and not options.target:
            checker.notes.append(
                f"It was held to {chosen.name}. --target chooses among {', '.join(variants)}."
            )
        return checker

    options = [
        "omit",
        "output_index",
        "unit_axis",
        *(["axes", "output", "horizon"] if first.is_sequential else []),
    ]
    return build_claim(
        id,
        summary or f"I compute {first.name}.",
        {**_OUTPUT_CHECK, id: f"The result is {first.name}.", **_DTYPES_CHECK},
        list(variants.values()),
        build_checker,
        [*options, "target"] if len(variants) > 1 else options,
    )


def make_loss_claim(id: str, target: Target, *, summary: str = "") -> Claim[BatchCase]:
    """A claim that a function is the square or Huber loss of `q` against a one-step `target`.

    Args:
        id: The id of the claim. Its checks are `td-value` and `td-gradient`.
        target: Its reference gives the (1,N) regression targets, where `value` is q and `next_value` is
            next_q. Under `--gradient residual`, their slope in next_q must be discount · (1 − terminated).
        summary: One sentence on what the subject claims.
    """
    q_names = ["q_values", "q_value", "q_pred", "current_q", "q_tm1", "q_sa", "predicted_q"]
    next_q_names = ["next_q_values", "next_q_value", "q_next", "q_t", "target_next_q", "next_target_q"]
    target = replace(
        target,
        is_sequential=False,
        inputs=[*target.inputs, Input("weight", ["weights", "is_weights"], kind="weight", default=1.0)],
        roles=[
            Role("q", q_names, ["value"], lambda batch: batch.value),
            Role("next_q", next_q_names, ["next_value"], lambda batch: batch.next_value),
            *target.roles,
        ],
    )
    checks = {
        VALUE: "The loss is the mean or the sum of the squared or Huber TD errors, always in one form.",
        GRADIENT: "The gradient is the loss's own, and passes through the target only if that was declared.",
    }

    def build_checker(subject: Subject, options: Options) -> Checker:
        checker = settle_form(LossChecker(subject, options, target, (VALUE, GRADIENT)))
        checker.checks = (VALUE, GRADIENT) if checker.has_gradients else (VALUE,)
        return checker

    return build_claim(
        id,
        summary or f"I am the loss against {target.name}.",
        _OUTPUT_CHECK | checks | _DTYPES_CHECK,
        [target],
        build_checker,
        ["omit", "output_index", "unit_axis", "gradient", "loss"],
    )


def build_claim(
    id: str,
    summary: str,
    checks: Mapping[str, str],
    targets: Sequence[Target],
    build_checker: Callable[[Subject, Options], Checker],
    options: Sequence[str],
    sizes: Sizes | None = None,
) -> Claim[BatchCase]:
    """The claim whose prepared subject is what `build_checker` returns, and whose cases are batches."""

    def prepare_checker(subject: Subject, given: Options, recorder: ResultRecorder) -> Checker:
        checker = build_checker(subject, given)
        essential = [OUTPUT, *checker.checks]
        has_dtypes = DTYPES in checks and checker.tries_other_types
        recorder.declare_checks([*essential, DTYPES] if has_dtypes else essential, essential)
        recorder[checker.checks[0]].inconclusive_reason = checker.inconclusive_reason
        recorder.notes += checker.notes
        return checker

    sizes = sizes or (ROLLOUT_SIZES if targets[0].is_sequential else TRANSITION_SIZES)
    return Claim(
        id,
        summary=summary,
        checks=checks,
        case_type=BatchCase,
        parameters=list(
            {each.name: build_parameter(each) for target in targets for each in target.all_scalars}.values()
        ),
        options=options,
        prepare=prepare_checker,
        stages=[partial(_search_batches, sizes)],
        compare=_compare_case,
        shrink=shrink_case,
        shrink_budget=lambda checker: checker.shrink_budget,
        describe=lambda checker, case: checker.describe_batch(case.batch),
        diagnose=lambda checker, check, case, failure: find_likely_cause(
            checker, check, case.batch, failure.cause
        ),
    )


def _search_batches(sizes: Sizes, search: Search[BatchCase]) -> None:
    checker: Checker = search.subject
    recipes = plan_recipes(checker, sizes) if checker.is_searchable else []
    search.recorder.planned_rounds = sum(recipe.shape[0] * recipe.shape[1] for recipe in recipes)
    try:
        for index, recipe in enumerate(recipes):
            if checker.checks[0] in search.failing_cases and recipe.shape[1] > _MAX_REFUTED_SIZE:
                continue
            batch = checker.build_batch(recipe, search.rng)
            search.recorder.add_rounds(batch.reward.size)
            for variant in (checker.with_usual_types(batch), *checker.list_type_variants(batch, index)):
                search.run_case(BatchCase(batch=variant))
                checker.refuted_checks = set(search.failing_cases)
    finally:
        checker.refuted_checks = set()


def _compare_case(checker: Checker, case: BatchCase) -> CaseResult:
    batch, failures = case.batch, {}
    if checker.is_searchable:
        if case.is_loaded:
            failures = prepare_replay(checker, batch)
        failures |= checker.find_failures(batch)
    row_count, step_count = batch.shape
    shape = {"B": row_count, "T": step_count} if checker.target.is_sequential else {"N": step_count}
    return CaseResult(
        {check: CheckState(checks=int(not failure), failure=failure) for check, failure in failures.items()},
        coverage=shape
        | {name: vars(batch)[name] for name in checker.scalars}
        | {"magnitude": batch.magnitude},
    )
