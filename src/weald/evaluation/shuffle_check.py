"""The shuffle check: with labels that mean nothing, an honest pipeline must score as chance does."""

from dataclasses import dataclass
from typing import Any, Self

from weald.evaluation.results import Estimate, Evaluation

CHANCE = {"auc": 0.5, "r2": 0.0}


@dataclass(frozen=True)
class ShuffleCheck:
    """The `score` on shuffled labels, by a `metric` that no cost affects; None if the rows define none."""

    metric: str
    score: Estimate | None

    def __post_init__(self) -> None:
        if self.metric not in CHANCE:
            raise ValueError("the shuffle check has an unknown metric")

    @classmethod
    def of(cls, shuffled: Evaluation) -> Self:
        metric = "r2" if shuffled.confusion is None else "auc"
        return cls(metric, shuffled.metrics.get(metric))

    @property
    def chance(self) -> float:
        return CHANCE[self.metric]

    @property
    def passed(self) -> bool:
        return self.score is None or self.score.low <= self.chance

    def to_dict(self) -> dict[str, Any]:
        score = self.score and self.score.to_dict()
        return {"metric": self.metric, "score": score, "chance": self.chance, "passed": self.passed}
