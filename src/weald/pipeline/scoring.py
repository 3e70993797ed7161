"""Predictions and a policy, as an evaluation."""

from dataclasses import replace

import numpy as np

from weald.decision.policy import Decisions, Policy
from weald.evaluation.classification import CostMatrix, Decided, score_decisions
from weald.evaluation.comparison import compare_decisions, compare_values
from weald.evaluation.predictions import Predictions
from weald.evaluation.regression import score_values
from weald.evaluation.results import Comparison, Evaluation
from weald.evaluation.split_scheme import SplitScheme


def score(
    predictions: Predictions,
    policy: Policy | None,
    interval: float | None,
    decisions: Decisions | None = None,
    scheme: SplitScheme | None = None,
) -> Evaluation:
    """Give `decisions` where they are not simply the policy's, as when each fold has its own threshold."""
    if predictions.weights is not None and not predictions.weights.all():
        kept = np.flatnonzero(predictions.weights)
        predictions = predictions.take(kept)
        decisions = decisions and decisions.take(kept)
    if policy is None:
        evaluation = score_values(predictions, interval)
    else:
        decided = _decided(predictions, policy, decisions)
        evaluation = score_decisions(predictions, decided, _cost_matrix(predictions, policy))
    groups = None if predictions.groups is None else len(np.unique(predictions.groups))
    return replace(evaluation, scheme=scheme or SplitScheme(), groups=groups)


def compare(
    own: Predictions,
    own_decisions: Decisions | None,
    reference: Predictions,
    reference_decisions: Decisions | None,
    policy: Policy | None,
) -> Comparison:
    """Two models' predictions for the same rows, in the same order."""
    if policy is None:
        return compare_values(own, reference)
    ours, theirs = _decided(own, policy, own_decisions), _decided(reference, policy, reference_decisions)
    return compare_decisions(own, ours, theirs, _cost_matrix(own, policy))


def _decided(predictions: Predictions, policy: Policy, decisions: Decisions | None) -> Decided:
    made = decisions or policy.decide(predictions.forecast.values, predictions.row_data)
    return Decided(
        made.chosen, made.p_correct, made.rejected if policy.rejects or made.rejected.any() else None
    )


def _cost_matrix(predictions: Predictions, policy: Policy) -> CostMatrix:
    """No decision is right for a label that the model has never seen."""
    unseen = len(predictions.labels) - len(policy.classes)
    right = np.pad(policy.right, ((0, unseen), (0, 0)))
    return CostMatrix(policy.decisions, policy.losses(unseen), right, policy.positive, policy.reject_cost)
