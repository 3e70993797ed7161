"""An evaluation as plain figures. Text and JSON are views of it, and it is saved with the model."""

from dataclasses import asdict, dataclass, field
from typing import Any

from weald.evaluation.predictions import Origin
from weald.tables import Note


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Confusion:
    """`counts[i][j]` rows were truly `truths[i]` and given `decisions[j]`."""

    truths: tuple[str, ...]
    decisions: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]

    def __post_init__(self) -> None:
        if [len(row) for row in self.counts] != [len(self.decisions)] * len(self.truths):
            raise ValueError("the confusion matrix does not match its labels")


@dataclass(frozen=True)
class Baseline:
    """The best single action for everyone, its loss per case, and how much less the model loses."""

    decision: str
    loss: Estimate
    saving: Estimate


@dataclass(frozen=True)
class Evaluation:
    """How well a model did on `rows` rows. A metric that those rows cannot define is absent.

    `positive`, `baseline`, `confusion` and `by_class` are for classes. `interval` is for a numeric target:
    the share of rows that the prediction intervals were meant to cover. `notes` concern the rows scored.
    """

    origin: Origin
    rows: int
    folds: int | None
    metrics: dict[str, Estimate]
    positive: str | None = None
    baseline: Baseline | None = None
    confusion: Confusion | None = None
    by_class: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    interval: float | None = None
    notes: tuple[Note, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        return {
            "origin": self.origin.value,
            "rows": self.rows,
            "folds": self.folds,
            "metrics": _plain(self.metrics),
            "positive": self.positive,
            "baseline": self.baseline and asdict(self.baseline),
            "confusion": self.confusion
            and {
                "truths": list(self.confusion.truths),
                "decisions": list(self.confusion.decisions),
                "counts": [list(row) for row in self.confusion.counts],
            },
            "by_class": {name: _plain(metrics) for name, metrics in self.by_class.items()},
            "interval": self.interval,
            "notes": [note.to_dict() for note in self.notes],
        }


def _plain(metrics: dict[str, Estimate]) -> dict[str, dict[str, float]]:
    return {name: asdict(estimate) for name, estimate in metrics.items()}
