"""The fraction of cosmic-ray's mutants of `impl` that the property suite kills, with no help from `tests`.

The work is done on a copy of the tree. The suite runs once unmutated, to record which tests call which
functions. Each mutant then gets a forked process, which imports again only what depends on the mutated file,
runs those tests from the fastest on, and stops at the first failure. Mutants that change no behaviour are
listed, with reasons, in equivalent_mutants.toml. Needs the `bench` group, and a system with `fork`.
"""

import ast
import atexit
import difflib
import gc
import os
import random
import resource
import shutil
import sys
import tempfile
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from copy import replace
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from types import CodeType
from typing import Any

import grimp
import hypothesis
import pytest
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator, operator_names

from benchmarks.common import build_parser, print_table

ROOT = Path(__file__).parent.parent
DEFAULT_FILES = [
    *(f"impl/{path.name}" for path in sorted(ROOT.glob("impl/[a-z]*.py"))),
    *(f"impl/metacritic/{name}.py" for name in ("guard", "td", "traces")),
]
QUICK_ARGUMENTS = ["impl/hedge.py", "--sample=10", "-k", "test_hypotheses or test_batches or test_domains"]
PYTEST_ARGUMENTS = ["-x", "-q", "--assert=plain", "--tb=short", "-p", "no:cacheprovider"]
OUTCOMES = ("equivalent", "killed", "survived")
MEMORY_LIMIT = 4 * 2**30


@dataclass(frozen=True)
class Mutant:
    """`original` and `mutated` are the lines that differ, and `source` is the whole mutated file."""

    file: str
    line: int
    original: str
    mutated: str
    source: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}\n  original: {self.original}\n  mutated:  {self.mutated}"


def generate_mutants(files: list[str], seed: int) -> Iterator[Mutant]:
    """Yield, in random order, the distinct mutants of `files` from every operator that needs no arguments."""
    sources = {file: (ROOT / file).read_text() for file in files}
    operators = [kind() for kind in map(get_operator, sorted(operator_names())) if not kind.arguments()]
    candidates = []
    for file, source in sources.items():
        nodes = list(ast_nodes(get_ast(source)))
        for operator in operators:
            lines = [start[0] for node in nodes for start, _ in operator.mutation_positions(node)]
            candidates += [(file, operator, occurrence, line) for occurrence, line in enumerate(lines)]
    random.Random(seed).shuffle(candidates)
    seen = set(map(dump_executable_tree, sources.values()))
    for file, operator, occurrence, line in candidates:
        source = mutate_code(sources[file], operator, occurrence)
        try:
            tree = dump_executable_tree(source)
        except SyntaxError:
            continue
        if tree not in seen:
            seen.add(tree)
            diff = list(difflib.unified_diff(sources[file].splitlines(), source.splitlines(), n=0))[2:]
            removed, added = (" ".join(row[1:] for row in diff if row[0] == sign).split() for sign in "-+")
            yield Mutant(file, line, " ".join(removed), " ".join(added), source)


def dump_executable_tree(source: str) -> str:
    """Return the syntax tree of `source` without its type annotations, which never run."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        for field in {"annotation", "returns"} & set(node._fields):
            setattr(node, field, None)
    return ast.dump(tree)


def load_equivalents() -> set[tuple[str, str, str]]:
    """Return (file, original, mutated) for each listed mutant. Exit if an entry is out of date."""
    entries = tomllib.loads((ROOT / "benchmarks/equivalent_mutants.toml").read_text())["equivalent"]
    for entry in entries:
        source = " ".join((ROOT / entry["file"]).read_text().split())
        if entry["original"] not in source:
            sys.exit(f"equivalent_mutants.toml lists {entry['original']!r}, which is not in {entry['file']}.")
    justified = [entry for entry in entries if entry["reason"]]
    return {(each["file"], each["original"], mutated) for each in justified for mutated in each["mutated"]}


class CallRecorder:
    """A pytest plugin that records each test's CPU time, and the functions of `impl` that it calls."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.callers: defaultdict[CodeType, set[str]] = defaultdict(set)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        monitoring, tool_id = sys.monitoring, sys.monitoring.COVERAGE_ID

        def record_call(code: CodeType, _: int) -> object:
            # A module body or an annotation runs in one test, but its lines affect the others too.
            if "/impl/" in code.co_filename and code.co_name not in ("<module>", "__annotate__"):
                self.callers[code].add(item.nodeid)
            return monitoring.DISABLE

        monitoring.use_tool_id(tool_id, "mutation")
        monitoring.register_callback(tool_id, monitoring.events.PY_START, record_call)
        monitoring.set_events(tool_id, monitoring.events.PY_START)
        monitoring.restart_events()
        start = time.process_time()
        try:
            return (yield)
        finally:
            self.seconds[item.nodeid] = time.process_time() - start
            monitoring.free_tool_id(tool_id)

    def find_callers(self, file: str, line: int) -> set[str]:
        """Return the tests that call the function at `line` or, if there are none, any function of `file`."""
        codes = [code for code in self.callers if code.co_filename.endswith(file)]
        enclosing = [code for code in codes if any(line == number for *_, number in code.co_lines())]
        return set().union(*(self.callers[code] for code in enclosing or codes))


