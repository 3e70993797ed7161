"""From a learner's scores to decisions: calibrate, choose by cost, reject, and certify."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.target import RowData, Target
from weald.decision.calibration import Calibration
from weald.decision.certificate import Certificate, Evidence, certify
from weald.decision.policy import Decisions, Policy
from weald.decision.reject_spec import RejectSpec
from weald.decision.rejection import DRIFT_PROVISO, HoldoutSplit
from weald.decision.risk_coverage import RiskCoverageCurve, tidy_threshold
from weald.evaluation.folds import one_of_each_group


@dataclass(frozen=True, eq=False)
class DecisionStage:
    """All that follows a classifier's scores.

    `calibrate` and `decide` are two steps, since a row with missing inputs has its probabilities averaged
    between them. The `guide` ranks the training rows by largest probability, so that fresh rows can certify
    a `min_probability` later.
    """

    calibration: Calibration
    policy: Policy
    certificate: Certificate | None = None
    guide: RiskCoverageCurve | None = None

    @classmethod
    def fit(
        cls,
        scores: Floats,
        target: Target,
        rows: RowData,
        policy: Policy,
        spec: RejectSpec = RejectSpec(),  # noqa: B008
        holdout: HoldoutSplit | None = None,
        predict: Callable[[Self, Ints], Floats] | None = None,
        seed: int = 0,
        *,
        prior: Floats | None = None,
        with_guide: bool = False,
    ) -> Self:
        """Calibrate, and set the reject threshold if the `spec` leaves that to the data.

        `target` and `rows` cover every row. `scores` cover those that the `holdout` leaves to learn from:
        each by a model that did not see the row, or NaN. `predict(stage, held)` gives the finished model's
        probabilities for held rows. Rows that were sampled class by class have a `prior`: for each class,
        the number of cases that one row stands for.
        """
        holdout = holdout or HoldoutSplit.none(target)
        stage = cls(_calibration(scores, target.take(holdout.learn), prior), policy)
        if spec.risk_target is None and spec.min_handled is None and not with_guide:
            return stage

        scored = ~np.isnan(scores).any(axis=1)
        known, probabilities = target.take(holdout.learn[scored]), stage.calibrate(scores[scored])
        made = stage.decide(probabilities, rows.take(holdout.learn[scored]))
        wrong = policy.is_wrong(known.values, made.chosen)
        if with_guide:
            stage = replace(stage, guide=RiskCoverageCurve.of(probabilities.max(axis=1), wrong))
        if spec.risk_target is None:
            return stage.with_policy(replace(policy, min_p_correct=_threshold(spec.min_handled, made, known)))

        # With no rows held the threshold is an estimate, for which one row of each group may be too few.
        units: Ints = np.arange(len(wrong))
        held, unseen = holdout.held, probabilities[:0]
        if len(held):
            assert predict is not None
            units, unseen = one_of_each_group(known, seed), predict(stage, held)
        training = RiskCoverageCurve.of(made.p_correct[units], wrong[units])
        tested = stage.decide(unseen, rows.take(held))
        errors = policy.is_wrong(target.values[held], tested.chosen)
        evidence = Evidence(
            RiskCoverageCurve.of(tested.p_correct, errors, training.thresholds),
            holdout.offered,
            "held-out row" if target.groups is None else "independent held-out row",
            "" if target.times is None else DRIFT_PROVISO,
        )
        certificate = certify(spec.risk_target, training, evidence)
        return replace(
            stage, policy=replace(policy, min_p_correct=certificate.threshold), certificate=certificate
        )

    def calibrate(self, scores: Floats) -> Floats:
        return self.calibration.apply(scores)

    def decide(self, probabilities: Floats, rows: RowData) -> Decisions:
        return self.policy.decide(probabilities, rows)

    def with_policy(self, policy: Policy) -> Self:
        """A certificate holds for one policy, so any other voids it."""
        return self if policy == self.policy else replace(self, policy=policy, certificate=None)


def _calibration(scores: Floats, target: Target, prior: Floats | None) -> Calibration:
    if prior is None:
        return Calibration.fit(scores, target)
    # Rows count singly. By groups, a rare class would seem so doubtful that it never outweighed the prior.
    return Calibration.fit(scores, Target(target.values, target.n_classes)).with_prior(prior)


def _threshold(share: float | None, made: Decisions, target: Target) -> float | None:
    """The strictest that would handle that share of these cases."""
    if share is None:
        return None
    if not target.row_weights().any():
        return 0.0
    return tidy_threshold(
        np.quantile(made.p_correct, 1 - share, weights=target.weights, method="inverted_cdf")
    )
