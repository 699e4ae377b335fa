"""The default report's tasks: every proof, claim, property and experiment, on the package's own code."""

import gc
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

from threadpoolctl import threadpool_limits

from lemmacheck.impl.metacritic.results import shipped_evaluations, shipped_transfers
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.parallel import Workers
from lemmacheck.properties.engine.recorder import INTERRUPTED
from lemmacheck.properties.engine.seeding import preserve_global_generators
from lemmacheck.properties.property import TORCH_EXTRA
from lemmacheck.properties.suite.subjects.learners import format_tuned_bound
from lemmacheck.reporting.lessons import build_lessons, list_lessons
from lemmacheck.reporting.recordings import record_runs
from lemmacheck.reporting.searches import check_builtin_subject, run_experiments, run_lesson_searches
from lemmacheck.reports.contents import ReportPart
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.lesson import Lesson
from lemmacheck.reports.lessons.notes import load_check_notes
from lemmacheck.reports.progress import show_progress
from lemmacheck.reports.proofs import summarize_steps
from lemmacheck.theory.catalogue import statement_ids

type TaskOutput = tuple[ReportPart, list[Lesson]]


@dataclass(frozen=True)
class DefaultCheck:
    subject: str
    """`module:name` under `lemmacheck`."""
    options: dict[str, Any] = field(default_factory=dict)
    """Keywords of `lemmacheck.check`. A callable value is called first."""
    needs_torch: bool = False


_SUBJECTS = "properties.suite.subjects"
DEFAULT_CHECKS = {
    "hedge": DefaultCheck("impl.hedge:Hedge"),
    "exp3": DefaultCheck("impl.exp3:Exp3"),
    "exp3-explore": DefaultCheck("impl.exp3:Exp3Explore"),
    "regret": DefaultCheck(f"{_SUBJECTS}.learners:build_tuned_hedge", {"bound": format_tuned_bound}),
    "hedge-prior": DefaultCheck("impl.prior:PriorHedge"),
    "optimistic-hedge": DefaultCheck("impl.optimistic:OptimisticHedge"),
    "adahedge": DefaultCheck("impl.adaptive:AdaHedge"),
    "fixed-share": DefaultCheck("impl.fixed_share:FixedShare"),
    "regret-matching": DefaultCheck("impl.regret_matching:RegretMatching"),
    "regret-matching-plus": DefaultCheck("impl.regret_matching:RegretMatchingPlus"),
    "ogd": DefaultCheck("impl.gradient:BallGradientAscent"),
    "reference": DefaultCheck(
        "impl.adaptive:AnytimeHedge",
        {"reference": f"lemmacheck.{_SUBJECTS}.learners:PlainAnytimeHedge"},
    ),
    "td-loss": DefaultCheck(f"{_SUBJECTS}.td:compute_semi_gradient_loss", needs_torch=True),
    "td-return": DefaultCheck("impl.returns:lambda_return", needs_torch=True),
    "n-step-return": DefaultCheck("impl.targets:compute_n_step_return"),
    "v-trace": DefaultCheck("impl.targets:compute_v_trace"),
    "q-target": DefaultCheck("impl.targets:compute_double_target", {"target": "double"}),
    "categorical-target": DefaultCheck("impl.targets:compute_categorical_target"),
    "rollout": DefaultCheck("impl.collector:collect_rollout", needs_torch=True),
    "meta-critic": DefaultCheck(f"{_SUBJECTS}.td:build_meta_critic", needs_torch=True),
}
"""One line for each built-in claim, in the order of the page."""
_CHECK_SECONDS = {"quick": 0.5, "standard": 2.0, "thorough": 16.0}


@dataclass(frozen=True)
class Task:
    id: str
    estimated_seconds: float
    """The longest tasks start first, so that the workers finish together."""
    run: Callable[[], TaskOutput]


