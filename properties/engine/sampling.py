"""Hypothesis as a library: seeded examples and shrinking. Every use of its internals is in this module."""

from collections.abc import Callable
from random import Random
from typing import Any, override

from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis.control import BuildContext
from hypothesis.errors import Flaky, UnsatisfiedAssumption
from hypothesis.internal.conjecture.data import _DRAW_CHOICE_DATA, ConjectureData
from hypothesis.internal.conjecture.engine import ConjectureRunner
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.internal.escalation import InterestingOrigin
from hypothesis.strategies import SearchStrategy

from lemmacheck.properties.engine.errors import SetupError

_ORIGIN = InterestingOrigin.from_exception(AssertionError())


class _Provider(HypothesisProvider):
    @override
    def _maybe_draw_constant(self, *_: Any, **__: Any) -> None:
        """Hypothesis favours the literals of loaded modules, so one seed would give many results."""


class _Runner(ConjectureRunner):
    use_mutations = False

    @override
    def new_conjecture_data(self, *arguments: Any, **keywords: Any) -> ConjectureData:
        data = super().new_conjecture_data(*arguments, **keywords)
        data.provider = _Provider(data)
        return data

    @override
    def generate_mutations_from(self, data: Any) -> None:
        if self.use_mutations:
            super().generate_mutations_from(data)


def run_examples[T](
    strategy: SearchStrategy[T], is_failing: Callable[[T], object], count: int, seed: int, mutate: bool = True
) -> None:
    """Call `is_failing` on up to `count` examples. Once it is true, call it on ever simpler ones.

    One seed gives one sequence. With `mutate`, about half of the examples are variations of earlier ones,
    which finds ties and duplicates.
    """

    def run_example(data: ConjectureData) -> None:
        try:
            with BuildContext(data, wrapped_test=run_example):
                has_failed = is_failing(data.draw(strategy))
        except UnsatisfiedAssumption:
            data.mark_invalid()
        if has_failed:
            data.mark_interesting(_ORIGIN)

    configuration = settings(
        settings.get_profile("default"),
        max_examples=count,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.shrink),
        verbosity=Verbosity.quiet,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    runner = _Runner(run_example, settings=configuration, random=Random(seed))
    runner.use_mutations = mutate
    # The runner draws each example's first choices through this cache, not through the example's own data.
    _DRAW_CHOICE_DATA[runner.random] = ConjectureData(random=runner.random, provider=_Provider)
    try:
        runner.run()
    except Flaky as error:
        raise SetupError(f"A strategy or a check gave different results for one input: {error}") from error
    finally:
        del _DRAW_CHOICE_DATA[runner.random]


def generate_examples[T](strategy: SearchStrategy[T], count: int, seed: int) -> list[T]:
    """Return up to `count` independent examples, the simplest first. One seed gives one list."""
    examples: list[T] = []
    run_examples(strategy, examples.append, count, seed, mutate=False)
    return examples
