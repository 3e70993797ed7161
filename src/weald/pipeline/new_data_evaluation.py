"""Scoring a fitted pipeline on fresh labelled rows, and certifying a promise on them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from weald.core.formatting import stated_share
from weald.core.matrix import FeatureMatrix
from weald.core.spelling import Opt, spelled
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.core.text import listed, quoted
from weald.decision.certificate import Certificate, Evidence, certify
from weald.decision.policy import Policy
from weald.decision.reject_spec import RejectSpec, RiskTarget
from weald.decision.rejection import DRIFT_PROVISO, check_can_certify
from weald.decision.risk_coverage import RiskCoverageCurve
from weald.decision.stage import DecisionStage
from weald.evaluation.duplicates import with_duplicates_joined
from weald.evaluation.folds import one_of_each_group
from weald.evaluation.overlap import Fingerprint
from weald.evaluation.predictions import Forecast, Predictions
from weald.evaluation.results import Evaluation
from weald.io import NewData
from weald.pipeline.breakdown import Breakdown
from weald.pipeline.fitted_pipeline import FittedPipeline
from weald.pipeline.labelled_rows import LabelledPredictions, LabelReader
from weald.pipeline.scoring import score
from weald.tables import Table


@dataclass(frozen=True, repr=False)
class FreshEvaluation(Evaluation):
    """What `Model.evaluate` returns: an `Evaluation` of fresh rows.

    Attributes
    ----------
    certificate : Certificate or None
        The verdict of these rows on a promise, if there is one.
    """

    certificate: Certificate | None = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"certificate": self.certificate and self.certificate.to_dict()}


def evaluate_new(
    fitted: FittedPipeline,
    training: Fingerprint,
    rows: NewData,
    label_reader: LabelReader,
    promise: RiskTarget | None,
    executor: Executor,
    dependence: str = "",
) -> tuple[FreshEvaluation, Policy | None]:
    """The evaluation, and the policy that it is of: a model with no reject rule gets the one tested.

    `dependence` among the training rows, which these would share, is a reason to certify nothing.
    """
    matrices = []

    def forecast(table: Table) -> Forecast:
        if promise is not None:
            matrices.append(fitted.encoder.transform(table))
        return fitted.forecast(table, executor)

    labelled = label_reader.predict(rows, forecast, fitted.columns, training)
    predictions, policy, certificate = labelled.predictions, fitted.policy, None
    if promise is not None and fitted.decision is not None:
        check_can_certify(RejectSpec(risk_target=promise), predictions.weights is not None)
        if flaw := _why_not_fresh(labelled) or dependence:
            certificate = Certificate(
                "not certified", spelled(f"Not certified: {flaw}."), promise, None, 0, 0, 0
            )
        else:
            proviso = DRIFT_PROVISO if label_reader.scheme.time else ""
            if label_reader.scheme.group and predictions.groups is None:
                proviso += f", if no two of these rows have the same {quoted(label_reader.scheme.group)}"
            units = predictions.take(_independent_rows(matrices, predictions))
            unit = "row" if units.n_rows == predictions.n_rows else "independent row"
            policy, certificate = _certified(fitted.decision, promise, units, unit, proviso)
    scheme = replace(label_reader.scheme, folds=None, repeats=1, time=None, duplicates=0)
    scored = score(predictions, policy, fitted.interval, scheme=scheme)
    figures = {one.name: getattr(scored, one.name) for one in fields(scored)}
    figures["segments"] = Breakdown(predictions, policy, fitted.interval).segments(
        labelled.segments, scheme.group
    )
    figures["notes"] = (*rows.notes, *labelled.notes, *labelled.overlap_notes)
    return FreshEvaluation(**figures, certificate=certificate), policy


def _why_not_fresh(labelled: LabelledPredictions) -> str:
    if labelled.absent:
        return (
            f"without {listed(sorted(labelled.absent))} these rows cannot be told from training rows; to "
            f"certify doing without a column, fit again with {Opt('ignore', ...)}"
        )
    return "some of these rows were in the training data, and it takes fresh ones" if labelled.seen else ""


def _independent_rows(parts: Sequence[FeatureMatrix], predictions: Predictions) -> Any:
    """One from each group, and from each set of copies."""
    if parts[0].is_sparse:
        from scipy import sparse

        values = sparse.vstack([part.values for part in parts], format="csr")
    else:
        values = np.concatenate([part.values for part in parts])
    target = Target(predictions.truth, len(predictions.labels), groups=predictions.groups)
    return one_of_each_group(with_duplicates_joined(FeatureMatrix(values, parts[0].levels), target), 0)


def _certified(
    stage: DecisionStage, promise: RiskTarget, rows: Predictions, unit: str, proviso: str
) -> tuple[Policy, Certificate]:
    """A reject rule is tested as it stands. With none, find the loosest `min_probability` that passes."""
    policy, guide, made = stage.policy, stage.guide, stage.decide(rows.forecast.values, rows.row_data)
    wrong = policy.is_wrong(rows.truth, made.chosen)
    if policy.rejects or guide is None:
        curve = RiskCoverageCurve.of(np.where(made.rejected, 0.0, 1.0), wrong, np.ones(1))
        certificate = certify(promise, None, Evidence(curve, rows.n_rows, unit, proviso))
        return policy, replace(certificate, threshold=policy.min_p_correct or policy.min_probability)

    curve = RiskCoverageCurve.of(rows.forecast.values.max(axis=1), wrong, guide.thresholds)
    certificate = certify(promise, guide, Evidence(curve, rows.n_rows, unit, proviso))
    threshold = certificate.threshold or 0.0
    if threshold <= 1 / len(policy.classes):
        return policy, replace(certificate, threshold=None)
    condition = ", but only if you predict with" if certificate.certified else ". It is scored here with"
    statement = f"{certificate.statement[:-1]}{condition} {Opt('min_probability', stated_share(threshold))}."
    return replace(policy, min_probability=threshold), replace(certificate, statement=spelled(statement))
