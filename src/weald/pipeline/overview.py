"""What a model was made from, and how."""

from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from weald.decision.policy import Policy


@dataclass(frozen=True)
class Overview:
    """`rows` were learned from. `left_out` gives the reason for each column that is not an input.

    `class_counts` is empty for a numeric target, and `task_reason` says why, where that was a guess.
    """

    source: str
    rows: int
    rows_without_target: int
    target: str
    task_reason: str
    class_counts: dict[str, int]
    left_out: dict[str, str]
    seed: int
    shards: int | None = None  # of a table in partitions; each tree saw one
    version: str = field(
        default_factory=lambda: metadata.version("weald")
    )  # that fitted it, if that is known

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": "classify" if self.class_counts else "regress",
            "source": self.source,
            "rows": self.rows,
            "rows_without_target": self.rows_without_target,
            "target": self.target,
            "task_reason": self.task_reason,
            "class_counts": dict(self.class_counts),
            "left_out": dict(self.left_out),
            "seed": self.seed,
            "shards": self.shards,
        }


def shards_text(overview: Overview, rows_learned_from: int) -> str:
    """How a table in partitions was learned from."""
    shards, held = overview.shards or 1, overview.rows - rows_learned_from
    seen = f"Each tree saw one of {shards:,} shards, of about {rows_learned_from // shards:,} rows each"
    learned = seen if shards > 1 else f"It learned from {rows_learned_from:,} rows, as one shard"
    return f"{learned}; {held:,} were held out to calibrate and test it."


def policy_dict(policy: Policy) -> dict[str, Any]:
    """The costs in the shape that `weald.fit` takes, and the rule that follows from them."""
    rows = zip(policy.classes, policy.costs, strict=True)
    limits = {
        "min_probability": policy.min_probability,
        "min_sureness": policy.min_p_correct,
        "reject_cost": policy.reject_cost,
    }
    return {
        "classes": list(policy.classes),
        "actions": list(policy.actions),
        "costs": {truth: dict(zip(policy.decisions, row, strict=True)) for truth, row in rows},
        "reject": limits if policy.rejects else None,
        "rule": [{"decision": band.decision, "low": band.low, "high": band.high} for band in policy.bands()]
        or None,
    }
