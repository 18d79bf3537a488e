"""Letting a result show itself in a notebook."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)


def displayed(summary: str, *, own_repr: bool = False) -> Callable[[Class], Class]:
    """Give a class the display that one function of `reconstruct.notebook.summaries` yields.

    The summary's title is also the ``repr``, unless the class keeps its `own_repr`. Summaries draw figures,
    so they lie above every class that they describe, and are imported only when one is shown.
    """

    def parts(result: object) -> Iterator[Any]:
        return getattr(import_module("reconstruct.notebook.summaries"), summary)(result)

    def as_line(result: object) -> str:
        return f"<{type(result).__name__}: {next(parts(result))}>"

    def as_html(result: object) -> str:
        title, *body = parts(result)
        title = title if own_repr else f"{type(result).__name__}: {title}"
        return import_module("reconstruct.notebook.markup").to_html(title, *body)

    def decorate(kind: Any) -> Any:
        kind._repr_html_ = as_html
        if not own_repr:
            kind.__repr__ = as_line
        return kind

    return decorate
