"""New data, passed through a model's schema."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from weald.core.tasks import Executor
from weald.pipeline.fit_result import FitResult
from weald.pipeline.missing import missing_handling
from weald.pipeline.options import NewRowOptions
from weald.pipeline.roles import carrying_roles

if TYPE_CHECKING:
    from weald.io import NewData, ReadOptions


def open_rows(
    model: FitResult,
    data: Any,
    reading: ReadOptions,
    options: NewRowOptions,
    executor: Executor,
    *,
    labelled: bool = False,
) -> NewData:
    from weald.io import read_new

    target = model.overview.target if labelled else None
    return read_new(
        data,
        carrying_roles(model.schema, model.evaluation.scheme) if labelled else model.schema,
        list(model.fitted.columns),
        options=reading,
        level_map=options.map,
        strict=options.strict,
        target=target,
        executor=executor,
        handling=missing_handling(model.fitted.encoder, model.fitted.imputer, options.allow_absent),
    )
