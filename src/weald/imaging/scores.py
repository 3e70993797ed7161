"""Dice for each class, on slices or blocks that the model did not see."""

from dataclasses import replace

import numpy as np

from weald.core.arrays import Bools
from weald.decision.policy import Policy
from weald.evaluation.results import Estimate, Evaluation
from weald.evaluation.weighting import PredictionWeights
from weald.imaging.splits import SpatialSplit
from weald.pipeline.cross_validation import CrossValidation
from weald.pipeline.scoring import score

_OVERALL = ("loss", "accuracy", "handled", "error", "log_loss", "calibration_error")
_OF_A_CLASS = ("sensitivity", "precision")


def evaluate(tested: CrossValidation, split: SpatialSplit, policy: Policy) -> Evaluation:
    """Intervals count slices or blocks, never pixels. Dice is that of the labels, rejected pixels and all."""
    assert tested.decisions is not None
    predictions = replace(tested.predictions, groups=split.units[tested.predictions.rows])
    whole, sample = score(predictions, policy, None, tested.decisions), PredictionWeights.of(predictions)
    by_class = {}
    for k in np.unique(predictions.truth).tolist():
        dice = _dice(predictions.truth == k, tested.decisions.chosen == k, sample)
        by_class[policy.classes[k]] = {"dice": dice} | _only(whole.by_class[policy.classes[k]], _OF_A_CLASS)
    return replace(whole, metrics=_only(whole.metrics, _OVERALL), by_class=by_class, positive=None, curves={})


def _dice(is_it: Bools, called: Bools, sample: PredictionWeights) -> Estimate:
    """It is 2J / (1 + J), where J, the overlap's share of the union, is a plain proportion."""
    union = is_it | called
    overlap = sample.take(union).share((is_it & called)[union])
    return Estimate(*(2 * j / (1 + j) for j in (overlap.value, overlap.low, overlap.high)))


def _only(metrics: dict[str, Estimate], names: tuple[str, ...]) -> dict[str, Estimate]:
    return {name: metrics[name] for name in names if name in metrics}
