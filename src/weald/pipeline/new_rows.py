"""New data, passed through a model's schema."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from weald.core.errors import WealdError
from weald.core.tasks import Executor
from weald.pipeline.fit_result import FitResult
from weald.pipeline.missing import gap_handling
from weald.pipeline.roles import carrying_roles

if TYPE_CHECKING:
    from weald.io import NewData, ReadOptions


def open_rows(
    model: FitResult,
    data: Any,
    reading: ReadOptions,
    level_map: Mapping[str, Mapping[str, str]] | None,
    strict: bool,
    executor: Executor,
    allow_absent: bool = False,
    *,
    labelled: bool = False,
) -> NewData:
    from weald.io import read_new

    if not isinstance(level_map, Mapping | None):
        raise WealdError("Give map as {column: {old: new}}.")
    target = model.overview.target if labelled else None
    return read_new(
        data,
        carrying_roles(model.schema, model.evaluation.scheme) if labelled else model.schema,
        list(model.fitted.columns),
        options=reading,
        level_map=level_map,
        strict=strict,
        target=target,
        executor=executor,
        handling=gap_handling(model.fitted.coding, model.fitted.imputer, allow_absent),
    )
