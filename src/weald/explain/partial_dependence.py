"""Which way each column pushes the prediction: its partial dependence, on a sample of the training rows."""

from collections.abc import Sequence

import numpy as np

from weald.core.arrays import Bools, Floats, Ints
from weald.core.formatting import figure
from weald.core.matrix import FeatureMatrix
from weald.core.tasks import Executor
from weald.explain.results import PartialDependence
from weald.pipeline.fitted_pipeline import FittedPipeline
from weald.tables import Column, Kind, Table
from weald.tables.formatting import date_text, number_text

_QUANTILES = np.linspace(0.05, 0.95, 7)
_MOST_LEVELS, _MOST_WORDS = 6, 4
_OFTEN_BLANK = 0.05
_FEW_ROWS, _MOST_ROWS, _MOST_CELLS = 50, 200, 300_000
_ROWS_FOR_WORDS = 2_000


def partial_dependence(
    names: Sequence[str], fitted: FittedPipeline, table: Table, weights: Floats, executor: Executor
) -> dict[str, PartialDependence]:
    rng, features = np.random.default_rng(0), fitted.encoder.features
    # Some learners predict slowly, so this is to cost about as much as predicting the table twice.
    count = min(max(table.n_rows // 30, _FEW_ROWS), _MOST_ROWS, max(10, _MOST_CELLS // max(1, len(features))))
    shuffled = rng.permutation(table.n_rows)
    cases, owners = fitted.encoder.transform(table.take(shuffled[:count])), [one.column for one in features]
    effects: dict[str, PartialDependence | None] = {}
    for name in names:
        own = np.array([owner == name for owner in owners])
        if table.schema[name].kind is Kind.TEXT:
            effects[name] = _word_effect(own, fitted, table.take(shuffled[:_ROWS_FOR_WORDS]), executor)
        elif len(donors := _donors(table.numbers(name), table.schema[name])):
            # A column may be coded as several features, so they are all copied from a row that has the value.
            changed = _with_values(cases, fitted.encoder.transform(table.take(donors)), own)
            predicted = _predict(fitted, changed, executor).reshape(len(donors), cases.n_rows, -1)
            means = np.average(predicted, axis=1, weights=weights[shuffled[:count]])
            effects[name] = _value_effect(table.schema[name], table.numbers(name)[donors], means, fitted)
    return {name: effect for name, effect in effects.items() if effect and effect.values}


def _value_effect(column: Column, values: Floats, means: Floats, fitted: FittedPipeline) -> PartialDependence:
    (about, heights), known = _followed(means, fitted), ~np.isnan(values)
    shown = tuple(_shown(value, column) for value in values[known])
    blank = None if known.all() else float(heights[~known][0])
    return PartialDependence(
        shown, tuple(heights[known].tolist()), about, column.kind is not Kind.CATEGORY, blank=blank
    )


def _donors(values: Floats, column: Column) -> Ints:
    """Rows with the commonest levels, or with values spread through the column; then one with a blank."""
    known, blanks = np.flatnonzero(~np.isnan(values)), np.flatnonzero(np.isnan(values))
    distinct, first, counts = np.unique(values[known], return_index=True, return_counts=True)
    if column.kind is Kind.CATEGORY:
        first = first[np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])]
    elif len(distinct) > len(_QUANTILES):
        chosen = np.unique(np.searchsorted(np.cumsum(counts), _QUANTILES * len(known)))
        if len(chosen) < 3:  # nearly all one value
            chosen = np.unique(np.r_[chosen, (_QUANTILES * len(distinct)).astype(np.intp)])
        first = first[chosen]
    return np.concatenate([known[first], blanks[: int(len(blanks) >= _OFTEN_BLANK * len(values))]])


def _with_values(cases: FeatureMatrix, donors: FeatureMatrix, replaced: Bools) -> FeatureMatrix:
    """All the cases once for each donor, with its values of the `replaced` features."""
    own = cases.values[np.tile(np.arange(cases.n_rows), donors.n_rows)]
    given = np.repeat(np.arange(donors.n_rows), cases.n_rows)
    if not cases.is_sparse:
        own[:, replaced] = donors.values[:, replaced][given]
        return FeatureMatrix(own, cases.levels)
    theirs = donors.values[given]
    own.data[replaced[own.indices]] = 0
    theirs.data[~replaced[theirs.indices]] = 0
    return FeatureMatrix((own + theirs).sorted_indices(), cases.levels)


def _word_effect(
    own: Bools, fitted: FittedPipeline, table: Table, executor: Executor
) -> PartialDependence | None:
    """The mean prediction for the rows that have each of the most important words."""
    features, importances = fitted.encoder.features, fitted.learner.importances
    if importances is None:
        return None
    ranked = np.argsort(-importances, kind="stable")
    words = [j for j in ranked[own[ranked]].tolist() if features[j].meaning == "word"][:_MOST_WORDS]
    matrix = fitted.encoder.transform(table)
    predicted, found = _predict(fitted, matrix, executor), {}
    for j in words:
        if len(having := matrix.values[:, [j]].nonzero()[0]):
            found[features[j].labels[0]] = predicted[having].mean(axis=0)
    if not found:
        return None
    about, heights = _followed(np.array([*found.values()]), fitted)
    return PartialDependence(tuple(found), tuple(heights.tolist()), about, ordered=False, words=True)


def _predict(fitted: FittedPipeline, matrix: FeatureMatrix, executor: Executor) -> Floats:
    return fitted.calibrate(fitted.learner.predict(matrix, executor))


def _followed(means: Floats, fitted: FittedPipeline) -> tuple[str | None, Floats]:
    """The positive class and its chances; or of many classes, the one that moves most; or the number."""
    policy, output = fitted.policy, int(np.ptp(means, axis=0).argmax())
    if policy is not None and policy.positive is not None:
        output = policy.classes.index(policy.positive)
    return None if policy is None else policy.classes[output], means[:, output]


def _shown(value: float, column: Column) -> str:
    if column.kind.has_levels:
        return column.levels[int(value)]
    if column.kind is Kind.DATE:
        return date_text(value // 1)
    spread = (column.high or 0) - (column.low or 0)
    return (
        number_text(value)
        if value.is_integer() and abs(value) < 1e4
        else figure(value, min(abs(value), spread))
    )