class Selector:
    """A pytest plugin that runs `test_ids` in order, or every test, and shrinks no counterexample."""

    def __init__(self, test_ids: list[str] | None = None) -> None:
        self.test_ids, self.passed_count = test_ids, 0

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        if self.test_ids is not None:
            items_by_id = {item.nodeid: item for item in items}
            items[:] = [items_by_id[test_id] for test_id in self.test_ids]
        for module in {item.module for item in items}:
            properties = getattr(module, "PROPERTIES", {})
            properties |= {name: replace(each, shrink_budget=0) for name, each in properties.items()}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.passed_count += report.when == "call" and not report.failed


def find_failing_test(test_ids: list[str], stale_modules: set[str], baseline_seconds: float) -> str | None:
    """Return the first of `test_ids` to fail in a forked process, or the fastest if a limit is exceeded."""
    if not test_ids:
        return None
    if child := os.fork():
        exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return test_ids[max(exit_code - 1, 0)] if exit_code else None
    selector, exit_code = Selector(test_ids), 1
    try:
        resource.setrlimit(resource.RLIMIT_CPU, (int(3 * baseline_seconds) + 5,) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        unload_modules(stale_modules)
        files = dict.fromkeys(test_id.partition("::")[0] for test_id in test_ids)
        failed = pytest.main([*PYTEST_ARGUMENTS, "--tb=no", *files], [selector])
        exit_code = min(selector.passed_count + 1, len(test_ids), 255) if failed else 0
    finally:
        os._exit(exit_code)


def unload_modules(names: set[str]) -> None:
    """Remove the modules `names` and the suite's test modules, so that the next import runs them again."""
    for name in [name for name in sys.modules if name in names or "suite.test_" in name]:
        parent, _, child = name.rpartition(".")
        vars(sys.modules.get(parent, sys.modules[name])).pop(child, None)
        del sys.modules[name]


def run_mutants(mutants: list[Mutant], recorder: CallRecorder, graph: grimp.ImportGraph) -> Counter[str]:
    """Return the count of each outcome among `mutants`, which share one file. Prints the survivors."""
    path, equivalents = Path(mutants[0].file), load_equivalents()
    module, source = ".".join(["lemmacheck", *path.with_suffix("").parts]), path.read_text()
    stale_modules = {module, *graph.find_downstream_modules(module)}
    counts: Counter[str] = Counter()
    kills: Counter[tuple[int, str]] = Counter()

    def run_tests(test_ids: set[str], line: int) -> str | None:
        # A test that has killed a mutant of the same line is the likeliest to kill this one.
        ordered = sorted(test_ids, key=lambda test_id: (-kills[line, test_id], recorder.seconds[test_id]))
        return find_failing_test(ordered, stale_modules, sum(map(recorder.seconds.__getitem__, ordered)))

    for mutant in mutants:
        if (mutant.file, mutant.original, mutant.mutated) in equivalents:
            counts["equivalent"] += 1
            continue
        path.write_text(mutant.source)
        if test_id := run_tests(recorder.find_callers(mutant.file, mutant.line), mutant.line):
            kills[mutant.line, test_id] += 1
        else:
            print(f"survived: {mutant}", file=sys.stderr)
        counts["killed" if test_id else "survived"] += 1
    path.write_text(source)
    if test_id := run_tests({test_id for _, test_id in kills}, line=0):
        sys.exit(f"{test_id} fails in a forked process with {path} unmutated, so its kills are invalid.")
    return counts


@contextmanager
def enter_tree_copy() -> Iterator[None]:
    """Make a temporary copy of the tree the working directory, and import `lemmacheck` from it."""
    with tempfile.TemporaryDirectory() as copy_directory, chdir(copy_directory):
        for name in ("src", "theory", "impl", "properties", "reports"):
            shutil.copytree(ROOT / name, name, symlinks=True, ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(ROOT / "pyproject.toml", copy_directory)
        sys.path.insert(0, str(Path("src").resolve()))
        yield


def record_suite(keyword: str) -> CallRecorder:
    """Run the tests that match `keyword` on the unmutated copy, and prepare this process for forking."""
    os.environ |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OMP_NUM_THREADS": "1"}
    phases = [hypothesis.Phase.explicit, hypothesis.Phase.generate]
    hypothesis.settings.register_profile("mutation", phases=phases)
    hypothesis.settings.load_profile("mutation")
    recorder = CallRecorder()
    with redirect_stdout(sys.stderr):
        if pytest.main([*PYTEST_ARGUMENTS, "properties", "-k", keyword], [recorder, Selector()]):
            sys.exit("The property suite must pass before anything is mutated.")
    if not Path(sys.modules["lemmacheck"].__file__ or "").is_relative_to(Path.cwd()):
        sys.exit("lemmacheck was imported from outside the copy, so no mutant would be run.")
    gc.freeze()  # A collection in a child would copy every page.
    atexit.register(gc.unfreeze)
    return recorder


def measure_kills(mutants: list[Mutant], recorder: CallRecorder) -> Iterator[tuple[str, Counter[str]]]:
    """Yield each file's outcome counts, and then their total."""
    graph, total = grimp.build_graph("lemmacheck", cache_dir=None), Counter[str]()
    # Cached bytecode is matched by size and whole seconds, so one mutant's could be loaded for the next.
    sys.dont_write_bytecode = True
    for file in sorted({mutant.file for mutant in mutants}):
        for bytecode in Path(file).parent.glob(f"__pycache__/{Path(file).stem}.*"):
            bytecode.unlink()
        total += (counts := run_mutants([each for each in mutants if each.file == file], recorder, graph))
        yield file, counts
    yield "all", total


def format_row(name: str, counts: Counter[str]) -> list[object]:
    run_count = counts["killed"] + counts["survived"]
    kill_rate = f"{counts['killed'] / run_count:.1%}" if run_count else "–"
    return [name, counts.total(), *(counts[outcome] for outcome in OUTCOMES), kill_rate]


def main() -> None:
    arguments = build_parser(__doc__)
    arguments.add_argument("files", nargs="*", metavar="FILE", help="by default, all that a statement covers")
    arguments.add_argument("-k", default="", help="run only the tests that match, as in pytest")
    arguments.add_argument("--sample", type=int, metavar="COUNT", help="run only COUNT random mutants")
    arguments.add_argument("--seed", type=int, default=0, help="the seed of the sample")
    options = arguments.parse_args()
    if options.quick:
        options = arguments.parse_args(QUICK_ARGUMENTS)
    files = options.files or DEFAULT_FILES
    if unknown := set(files) - {path.relative_to(ROOT).as_posix() for path in ROOT.glob("impl/**/*.py")}:
        arguments.error(f"{min(unknown)} is not a file of impl. Name it as in impl/hedge.py.")
    if options.sample is not None and options.sample < 1:
        arguments.error(f"--sample must be at least 1, not {options.sample}.")
    mutants = list(islice(generate_mutants(files, options.seed), options.sample))
    with enter_tree_copy():
        results = measure_kills(mutants, record_suite(options.k))
        print_table(["file", "mutants", *OUTCOMES, "kill rate"], (format_row(*result) for result in results))


if __name__ == "__main__":
    main()
