"""A FeatureMatrix back in the user's own form, for an estimator that was fitted to X as it was given."""

from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from weald.core.arrays import Array, Ints
from weald.core.matrix import FeatureMatrix
from weald.estimators.inputs import InputEncoding


@dataclass(frozen=True, eq=False)
class InputForm:
    """The inverse of an InputEncoding: rows as the kind of array or frame that `fit` was given.

    `levels` holds, for each category, one training cell of each level and then a missing one, if any.
    Picking from those keeps the column's type, whatever it is.
    """

    levels: dict[int, Any]
    header: Any  # a frame of no rows, or None
    is_sparse: bool

    @classmethod
    def of(cls, X: Any, matrix: FeatureMatrix, encoding: InputEncoding) -> Self:
        frame = nw.from_native(X) if nw.dependencies.is_into_dataframe(X) else None
        cells = np.asarray(X, object) if frame is None and encoding.categories else None
        levels = {}
        for column in encoding.categories:
            rows = np.unique(matrix.values[:, column], return_index=True)[1]
            levels[column] = frame[rows, column].to_native() if cells is None else cells[rows, column]  # type: ignore[index]
        return cls(levels, None if frame is None else frame[[]].to_native(), sparse.issparse(X))

    def __call__(self, matrix: FeatureMatrix) -> Any:
        values = matrix.values.toarray() if matrix.is_sparse and not self.is_sparse else matrix.values
        if self.header is not None:
            return self._frame(values)
        if not self.levels:
            return values
        cells = values.astype(object)
        for column, levels in self.levels.items():
            cells[:, column] = levels[_places(values[:, column], len(levels))]
        return cells

    def _frame(self, values: Array) -> Any:
        header = nw.from_native(self.header)
        backend, others = header.implementation, []
        for at, (name, dtype) in enumerate(header.schema.items()):
            if at in self.levels:
                levels = nw.from_native(self.levels[at], series_only=True)
                others.append(nw.maybe_reset_index(levels[_places(values[:, at], len(levels))]))
            elif dtype in (nw.Datetime, nw.Date, nw.Duration):
                others.append(_times(values[:, at], dtype, backend).alias(name))
        # Whole numbers stay floats, since a mean or NaN is not one.
        frame = nw.from_numpy(values, backend=backend)
        frame = frame.rename(dict(zip(frame.columns, header.columns, strict=True)))
        return (frame.with_columns(others) if others else frame).to_native()


def _places(numbers: Array, count: int) -> Ints:
    return np.nan_to_num(numbers, nan=count - 1).astype(np.intp)


def _times(seconds: Array, dtype: Any, backend: Any) -> Any:
    spans = (seconds * 1e6).round().astype("timedelta64[us]")
    series = nw.new_series(
        "", spans if dtype == nw.Duration else np.datetime64(0, "us") + spans, backend=backend
    )
    zone = getattr(dtype, "time_zone", None)
    return series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else series.cast(dtype)
