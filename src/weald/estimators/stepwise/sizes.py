"""From the estimator's parameters to the sizes that a search may end at, and the work that it may do."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from weald.core.errors import WealdError
from weald.evaluation.folds import Fold
from weald.selection.stepwise.limits import count_sets, in_words, largest_exhaustive
from weald.selection.stepwise.scorers.neighbours import Neighbours
from weald.selection.stepwise.scorers.shortcut import Shortcut
from weald.selection.stepwise.scorers.shortlist import Shortlist
from weald.selection.stepwise.search_path import StoppingRule
from weald.selection.stepwise.strategies import GROWING, SubsetSpace

_MOST_REFITS, _MOST_UPDATES, _MOST_DISTANCES = 200_000, 10_000_000, 2 * 10**12
_A_TIE = 1e-12  # goes to the smaller set


def stopping_for(selector: Any, direction: str, n_columns: int, n_forced: int) -> StoppingRule:
    wanted, tol = selector.n_features_to_select, selector.tol
    if tol is not None and not (isinstance(tol, Real) and math.isfinite(tol)):
        raise WealdError(f"tol must be a finite number or None, not {tol!r}.")
    if tol is not None and tol < 0 and direction != "backward":
        raise WealdError("tol must not be negative, unless the direction is 'backward'.")
    if not (wanted == "best" or (wanted == "auto" and tol is not None)):
        size = _size(wanted, n_columns, n_forced)
        return StoppingRule(size, size)
    # As in scikit-learn, `tol` is what a step must gain, whichever way it goes.
    worth = _A_TIE if tol is None else -float(tol) if direction == "backward" else float(tol)
    smallest = n_forced if wanted == "best" else max(n_forced, 1)
    largest = n_columns if wanted == "best" else max(n_columns - 1, smallest)
    return StoppingRule(smallest, largest, selector.patience, worth)


def _size(wanted: Any, n_columns: int, n_forced: int) -> int:
    if wanted == "auto":
        return max(n_columns // 2, n_forced, 1)
    is_count = isinstance(wanted, Integral) and not isinstance(wanted, bool)
    if not (1 <= wanted <= n_columns if is_count else isinstance(wanted, float) and 0 < wanted <= 1):
        raise WealdError(
            f"n_features_to_select must be 'auto', 'best', a float in (0, 1] or a whole number from 1 to "
            f"n_features={n_columns}, not {wanted!r}."
        )
    size = int(wanted) if is_count else max(int(n_columns * wanted), 1)
    if size < n_forced:
        raise WealdError(f"force holds {n_forced} columns, but n_features_to_select allows only {size}.")
    return size


def check_work(
    space: SubsetSpace, direction: str, stopping: StoppingRule, folds: Sequence[Fold], max_fits: int | None
) -> None:
    if direction in GROWING:
        return
    n_free, n_forced = len(space.free), len(space.forced)
    fits = count_sets(direction, n_free, n_forced, stopping) * len(folds)
    if isinstance(space.scorer, Shortlist):
        fits = space.scorer.finalists * (n_free + n_forced - stopping.smallest) * len(folds)
    if fits <= (most := max_fits or _most_fits(space, direction, folds[0], fits)):
        return
    remedy = "direction='forward', or ImportanceSelector"
    if direction == "exhaustive":
        size = largest_exhaustive(n_free, most / len(folds))
        remedy = "direction='floating'" + f", or n_features_to_select={n_forced + size}" * (size > 0)
    raise WealdError(
        f"The {direction} search of {n_free:,} columns would need {in_words(fits)} fits, and the limit is "
        f"{most:,}. Use {remedy}, or raise max_fits."
    )


def _most_fits(space: SubsetSpace, direction: str, fold: Fold, fits: int) -> int:
    if isinstance(space.scorer, Shortlist):  # each of its forests has most of the columns
        return _MOST_REFITS // 5
    if not isinstance(space.scorer, Shortcut):
        return _MOST_REFITS
    if isinstance(model := space.scorer.model, Neighbours):
        return min(_MOST_UPDATES, _MOST_DISTANCES // (len(fold.train) * len(fold.test)))
    if direction == "backward" and _MOST_REFITS < fits <= _MOST_UPDATES:
        everything = tuple(sorted((*space.forced, *space.free.tolist())))
        if not model.outputs(everything, space.free[:1])[
            1
        ].all():  # collinear, so every set would be refitted
            return _MOST_REFITS
    return _MOST_UPDATES
