"""Check that each name in a statement has one meaning, so that the statement reads as what is proved."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache

import sympy as sp

from lemmacheck.theory.language import (
    Binder,
    Entry,
    Index,
    Named,
    Size,
    free_indices,
    list_subexpressions,
    map_arguments,
    replace_indices,
)


@cache
def _standardize_bound_indices(expr: sp.Expr, depth: int = 0) -> sp.Expr:
    """`expr` with each bound index named after its depth, to compare expressions up to those names."""
    if isinstance(expr, Binder):
        index = Index(f"#{depth}", expr.index.domain)
        body = replace_indices(expr.body, {expr.index: index})
        return expr.func(_standardize_bound_indices(body, depth + 1), index)
    if isinstance(expr, Named):
        return _standardize_bound_indices(expr.body, depth)
    return map_arguments(expr, lambda arg: _standardize_bound_indices(arg, depth))


@cache
def _describe_abbreviation(node: Named) -> sp.Expr:
    """The definition of `node` up to the names of indices. Raises `ValueError` if its body was edited."""
    definition = node.args[0]
    instance = replace_indices(definition.body, dict(zip(definition.indices, node.indices, strict=True)))
    if instance != node.body and len({*map(_standardize_bound_indices, (instance, node.body))}) > 1:
        raise ValueError(
            f"{node} stands for {node.body} here, but was defined as {instance}. Give it another name."
        )
    axes = [Index(f"#axis{position}", index.domain) for position, index in enumerate(definition.indices)]
    body = replace_indices(definition.body, dict(zip(definition.indices, axes, strict=True)))
    return _standardize_bound_indices(body)


def _list_meanings(node: sp.Basic) -> Iterator[tuple[tuple[str, str, int], Hashable]]:
    """Each (kind of label, label, number of indices) that `node` introduces, with what it means."""
    if isinstance(node, Named):
        name, latex, meaning = node.name, node.args[1].name, _describe_abbreviation(node)
    elif isinstance(node, Entry):
        name, latex, meaning = node.quantity.name, node.quantity.latex, (node.quantity, type(node) is Size)
    else:
        return
    yield ("name", name, 0), meaning
    if latex:
        yield ("LaTeX", latex, len(node.indices)), meaning


def require_distinct_names(relations: Iterable[sp.Basic]) -> None:
    """Raise `ValueError` if `relations` give one name or LaTeX label to two different things."""
    nodes = list_subexpressions(sp.Tuple(*relations))
    sizes = [node.domain.last for node in nodes if isinstance(node, Index)]
    meanings: dict[tuple[str, str, int], Hashable] = {}
    for node in (*nodes, *sizes):
        for key, meaning in _list_meanings(node):
            if meanings.setdefault(key, meaning) != meaning:
                raise ValueError(
                    f"Two different quantities or abbreviations have the {key[0]} {key[1]!r}. Rename one."
                )
        indices = free_indices(node) | ({node.index} if isinstance(node, Binder) else set())
        if (
            len(indices) > 1
            and len({index.name for index in indices}) < len(indices)
            and node is not nodes[0]
        ):
            raise ValueError(f"{node} has two indices of one name over different domains. Rename one.")