def run_default_tasks(options: Options, workers: Workers) -> tuple[list[ReportPart], list[Lesson]]:
    """Run every task on `workers`, with the seed and effort of `options`.

    Returns the report's parts, in an order that does not depend on the workers, and the lessons. After
    Ctrl-C it returns those of the tasks that had finished.
    """
    missing_modules = [name for name in TORCH_EXTRA if find_spec(name) is None]
    tasks = list_tasks(options, with_torch=not missing_modules)
    schedule = sorted(range(len(tasks)), key=lambda index: -tasks[index].estimated_seconds)
    jobs = [partial(_run_single_threaded, tasks[i], not missing_modules, workers.inline) for i in schedule]
    total_seconds = sum(task.estimated_seconds for task in tasks)
    outputs: dict[int, TaskOutput] = {}
    try:
        with show_progress("reporting", f"of {len(tasks)} tasks") as report_progress:
            for job_index, output in workers.run(jobs):
                outputs[schedule[job_index]] = output
                if any(INTERRUPTED in entry.result.notes for entry in output[0].entries):
                    break
                report_progress(
                    sum(tasks[i].estimated_seconds for i in outputs) / total_seconds, len(outputs)
                )
    except KeyboardInterrupt:
        if not outputs:
            raise
    left_out = []
    if missing_modules:
        left_out.append(
            "the claims, properties and experiments that need the torch extra: this Python lacks "
            f"{', '.join(missing_modules)}. Their proofs were checked all the same."
        )
    if unfinished_count := len(tasks) - len(outputs):
        left_out.append(f"{unfinished_count} of {len(tasks)} tasks, since the run was interrupted.")
    ordered = [outputs[index] for index in sorted(outputs)]
    last = ReportPart(
        shipped=shipped_evaluations(),
        shipped_transfers=shipped_transfers(),
        left_out=left_out,
        unfinished=bool(unfinished_count),
    )
    return [*(part for part, _ in ordered), last], [lesson for _, lessons in ordered for lesson in lessons]


def list_tasks(options: Options, with_torch: bool) -> list[Task]:
    """Return the tasks for the seed and effort of `options`. Those that need torch only if `with_torch`."""
    seed, check_seconds = options.seed, _CHECK_SECONDS[options.effort]
    tasks = [Task("proofs", 6, partial(_prove_all, seed))]
    for claim, check in DEFAULT_CHECKS.items():
        if with_torch or not check.needs_torch:
            tasks.append(Task(claim, check_seconds, partial(_run_check, claim, options)))
    for module in ("properties.suite.experiments.online", "properties.suite.experiments.rl"):
        tasks.append(Task(module, 3, partial(_collect_entries, run_experiments, module, seed)))
    for id in [*statement_ids(), *(id for id, note in load_check_notes().items() if note.faulty)]:
        tasks.append(Task(id, 0.4, partial(_collect_entries, run_lesson_searches, id, seed)))
    return tasks


def _run_single_threaded(task: Task, with_torch: bool, inline: bool) -> TaskOutput:
    """More threads would change the order of summation, so that one seed would give several results."""
    with ExitStack() as stack:
        if not inline:
            stack.callback(_freeze_imported_objects)
        if with_torch:
            import torch

            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        with threadpool_limits(1), preserve_global_generators():
            return task.run()


@cache
def _freeze_imported_objects() -> None:
    """A worker collects garbage after each task, and need not traverse SymPy and torch every time."""
    gc.freeze()


def _prove_all(seed: int) -> TaskOutput:
    lessons = build_lessons(lesson.id for lesson in list_lessons())
    proofs = summarize_steps([lesson.proof for lesson in lessons if lesson.proof])
    return record_runs(seed).model_copy(update={"proofs": proofs}), lessons


def _run_check(claim: str, options: Options) -> TaskOutput:
    check = DEFAULT_CHECKS[claim]
    keywords = {name: value() if callable(value) else value for name, value in check.options.items()}
    options = Options.read(seed=options.seed, effort=options.effort, **keywords)
    return ReportPart(entries=[Entry(result=check_builtin_subject(check.subject, claim, options))]), []


def _collect_entries(search: Callable[[str, int], list[Entry]], id: str, seed: int) -> TaskOutput:
    return ReportPart(entries=search(id, seed)), []
