"""The result that the Python interface returns: the stored model, able to show itself."""

from typing import Self

from rich.console import Console, RenderableType

from lemmacheck.properties.engine import results
from lemmacheck.reports.terminal import render_result
lazy from lemmacheck.reports.entries import Entry
lazy from lemmacheck.reports.templating import render_fragment


class Result(results.Result):
    @classmethod
    def of(cls, result: results.Result) -> Self:
        return cls.model_construct(**dict(result))

    def __str__(self) -> str:
        return render_result(self).plain

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return render_fragment("card", Entry(result=self))


def as_text(shown: RenderableType) -> str:
    console = Console(width=116, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(shown)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
