"""A table's missing values, for the imputer, which knows only features; and what to tell the user."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from weald.core.arrays import Bools, Floats
from weald.core.matrix import FeatureMatrix
from weald.encoding.table_encoder import TableEncoder
from weald.imputation import Imputer
from weald.tables import Kind, Table
from weald.tables.missing import MissingHandling

_TREATMENTS = {
    "donors": "The answer is averaged over the values that similar training rows had.",
    "gaussian": "The answer is averaged over likely values, given the rest of the row.",
    "branches": "The answer is averaged over both branches wherever a tree asks for the value.",
    "mean": "The training mean or commonest level is used instead.",
    "route": "The model takes its route for no value.",
    "unused": "The model makes no use of this column.",
}


def encode_and_answer(
    encoder: TableEncoder,
    columns: Sequence[str],
    table: Table,
    answer: Callable[[FeatureMatrix, Bools | None], Floats],
) -> Floats:
    """`answer(rows, absent features)` for each set of rows that lack the same whole columns, in row order.

    A blank text is coded as having no words. If training had no such blank, it is unknown instead.
    """
    matrix, schema = encoder.transform(table), table.schema
    texts = [name for name in columns if schema[name].kind is Kind.TEXT and not schema[name].gaps]
    blanks = np.array([table.gaps(name) for name in texts], bool).reshape(len(texts), table.n_rows)
    if not table.n_rows or not (table.absent or blanks.any()):
        return answer(matrix, None)
    patterns, kinds = np.unique(blanks.T, axis=0, return_inverse=True)
    parts = []
    for kind, pattern in enumerate(patterns):
        lacking = table.absent | {name for name, is_blank in zip(texts, pattern, strict=True) if is_blank}
        absent = np.array([feature.column in lacking for feature in encoder.features], bool)
        parts.append(answer(matrix.take(np.flatnonzero(kinds == kind)), absent))
    return np.concatenate(parts)[np.argsort(np.argsort(kinds, kind="stable"))]


def missing_handling(encoder: TableEncoder, imputer: Imputer, allow_absent: bool) -> MissingHandling:
    @cache
    def methods() -> dict[str, str]:
        used = (encoder.features[feature] for feature in imputer.features.tolist())
        return {
            feature.column: "route" if is_routed and feature.meaning != "word" else imputer.strategy
            for feature, is_routed in zip(used, imputer.routes.learned.tolist(), strict=True)
        }

    return MissingHandling(
        allow_absent, lambda name: _TREATMENTS[methods().get(name, "unused") if name else imputer.strategy]
    )
