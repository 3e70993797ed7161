"""Filters, recursive elimination and the test against shadows, as scikit-learn selectors."""

from typing import Any

import numpy as np

from weald.core.tasks import Executor
from weald.estimators.parameters import COUNT, INNER_SHARE
from weald.estimators.selector_base import ColumnSelector, checked_count
from weald.selection.elimination import Elimination
from weald.selection.filters.selector import Filter
from weald.selection.importance_scorer import ImportanceScorer
from weald.selection.problem import Selection, SelectionProblem
from weald.selection.registry import FILTERS, method_named
from weald.selection.shadow import Shadow


class FilterSelector(ColumnSelector):
    """Judges each column by itself.

    `method` is one of "mutual-info", "info-gain", "pearson", "spearman", "regression", "f-test", "chi2" and
    "mrmr". It keeps the best `k` columns, or "all". With `k=None` it keeps those that pass the method's test
    with a false discovery rate of `fdr`; "mrmr" then chooses the number by cross-validation.

    After `fit`: `scores_` and `pvalues_` for each column, `selected_` (positions, best first), `support_`,
    and `reason_`, a sentence.
    """

    method: str
    k: int | str | None
    fdr: float

    def __init__(
        self,
        method: str = "mutual-info",
        k: int | str | None = None,
        *,
        fdr: float = 0.05,
        force: Any = None,
        task: str | None = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def as_selector(self) -> Filter:
        count = 1 << 40 if isinstance(self.k, str) and self.k == "all" else checked_count(self.k, "k")
        return Filter(method_named(self.method, FILTERS), count, float(INNER_SHARE("fdr", self.fdr)))

    def _select(
        self, selector: Filter, problem: SelectionProblem, seed: int, executor: Executor
    ) -> Selection:
        scores = selector.score(problem, executor)
        selection = (
            selector.select(problem, seed, executor)
            if selector.needs_folds
            else selector.choose(problem, scores)
        )
        self.scores_, self.pvalues_ = scores.values, scores.p_values
        return selection


class ImportanceSelector(ColumnSelector):
    """Grows a forest, drops the least important share `step` of the columns, and repeats.

    It keeps `n_features_to_select` columns. With None, it keeps the fewest that predict within one standard
    error of the best, on folds that each repeat the elimination. `n_estimators=None` suits the table's size.

    After `fit`: `importances_` (shares, in a forest on the chosen columns), `selected_` (positions, best
    first), `support_`, and `reason_`, a sentence.
    """

    n_features_to_select: int | None
    step: float
    n_estimators: int | None

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        step: float = 0.5,
        n_estimators: int | None = None,
        force: Any = None,
        task: str | None = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def as_selector(self) -> Elimination:
        count = checked_count(self.n_features_to_select, "n_features_to_select")
        return Elimination(
            count,
            None,
            float(INNER_SHARE("step", self.step)),
            checked_count(self.n_estimators, "n_estimators"),
        )

    def _select(
        self, selector: Elimination, problem: SelectionProblem, seed: int, executor: Executor
    ) -> Selection:
        selection = selector.select(problem, seed, executor)
        gains = np.zeros(problem.n_columns)
        if len(chosen := selection.columns):
            gauge = ImportanceScorer.of(problem.narrowed(chosen), selector.trees, executor)
            gains[chosen] = np.maximum(gauge.importances(np.arange(len(chosen)), seed, executor), 0)
        self.importances_ = gains / (gains.sum() or 1.0)
        return selection


class ShadowSelector(ColumnSelector):
    """Keeps every column that matters more to a forest than the best of many shuffled copies (Boruta).

    It plays up to `max_iter` rounds, and decides at the level `alpha`. `n_estimators=None` suits the
    table's size.

    After `fit`: `support_`; `support_weak_`, the columns still in doubt, which are not kept; `hits_`, the
    rounds that each column won, of `n_iter_`; `selected_` (positions, best first); and `reason_`, a sentence.
    """

    alpha: float
    max_iter: int
    n_estimators: int | None

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        max_iter: int = Shadow.max_rounds,
        n_estimators: int | None = None,
        force: Any = None,
        task: str | None = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def as_selector(self) -> Shadow:
        rounds = int(COUNT("max_iter", self.max_iter))
        return Shadow(
            None,
            rounds,
            float(INNER_SHARE("alpha", self.alpha)),
            checked_count(self.n_estimators, "n_estimators"),
        )

    def _select(
        self, selector: Shadow, problem: SelectionProblem, seed: int, executor: Executor
    ) -> Selection:
        verdicts = selector.test(problem, seed, executor)
        self.support_weak_, self.hits_, self.n_iter_ = (
            verdicts.undecided,
            verdicts.hits,
            int(verdicts.rounds.max()),
        )
        return selector.choose(problem, verdicts)
