"""The records that models for tables and for pixels share."""

from typing import Any, Literal

from weald.core.notes import Note
from weald.core.records import Count, Record
from weald.core.spelling import Message, Opt
from weald.decision.policy import Policy
from weald.evaluation.predictions import Origin
from weald.evaluation.results import Baseline, Confusion, Estimate, Evaluation, Period, Segment, Shortfall
from weald.evaluation.split_scheme import SplitScheme


class NoteV1(Record, of=Note):
    kind: str
    message: str
    column: str | None
    count: int | None
    line: int | None
    warning: bool
    # The message again, as words and options, so that the command can show flags. Absent if it names none.
    parts: tuple[str | tuple[str, tuple[bool | int | float | str | None, ...], str | None], ...] = ()

    @classmethod
    def to_record(cls, working: Note) -> dict[str, Any]:
        record = working.to_dict() | {"message": str(working.message)}
        if isinstance(working.message, Message):
            record["parts"] = [
                part if isinstance(part, str) else part.to_list() for part in working.message.parts
            ]
        return {key: record[key] for key in cls._attributes if key in record}

    @classmethod
    def from_record(cls, values: dict[str, Any]) -> Note:
        parts = (part if isinstance(part, str) else Opt.from_list(part) for part in values.pop("parts"))
        if (message := Message.of(parts)) == values["message"]:
            values["message"] = message
        return Note(**values)


class PolicyV1(Record, of=Policy, min_sureness="min_p_correct"):
    classes: tuple[str, ...]
    actions: tuple[str, ...]
    costs: tuple[tuple[float, ...], ...]
    positive: str | None
    min_probability: float | None
    min_sureness: float | None
    reject_cost: float | None


class EstimateV1(Record, of=Estimate):
    value: float
    low: float
    high: float


class SplitSchemeV1(Record, of=SplitScheme):
    folds: int | None
    repeats: int
    group: str | None
    time: str | None
    weight: str | None
    duplicates: int


class BaselineV1(Record, of=Baseline):
    decision: str
    loss: EstimateV1
    saving: EstimateV1


class ConfusionV1(Record, of=Confusion):
    truths: tuple[str, ...]
    decisions: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    rejected: tuple[int, ...]


class ShortfallV1(Record, of=Shortfall):
    metric: Literal["auc", "loss", "rmse"]
    others: float
    by_mix: bool


class SegmentV1(Record, of=Segment):
    column: str
    value: str | None
    rows: Count
    metrics: dict[str, EstimateV1]
    shortfall: ShortfallV1 | None


class PeriodV1(Record, of=Period):
    start: str | int | float
    end: str | int | float
    rows: Count
    metrics: dict[str, EstimateV1]


class EvaluationV1(Record, of=Evaluation):
    origin: Origin
    rows: int
    folds: int | None
    groups: int | None = None
    scheme: SplitSchemeV1
    metrics: dict[str, EstimateV1]
    positive: str | None
    baseline: BaselineV1 | None
    confusion: ConfusionV1 | None
    by_class: dict[str, dict[str, EstimateV1]]
    interval: float | None
    curves: dict[str, dict[str, tuple[float, ...]]]
    notes: tuple[NoteV1, ...]
    segments: tuple[SegmentV1, ...] = ()
    periods: tuple[PeriodV1, ...] = ()
