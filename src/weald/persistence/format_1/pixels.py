"""The records of a model for pixels."""

from typing import Any, Literal

from weald.core.records import Record
from weald.imaging.filter_bank import FilterBank, PixelFeature
from weald.imaging.image_stats import Intensities
from weald.imaging.model import Provenance
from weald.imaging.spacing import Spacing
from weald.persistence.format_1.common import EvaluationV1, NoteV1, PolicyV1


class FilterBankV1(Record, of=FilterBank):
    features: tuple[tuple[str, float, int], ...]  # the kind, the scale and the channel
    dims: int
    steps: tuple[float, float, float]
    centres: tuple[float, ...]
    gains: tuple[float, ...]

    @classmethod
    def to_record(cls, working: FilterBank) -> dict[str, Any]:
        return cls.write(
            features=[(feature.kind, feature.scale, feature.channel) for feature in working.features],
            dims=working.dims,
            steps=working.steps,
            centres=working.centres,
            gains=working.gains,
        )

    @classmethod
    def from_record(cls, values: dict[str, Any]) -> Any:
        features = tuple(PixelFeature(*feature) for feature in values["features"])
        return super().from_record(values | {"features": features})


class SpacingV1(Record, of=Spacing):
    z: float | None
    y: float
    x: float
    unit: str


class IntensitiesV1(Record, of=Intensities):
    dtype: str
    lows: tuple[float, ...]
    highs: tuple[float, ...]


class ProvenanceV1(Record, of=Provenance):
    image: str
    shape: tuple[int, int, int]
    axes: str
    spacing: SpacingV1 | None
    intensities: IntensitiesV1
    unlabelled: int | None
    label_type: str
    labelled: tuple[int, ...]
    sampled: tuple[int, ...]
    scales: tuple[float, ...]
    features: int
    seed: int


class PixelModelV1(Record):
    """The manifest's `content`. The last two are the settings that each step's `to_archive` gave."""

    kind: Literal["pixels"]
    bank: FilterBankV1
    policy: PolicyV1
    provenance: ProvenanceV1
    evaluation: EvaluationV1 | None
    held_out: Literal["slices", "blocks"] | None
    notes: tuple[NoteV1, ...]
    learner: dict[str, Any]
    calibration: dict[str, Any]
