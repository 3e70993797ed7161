"""Percentile and thermometer coding as scikit-learn transformers."""

from datetime import date
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from weald.core.arrays import Array, Floats
from weald.core.errors import WealdError
from weald.core.text import listed, quoted
from weald.encoding import ordinal
from weald.estimators.inputs import input_names
from weald.tables.formatting import number_text
from weald.tables.table import is_missing


class _OrderedCoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, categories: Any = "auto") -> None:
        self.categories = categories

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's levels, and the share of rows at or below each.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        dtypes = list(X.dtypes) if hasattr(X, "columns") else []
        cells = self._cells(X, reset=True)
        names = input_names(self, None)
        self._orders = self._stated_orders(names, dtypes)
        self.categories_: list[Array] = []
        self.shares_: list[Floats] = []
        for name, order, column in zip(names, self._orders, cells.T, strict=True):
            if order is None:
                values = _as_numbers(column, name)
                levels = np.unique(values[~np.isnan(values)])
            else:
                levels = np.array(order, object)
                if unknown := {
                    str(cell) for cell in column.tolist() if not is_missing(cell) and cell not in order
                }:
                    raise WealdError(f"The categories of {quoted(name)} leave out {listed(sorted(unknown))}.")
            self.categories_.append(levels)
            self.shares_.append(ordinal.shares_at_or_below(_steps(column, name, order, levels), len(levels)))
        return self

    def _all_steps(self, X: Any) -> list[Floats]:
        check_is_fitted(self)
        cells = self._cells(X, reset=False)
        return list(map(_steps, cells.T, input_names(self, None), self._orders, self.categories_))

    def _cells(self, X: Any, *, reset: bool) -> Array:
        return np.asarray(validate_data(self, _unmixed(X), reset=reset, dtype=None, ensure_all_finite=False))

    def _stated_orders(self, names: list[str], dtypes: list[Any]) -> list[list[Any] | None]:
        """From `categories`, else from an ordered pandas categorical or a Polars Enum."""
        stated = {} if isinstance(self.categories, str) and self.categories == "auto" else self.categories
        if not isinstance(stated, dict):
            if (
                isinstance(stated, str)
                or len(stated) != len(names)
                or any(isinstance(one, str) for one in stated)
            ):
                raise WealdError(
                    f"categories must be 'auto', a dict by column, or {len(names)} lists of levels."
                )
            stated = dict(zip(names, stated, strict=True))
        if strangers := [str(name) for name in stated if name not in names]:
            raise WealdError(f"categories names {listed(strangers)}, but the columns are {listed(names)}.")
        typed = {
            name: dtype.categories
            for name, dtype in zip(names, dtypes, strict=False)
            if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
        }
        orders = [None if order is None else list(order) for order in map((typed | stated).get, names)]
        if any(order is not None and len(set(order)) < len(order) for order in orders):
            raise WealdError("categories names a level twice.")
        return orders


class PercentileCoder(_OrderedCoder):
    """Codes each level as the share of training rows at or below it.

    Missing values and unknown levels become NaN.

    Parameters
    ----------
    categories : "auto", list of lists, or dict, default="auto"
        Each column's levels, the lowest first, in order or by column name. With "auto", numbers are in their
        own order, and words must come as an ordered categorical.

    Attributes
    ----------
    categories_ : list of ndarray
        Each column's levels, the lowest first.
    shares_ : list of ndarray
        The share of the training rows at or below each of those.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Examples
    --------
    >>> import weald
    >>> coder = weald.PercentileCoder([["low", "middle", "high"]])
    >>> coder.fit_transform([["low"], ["middle"], ["middle"], ["high"]]).ravel().tolist()
    [0.25, 0.75, 0.75, 1.0]
    """

    def transform(self, X: Any) -> Floats:
        """Replace each level by its share.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            Shares from 0 to 1, or NaN.
        """
        return np.column_stack(list(map(ordinal.percentile, self._all_steps(X), self.shares_)))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the outputs, which are those of the inputs.

        Parameters
        ----------
        input_features : list of str, default=None
            The names of the input columns. None takes those that `fit` saw.

        Returns
        -------
        ndarray of str
            One name for each output column.
        """
        check_is_fitted(self)
        return np.array(input_names(self, input_features), object)


class ThermometerCoder(_OrderedCoder):
    """Codes n levels as n - 1 bits, with one more set at each step up.

    Missing values and unknown levels become NaN.

    Parameters
    ----------
    categories : "auto", list of lists, or dict, default="auto"
        Each column's levels, the lowest first, in order or by column name. With "auto", numbers are in their
        own order, and words must come as an ordered categorical.

    Attributes
    ----------
    categories_ : list of ndarray
        Each column's levels, the lowest first.
    shares_ : list of ndarray
        The share of the training rows at or below each of those.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Examples
    --------
    >>> import weald
    >>> coder = weald.ThermometerCoder([["low", "middle", "high"]])
    >>> coder.fit_transform([["low"], ["middle"], ["high"]]).tolist()
    [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]]
    >>> coder.get_feature_names_out(["risk"]).tolist()
    ['risk >= middle', 'risk >= high']
    """

    def transform(self, X: Any) -> Floats:
        """Replace each level by its bits.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_bits)
            0, 1 or NaN, column after column.
        """
        return np.hstack(list(map(ordinal.thermometer, self._all_steps(X), map(len, self.categories_))))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the bits, such as "risk >= high".

        Parameters
        ----------
        input_features : list of str, default=None
            The names of the input columns. None takes those that `fit` saw.

        Returns
        -------
        ndarray of str
            One name for each output column.
        """
        check_is_fitted(self)
        names = [
            f"{name} >= {number_text(level) if isinstance(level, float) else level}"
            for name, levels in zip(input_names(self, input_features), self.categories_, strict=True)
            for level in levels[1:]
        ]
        return np.array(names, object)


def _steps(column: Array, name: str, order: list[Any] | None, levels: Array) -> Floats:
    if order is None:
        return ordinal.steps_among(levels, _as_numbers(column, name))
    positions = {level: position for position, level in enumerate(order)}
    return np.array([positions.get(cell, np.nan) for cell in column.tolist()], np.float64)


def _unmixed(X: Any) -> Any:
    """NumPy would make text of numbers beside words, and refuse dates beside numbers."""
    if isinstance(X, list) and np.asarray(X).dtype.kind == "U":
        return np.array(X, object)
    has_dates = hasattr(X, "columns") and any(getattr(dtype, "kind", "") == "M" for dtype in X.dtypes)
    return X.astype(object) if has_dates else X


def _as_number(cell: Any) -> Any:
    if is_missing(cell):
        return np.nan
    return np.datetime64(cell.isoformat()[:19], "s").astype(float) if isinstance(cell, date) else cell


def _as_numbers(column: Array, name: str) -> Floats:
    try:
        if column.dtype.kind == "M":
            column = column.astype("datetime64[s]").astype(object)
        return np.array(list(map(_as_number, column)) if column.dtype == object else column, np.float64)
    except ValueError:
        raise WealdError(
            f"{quoted(name)} holds words, whose order is never guessed. Give it in categories, lowest first."
        ) from None
