"""A raw table to a learner's numbers, as a scikit-learn transformer."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from weald.core.arrays import Array
from weald.core.errors import WealdError
from weald.core.matrix import FeatureMatrix
from weald.core.notes import NoteKind
from weald.core.options import Choice
from weald.core.text import numbered
from weald.encoding.table_encoder import Style, TableEncoder
from weald.estimators.inputs import input_names
from weald.learners import registry
from weald.learners.protocol import LearnerRequest
from weald.tables import Kind, Table
from weald.tables.build import build_table
from weald.tables.frames import FRAME, frame_grid, is_frame, is_pandas, objects_as_text, table_grid
from weald.tables.grid import Grid
from weald.tables.hints import Hints, find_column
from weald.tables.validation import InputValidator


class TableCoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Types each column of a table as `weald.read` does, and codes it to suit a learner.

    Everything is learnt in `fit`, from those rows alone. Identifiers, and constants that are not numbers, are
    left out. A data frame's columns are later found by name. A level that training never saw is missing.
    The result is sparse if any part is: words always are, and so are the flags of more than 100 levels.

    Parameters
    ----------
    learner : str, default="linear"
        "linear", "knn" or "network" gives flags and standard scores, with nothing missing. "trees", "forest",
        "bagging" or "tree" leaves numbers, missing values and categories as they are; a data frame with
        categories then gives a data frame, so that a forest knows them for categories.
    codings : {column: coding}, default=None
        Where a column needs another coding than the learner's usual one: "raw", "standard", "native",
        "one_hot", "rank", "percentile", "thermometer", "calendar" or "words".
    kind : {column: kind}, default=None
        A column's kind, where it should not be inferred, as in `weald.read`.
    order : {column: levels}, default=None
        The levels of an ordinal column, the lowest first.
    missing : str or list of str, default=None
        Further values that mean missing, as in `weald.read`.
    ignore : str or list of str, default=None
        Columns to leave out.

    Attributes
    ----------
    schema_ : Schema
        Each column's kind, and why.
    notes_ : tuple of Note
        What was repaired or guessed.
    coding_ : TableEncoder
        How each column is coded.
    columns_ : ndarray of str
        For each output feature, the input column that it came from.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Examples
    --------
    >>> import polars as pl, weald
    >>> table = pl.DataFrame({"age": [31, 45, 27, 52, 38, 45], "plan": ["basic", "plus", "family"] * 2})
    >>> coder = weald.TableCoder("linear").fit(table)
    >>> coder.columns_.tolist()
    ['age', 'plan', 'plan', 'plan']
    >>> coder.transform(table).shape
    (6, 4)
    """

    def __init__(
        self,
        learner: str = "linear",
        *,
        codings: Any = None,
        kind: Any = None,
        order: Any = None,
        missing: Any = None,
        ignore: Any = None,
    ) -> None:
        self.learner = learner
        self.codings = codings
        self.kind = kind
        self.order = order
        self.missing = missing
        self.ignore = ignore

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Type the columns, and learn their codings.

        Parameters
        ----------
        X : data frame, Table, array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        style = _style_for(self.learner)
        hints = Hints(kind=self.kind, order=self.order, missing=self.missing, ignore=self.ignore)
        table = _with_constant_numbers(build_table(self._grid(X, reset=True), hints))
        if not (inputs := [column.name for column in table.schema if column.kind.is_input]):
            raise WealdError("The table has nothing to code, apart from identifiers and constants. Set kind.")
        codings = {
            find_column(str(name), table.schema.names, "The table", "codings"): coding
            for name, coding in (self.codings or {}).items()
        }
        self.schema_, self.notes_ = table.schema, table.notes
        self.coding_ = TableEncoder.fit(table, inputs, style, codings)
        self.columns_ = np.array([feature.column for feature in self.coding_.features], object)
        for note in table.notes:
            if note.warning and note.kind != NoteKind.ROW_COUNTER:
                warnings.warn(str(note), stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        """Code the rows as numbers.

        Parameters
        ----------
        X : data frame, Table, array-like or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray, sparse matrix or data frame of shape (n_samples, n_outputs)
            It is sparse if there is text, or a category of very many levels.
        """
        check_is_fitted(self)
        validator = InputValidator(self.schema_, list(dict.fromkeys(self.columns_)), Hints())
        matrix = self.coding_.transform(validator.validate(self._grid(X, reset=False)).table)
        if matrix.levels.any() and not matrix.is_sparse and (is_frame(X) or isinstance(X, Table)):
            return self._as_frame(matrix, X)
        return matrix.values

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the outputs. Each starts with that of its column.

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
        renamed = dict(zip(self._names, input_names(self, input_features), strict=True))
        names = [renamed[one.column] + one.name.removeprefix(one.column) for one in self.coding_.features]
        return np.array(numbered(names), object)

    def _grid(self, X: Any, *, reset: bool) -> Grid:
        X = X.to_frame() if hasattr(X, "to_frame") else X  # as a ColumnTransformer gives one column
        named = isinstance(X, Table) or is_frame(X)
        if named and (reset or hasattr(self, "feature_names_in_")):
            grid = table_grid(X) if isinstance(X, Table) else frame_grid(X)
            if not grid.n_rows or len(set(grid.names)) < len(grid.names):
                raise WealdError("The table needs at least one row, and a different name for each column.")
            if reset:
                self._names, self.n_features_in_ = list(grid.names), len(grid.names)
                self.feature_names_in_ = np.array(self._names, object)
            return grid
        cells = validate_data(
            self, X, reset=reset, dtype=None, accept_sparse="csr", ensure_all_finite="allow-nan"
        )
        if reset:
            self._names = [f"x{at}" for at in range(cells.shape[1])]
        return _array_grid(cells, self._names)

    def _as_frame(self, matrix: FeatureMatrix, like: Any) -> Any:
        """A category holds level numbers, which learners that know nothing of categories can still use."""
        columns = zip(self.get_feature_names_out(), matrix.values.T, matrix.levels.tolist(), strict=True)
        if is_pandas(like):
            import pandas as pd

            data = {name: pd.Categorical(values, range(n)) if n else values for name, values, n in columns}
            return pd.DataFrame(data, index=like.index)
        series = ((pl.Series(name, values, nan_to_null=True), n) for name, values, n in columns)
        return pl.DataFrame(
            one.cast(pl.Int32).cast(pl.String).cast(pl.Enum(map(str, range(n)))) if n else one
            for one, n in series
        )


def _style_for(learner: Any) -> Style:
    if Choice("trees", *registry.REGISTRY)("learner", learner) == "trees":
        return "trees"
    return "scaled" if registry.spec(learner).make(LearnerRequest(1, 1)).tags.scaled else "trees"


def _array_grid(cells: Any, names: list[str]) -> Grid:
    lines = np.arange(cells.shape[0]) + 1
    if cells.dtype.kind not in "biuf":
        return Grid.by_rows(FRAME, names, lines, objects_as_text(cells.ravel().tolist()))
    numbers = (
        sparse.csr_array(cells, dtype=np.float64) if sparse.issparse(cells) else cells.astype(np.float64)
    )
    return Grid.by_columns(FRAME, names, lines, [None] * len(names), numbers)


def _with_constant_numbers(table: Table) -> Table:
    """A constant number stays a feature, so that an array keeps its width from one fold to the next."""
    columns = (
        replace(one, kind=Kind.NUMBER) if one.kind is Kind.CONSTANT and one.low is not None else one
        for one in table.schema
    )
    return replace(table, schema=replace(table.schema, columns=tuple(columns)))
