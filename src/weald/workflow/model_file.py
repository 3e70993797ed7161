"""A model as the content of an archive: format version 1, which docs/model-file.md describes."""

import os
from dataclasses import asdict
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from weald.coding.table_coding import TableCoding
from weald.core.archive import Damaged, damaged_file, read_archive, write_archive
from weald.core.arrays import Array
from weald.decision.policy import Policy
from weald.evaluation.figures import Evaluation
from weald.evaluation.overlap import Fingerprint
from weald.learners.trees import FittedTrees
from weald.report.overview import Overview
from weald.tables import Note, Schema
from weald.workflow.model import Model
from weald.workflow.recipe import FittedRecipe

T = TypeVar("T")

_LEARNER = "learner/"


def save(model: Model, path: str | os.PathLike[str]) -> None:
    fitted = model.fitted
    learner, arrays = fitted.trees.to_archive()
    content = {
        "schema": model.schema.to_dict(),
        "columns": list(fitted.columns),
        "coding": fitted.coding.to_dict(),
        "learner": learner,
        "policy": fitted.policy and asdict(fitted.policy),
        "interval": fitted.interval,
        "fingerprint": asdict(model.fingerprint),
        "overview": asdict(model.overview),
        "evaluation": model.evaluation.to_dict(),
        "notes": [note.to_dict() for note in model.notes],
    }
    write_archive(path, content, {_LEARNER + name: array for name, array in arrays.items()})


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. It is checked in full, and no code in it is ever run."""
    content, arrays = read_archive(path)
    try:
        model = _model(content, arrays)
        _check_parts_agree(model)
    except ValueError as error:
        raise damaged_file(path, error) from error
    return model


def _model(content: dict[str, Any], arrays: dict[str, Array]) -> Model:
    def part(name: str, kind: type[T] | Any) -> T:
        try:
            return TypeAdapter[T](kind).validate_python(content[name])
        except (KeyError, ValidationError) as error:
            raise Damaged(f"its part '{name}' is not valid") from error

    learned = {
        name.removeprefix(_LEARNER): array for name, array in arrays.items() if name.startswith(_LEARNER)
    }
    fitted = FittedRecipe(
        part("columns", tuple[str, ...]),
        TableCoding.from_dict(part("coding", dict)),
        FittedTrees.from_archive(part("learner", dict), learned),
        part("policy", Policy | None),
        part("interval", float | None),
    )
    return Model(
        Schema.from_dict(part("schema", dict)),
        fitted,
        part("fingerprint", Fingerprint),
        part("overview", Overview),
        part("evaluation", Evaluation),
        part("notes", tuple[Note, ...]),
    )


def _check_parts_agree(model: Model) -> None:
    """Kernels do not check their indices, so each part must be the size that the next one expects."""
    fitted, evaluation = model.fitted, model.evaluation
    features, policy, columns = fitted.coding.features, fitted.policy, set(fitted.columns)
    if not {feature.column for feature in features} <= columns <= set(model.schema.names):
        raise Damaged("its coding and its schema name different columns")
    levels = [len(feature.levels) for feature in features]
    if levels != fitted.trees.levels.tolist() or model.overview.target not in model.schema:
        raise Damaged("its trees were not grown on its columns")
    if policy is None:
        sound = fitted.trees.n_outputs == 1 and 0 < (fitted.interval or 0) < 1 and "mae" in evaluation.metrics
    else:
        sound = (
            fitted.trees.n_outputs == len(policy.classes)
            and fitted.interval is None
            and tuple(model.overview.class_counts) == policy.classes
            and "loss" in evaluation.metrics
            and None not in (evaluation.baseline, evaluation.confusion)
        )
    if not sound:
        raise Damaged("its trees, its costs and its scores are not for the same target")
