"""The selectors, by the names that users know them by. Each is imported when it is asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from weald.core.errors import WealdError
from weald.core.text import nearest, quoted

if TYPE_CHECKING:
    from weald.selection.problem import Selector

FILTERS = ("mutual-info", "info-gain", "pearson", "spearman", "regression", "f-test", "chi2", "mrmr")
WRAPPERS = ("forward", "backward", "floating", "add-drop", "exhaustive")
EMBEDDED = ("tree", "importance", "shadow")
METHODS = ("auto", *FILTERS, *WRAPPERS, *EMBEDDED)


def method_named(name: Any, among: Sequence[str] = METHODS) -> str:
    """Underscores do as well as hyphens."""
    if (method := str(name).lower().replace("_", "-")) in among:
        return method
    guess = f" Did you mean {quoted(close)}?" if (close := nearest(method, among)) else ""
    raise WealdError(
        f"No way to select is called {quoted(str(name))}.{guess} The ways are: {', '.join(among)}."
    )


def make_selector(
    method: str | Any, max_columns: int | None, *, n_rows: int, n_columns: int, n_forced: int = 0
) -> "Selector":
    """`method` is one of METHODS, or a scikit-learn selector. A search that could not finish is refused."""
    if not isinstance(method, str):
        from weald.selection.sklearn_adapter import SklearnSelector

        return SklearnSelector(method, max_columns)
    if (method := method_named(method)) in WRAPPERS:
        from weald.selection.stepwise.selector import Stepwise

        search = Stepwise(method, max_columns)
        search.check(n_rows, n_columns, n_forced)
        return search

    from weald.selection.auto import Auto
    from weald.selection.elimination import Elimination
    from weald.selection.filters.selector import Filter
    from weald.selection.pruned_tree import PrunedTree
    from weald.selection.shadow import Shadow

    others: dict[str, Selector] = {
        "auto": Auto(max_columns),
        "tree": PrunedTree(max_columns),
        "importance": Elimination(max_columns=max_columns),
        "shadow": Shadow(max_columns),
    }
    return others.get(method) or Filter(method, max_columns)
