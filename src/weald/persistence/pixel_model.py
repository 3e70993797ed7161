"""A pixel model as the content of an archive: format version 1, which docs/images.md describes."""

import os
from dataclasses import asdict
from typing import Any, Literal

import numpy as np

from weald.core.arrays import Array
from weald.core.errors import CorruptModelError, WealdError
from weald.core.spelling import either
from weald.decision.calibration import Calibration
from weald.decision.policy import Policy
from weald.evaluation.results import Evaluation
from weald.imaging.filter_bank import KINDS, FilterBank
from weald.imaging.labeller import NO_VALUE
from weald.imaging.model import PixelModel, Provenance
from weald.imaging.options import LARGEST_SCALE, whole_number
from weald.learners.forest import FittedForest
from weald.persistence.archive import damaged_file, read_archive, write_archive
from weald.persistence.parts import PIXELS, Saved, is_for_pixels
from weald.tables import Note

_NUMBER_TYPES = {np.dtype(code).name for code in "?bBhHiIqQefdg"}


def save(model: PixelModel, path: str | os.PathLike[str]) -> None:
    content: dict[str, Any] = {
        "kind": PIXELS,
        "bank": asdict(model.bank),
        "policy": asdict(model.policy),
        "provenance": asdict(model.provenance),
        "evaluation": model.evaluation and model.evaluation.to_dict(),
        "held_out": model.held_out,
        "notes": [note.to_dict() for note in model.notes],
    }
    arrays: dict[str, Array] = {}
    for name, step in (("learner", model.trees), ("calibration", model.calibration)):
        content[name], own = step.to_archive()
        arrays |= {f"{name}/{key}": array for key, array in own.items()}
    write_archive(path, content, arrays)


def load(path: str | os.PathLike[str]) -> PixelModel:
    return restore(path, *read_archive(path))


def restore(path: str | os.PathLike[str], content: dict[str, Any], arrays: dict[str, Array]) -> PixelModel:
    if not is_for_pixels(content):
        raise WealdError(
            f"{path} is a model for tables. Use it with "
            f"{either(command='`weald predict`', python='weald.load')}, or make one with "
            f"{either(command='`weald pixels fit`', python='PixelClassifier')}."
        )
    saved = Saved(content, arrays)
    try:
        model = PixelModel(
            bank=saved.part("bank", FilterBank),
            trees=FittedForest.from_archive(*saved.step("learner")),
            calibration=Calibration.from_archive(*saved.step("calibration")),
            policy=saved.part("policy", Policy),
            provenance=saved.part("provenance", Provenance),
            evaluation=saved.part("evaluation", Evaluation | None),
            held_out=saved.part("held_out", Literal["slices", "blocks"] | None),
            notes=saved.part("notes", tuple[Note, ...]),
        )
        _check_bank(model.bank)
        _check_provenance(model.provenance, model.bank)
        _check_parts_agree(model)
    except ValueError as error:
        raise damaged_file(path, error) from error
    return model


def _check_bank(bank: FilterBank) -> None:
    kinds, channels = KINDS[: 3 + bank.dims], len(bank.centres)
    if not (
        bank.dims in (2, 3)
        and 0 < len(bank.features) == len(set(bank.features))
        and all(
            f.kind in kinds and 0 <= f.scale <= LARGEST_SCALE and 0 <= f.channel < channels
            for f in bank.features
        )
        and all(1 <= step < 1e30 for step in bank.steps)
        and len(bank.gains) == channels
        and np.isfinite([*bank.centres, *bank.gains]).all()
    ):
        raise CorruptModelError("its filters are not valid")


def _check_provenance(known: Provenance, bank: FilterBank) -> None:
    values, channels = known.intensities, len(bank.centres)
    if not (
        {"y", "x"} <= set(known.axes) <= set("czyx")
        and len(set(known.axes)) == len(known.axes)
        and len(values.lows) == len(values.highs) == channels
        and np.isfinite(values.spreads).all()
        and known.label_type in _NUMBER_TYPES
        and (known.unlabelled is None or whole_number(known.unlabelled) is not None)
        and all(0 < count < 2**63 for count in (*known.labelled, *known.shape))
    ):
        raise CorruptModelError("its account of the training image is not valid")


def _check_parts_agree(model: PixelModel) -> None:
    """Kernels do not check their indices, so each part must be the size that the next one expects."""
    trees, policy, known, evaluation = model.trees, model.policy, model.provenance, model.evaluation
    if trees.levels.tolist() != [0] * len(model.bank.features) or trees.importances is None:
        raise CorruptModelError("its forest was not fitted to its filters")
    sizes = trees.forest.n_classes, len(model.calibration.floors), len(known.labelled), len(known.sampled)
    if not (
        set(sizes) == {len(policy.classes)}
        and len(policy.decisions) < NO_VALUE
        and all(str(whole_number(name)) == name != "None" for name in policy.decisions)
        and (evaluation is None or ("loss" in evaluation.metrics) == (evaluation.baseline is not None))
    ):
        raise CorruptModelError("its forest, its costs and its scores are not for the same labels")
