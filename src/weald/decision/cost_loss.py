"""The user's own loss, for the searches that choose among learners, settings and columns."""

from dataclasses import dataclass

import numpy as np

from weald.core.arrays import Floats
from weald.core.target import Target
from weald.decision.platt import fit_sigmoid
from weald.decision.policy import Policy
from weald.decision.reject_spec import RejectSpec
from weald.evaluation.losses import squared_loss


@dataclass(frozen=True)
class CostLoss:
    """A `Loss`. Each candidate's scores are first calibrated, as the winner's will be."""

    policy: Policy
    spec: RejectSpec

    def __call__(self, predictions: Floats, target: Target) -> Floats:
        weights = target.relative_weights / target.relative_weights.mean()
        probabilities = fit_sigmoid(predictions, target.values, weights).apply(predictions)
        made = self.policy.decide(probabilities, target.row_data)
        costs = self.policy.losses()[target.values, made.chosen]
        if self.policy.reject_cost is not None:
            return np.where(made.rejected, self.policy.reject_cost, costs)
        risk_target = self.spec.risk_target
        if handled := self.spec.min_handled or (risk_target and risk_target.min_handled):
            return np.asarray(costs * (made.p_correct >= np.quantile(made.p_correct, 1 - handled)))
        # Where the share to refer is open, it is the probabilities that decide how many cases are handled.
        return squared_loss(probabilities, target) if self.spec else np.asarray(costs)
