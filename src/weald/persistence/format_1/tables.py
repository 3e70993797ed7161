"""The records of a model for tables."""

from typing import Any, Literal

from weald.core.records import Record
from weald.decision.certificate import Certificate
from weald.decision.reject_spec import RiskTarget
from weald.evaluation.dependence import SaferSplit
from weald.evaluation.overlap import Fingerprint
from weald.evaluation.results import Comparison
from weald.evaluation.shuffle_check import ShuffleCheck
from weald.persistence.format_1.columns import SchemaV1, TableEncoderV1
from weald.persistence.format_1.common import EstimateV1, EvaluationV1, NoteV1, PolicyV1
from weald.pipeline.overview import Overview
from weald.selection.review import findings


class TrialV1(Record):
    learner: str
    loss: float
    squared_loss: float
    rows: int
    chosen: bool


class RiskTargetV1(Record, of=RiskTarget):
    max_error: float
    confidence: float
    min_handled: float | None


class CertificateV1(Record, of=Certificate):
    verdict: Literal["certified", "not certified", "out of reach"]
    statement: str
    promise: RiskTargetV1
    threshold: float | None
    rows: int
    handled: int
    errors: int
    rows_needed: int | None


class FingerprintV1(Record, of=Fingerprint):
    hashes: tuple[int, ...]
    distinct: int
    repeated: float


class OverviewV1(Record, of=Overview):
    source: str
    rows: int
    rows_without_target: int
    target: str
    task_reason: str
    class_counts: dict[str, int]
    left_out: dict[str, str]
    seed: int
    shards: int | None = None
    version: str = ""


class ComparisonV1(Record, of=Comparison):
    metric: Literal["loss", "rmse"]
    own: EstimateV1
    rival: EstimateV1
    saving: EstimateV1
    handled: float | None = None


class ShuffleCheckV1(Record, of=ShuffleCheck):
    metric: str
    score: EstimateV1 | None


class SaferSplitV1(Record, of=SaferSplit):
    kind: str
    column: str | None
    units: int | None
    rows: int
    metric: str
    usual: EstimateV1
    safer: EstimateV1


class SubstituteV1(Record, of=findings.Substitute):
    name: str
    similarity: float


class ColumnReviewV1(Record, of=findings.ColumnReview):
    name: str
    folds: int
    forced: bool
    price: float | None
    substitutes: tuple[SubstituteV1, ...]


class StabilityV1(Record, of=findings.Stability):
    fold_overlap: float | None
    half_sizes: tuple[int, int]
    half_shared: int
    half_shared_by_chance: float


class SizeScoreV1(Record, of=findings.SizeScore):
    columns: int
    metrics: dict[str, EstimateV1]


class BudgetScoreV1(Record, of=findings.BudgetScore):
    price: float
    columns: tuple[str, ...]
    metrics: dict[str, EstimateV1]


class SelectionReviewV1(Record, of=findings.SelectionReview):
    method: str
    reason: str
    offered: int
    chosen: tuple[ColumnReviewV1, ...]
    passed_over: tuple[ColumnReviewV1, ...]
    fold_sizes: tuple[int, ...]
    stability: StabilityV1 | None
    curve: tuple[SizeScoreV1, ...]
    curve_rows: int | None
    budgets: tuple[BudgetScoreV1, ...]


class TableModelV1(Record):
    """The manifest's `content`. The last three are the settings that each step's `to_archive` gave."""

    schema: SchemaV1
    columns: tuple[str, ...]
    coding: TableEncoderV1
    rows: int
    trials: tuple[TrialV1, ...]
    policy: PolicyV1 | None
    certificate: CertificateV1 | None
    interval: float | None
    fingerprint: FingerprintV1
    overview: OverviewV1
    evaluation: EvaluationV1
    rival: ComparisonV1 | None
    shuffle_check: ShuffleCheckV1 | None
    selection: SelectionReviewV1 | None = None
    rows_checked_for: tuple[str, ...] = ()
    safer_splits: tuple[SaferSplitV1, ...] = ()
    notes: tuple[NoteV1, ...]
    table_checked_for: tuple[str, ...] = ("leak", "telling-gaps", "duplicates")
    learner: dict[str, Any]
    imputer: dict[str, Any]
    calibration: dict[str, Any] | None
