"""A model as the content of an archive: format version 1, which docs/model-file.md describes."""

import os
from dataclasses import asdict
from typing import Any

from weald.core.arrays import Array
from weald.core.errors import CorruptModelError, WealdError
from weald.core.spelling import Opt, either
from weald.core.text import counted
from weald.decision.calibration import Calibration
from weald.decision.certificate import Certificate
from weald.decision.conformal import ConformalIntervals
from weald.decision.policy import Policy
from weald.decision.risk_coverage import RiskCoverageCurve
from weald.encoding.table_encoder import TableEncoder
from weald.evaluation.overlap import Fingerprint
from weald.evaluation.results import Comparison, Evaluation
from weald.evaluation.shuffle_check import ShuffleCheck
from weald.imputation import imputer_from_archive
from weald.learners.forest import FittedForest
from weald.learners.loading import checked_trials, from_archive
from weald.persistence.archive import damaged_file, write_archive
from weald.persistence.parts import Saved, is_for_pixels
from weald.pipeline.fit_result import FitResult
from weald.pipeline.fitted_pipeline import FittedPipeline
from weald.pipeline.overview import Overview
from weald.selection.review.findings import SelectionReview
from weald.tables import Note, Schema


def save(model: FitResult, path: str | os.PathLike[str]) -> None:
    fitted = model.fitted
    content: dict[str, Any] = {
        "schema": model.schema.to_dict(),
        "columns": list(fitted.columns),
        "coding": fitted.coding.to_dict(),
        "rows": fitted.rows,
        "trials": list(fitted.trials),
        "policy": fitted.policy and asdict(fitted.policy),
        "certificate": fitted.certificate and asdict(fitted.certificate),
        "interval": fitted.interval,
        "fingerprint": asdict(model.fingerprint),
        "overview": asdict(model.overview),
        "evaluation": model.evaluation.to_dict(),
        "rival": model.rival and asdict(model.rival),
        "shuffle_check": model.shuffle_check and asdict(model.shuffle_check),
        "selection": model.selection and model.selection.to_dict(),
        "notes": [note.to_dict() for note in model.notes],
    }
    tables = {"guide": fitted.guide, "margins": fitted.margins}
    arrays = {name: table.to_array() for name, table in tables.items() if table is not None}
    steps = {"learner": fitted.learner, "imputer": fitted.imputer, "calibration": fitted.calibration}
    for name, step in steps.items():
        content[name], own = (None, {}) if step is None else step.to_archive()  # type: ignore[attr-defined]
        arrays |= {f"{name}/{key}": array for key, array in own.items()}
    write_archive(path, content, arrays)


def stored_rows_note(model: FitResult) -> str:
    """Someone who passes the file on should know that it holds their data."""
    if count := model.fitted.learner.stored_rows:
        return f"The model file holds {counted(count, 'training row')}, to compare cases with."
    if count := model.fitted.imputer.stored_rows:
        return (
            f"The model file holds the inputs of {counted(count, 'training row')}, to fill blanks from. To "
            f"store none, use {Opt('impute', 'branches')} or gaussian."
        )
    return ""


def restore(path: str | os.PathLike[str], content: dict[str, Any], arrays: dict[str, Array]) -> FitResult:
    if is_for_pixels(content):
        raise WealdError(
            f"{path} is a model for images, not tables. Use it with "
            f"{either(command='`weald pixels apply`', python='weald.load')}."
        )
    saved = Saved(content, arrays)
    try:
        model = _model(saved)
        _check_parts_agree(model)
    except ValueError as error:
        raise damaged_file(path, error) from error
    return model


def _model(saved: Saved) -> FitResult:
    return FitResult(
        schema=Schema.from_dict(saved.part("schema", dict)),
        fitted=_fitted(saved),
        fingerprint=saved.part("fingerprint", Fingerprint),
        overview=saved.part("overview", Overview),
        evaluation=saved.part("evaluation", Evaluation),
        notes=saved.part("notes", tuple[Note, ...]),
        rival=saved.part("rival", Comparison | None),
        shuffle_check=saved.part("shuffle_check", ShuffleCheck | None),
        selection=saved.part("selection", SelectionReview | None) if "selection" in saved.content else None,
    )


def _fitted(saved: Saved) -> FittedPipeline:
    learner, arrays = from_archive(*saved.step("learner")), saved.arrays
    policy: Policy | None = saved.part("policy", Policy | None)
    return FittedPipeline(
        columns=saved.part("columns", tuple[str, ...]),
        coding=TableEncoder.from_dict(saved.part("coding", dict)),
        learner=learner,
        imputer=imputer_from_archive(*saved.step("imputer"), learner),
        rows=saved.part("rows", int),
        trials=checked_trials(saved.part("trials", tuple[dict[str, Any], ...])),
        policy=policy,
        calibration=Calibration.from_archive(*saved.step("calibration")) if policy else None,
        certificate=saved.part("certificate", Certificate | None),
        guide=RiskCoverageCurve.from_array(arrays["guide"]) if "guide" in arrays else None,
        interval=saved.part("interval", float | None),
        margins=ConformalIntervals.from_array(arrays["margins"]) if "margins" in arrays else None,
    )


def _check_parts_agree(model: FitResult) -> None:
    """Kernels do not check their indices, so each part must be the size that the next one expects."""
    fitted, evaluation = model.fitted, model.evaluation
    features, policy, columns = fitted.coding.features, fitted.policy, set(fitted.columns)
    if not {feature.column for feature in features} <= columns <= set(model.schema.names):
        raise CorruptModelError("its coding and its schema name different columns")
    levels, target = [len(feature.levels) for feature in features], model.overview.target
    if (
        levels != fitted.learner.levels.tolist()
        or target not in model.schema
        or target != model.schema.target
    ):
        raise CorruptModelError("its learner was not fitted to its columns")
    if policy is None or fitted.calibration is None:
        sound = (
            fitted.learner.n_outputs == 1
            and 0 < (fitted.interval or 0) < 1
            and (fitted.margins is not None or isinstance(fitted.learner, FittedForest))
            and "mae" in evaluation.metrics
        )
    else:
        sound = (
            fitted.learner.n_outputs == len(fitted.calibration.floors) == len(policy.classes)
            and fitted.interval is None
            and tuple(model.overview.class_counts) == policy.classes
            and evaluation.confusion is not None
            and ("loss" in evaluation.metrics) == (evaluation.baseline is not None)
        )
    if not sound:
        raise CorruptModelError("its learner, its costs and its scores are not for the same target")
