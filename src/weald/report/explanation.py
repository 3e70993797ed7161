"""What a model rests on: its columns, their importance and, for a single tree, its rules."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from weald.coding.table_coding import Feature
from weald.core.text import counted, shortened
from weald.core.wording import listing
from weald.decision.policy import Policy
from weald.evaluation.figures import Evaluation
from weald.learners.trees import FittedTrees
from weald.report.layout import grid, paragraph, sections, wrapped
from weald.report.rule import rule_text
from weald.report.tree import Branch, branches, outline, rules

_MOST_COLUMNS = 20
_BAR = 30


@dataclass(frozen=True, repr=False)
class Explanation:
    """`importances` has the columns that some split uses, the most important first, and `unused` the others.

    `tree` has a single tree's nodes, each before its children. It is empty for a forest.
    `beats_luck` says whether the model was clearly better than using no column at all.
    """

    target: str
    learner: str
    rule: str | None
    importances: dict[str, float]
    unused: tuple[str, ...]
    tree: tuple[Branch, ...]
    beats_luck: bool

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        nodes = [asdict(branch) | {"rule": list(branch.rule)} for branch in self.tree]
        return {
            "target": self.target,
            "columns": [*self.importances, *self.unused],
            "importances": dict(self.importances),
            "beats_luck": self.beats_luck,
            "unused": list(self.unused),
            "tree": [{key: value for key, value in node.items() if key != "rule"} for node in nodes] or None,
            "rules": [_rule_dict(node) for node in nodes if node["gain"] is None] or None,
        }

    def __repr__(self) -> str:
        heading = paragraph("Target", f"{self.target}.") + paragraph("Model", f"{self.learner}.")
        heading += paragraph("Rule", self.rule) if self.rule else []
        drawn = (outline(self.tree), rules(self.tree)) if self.tree else ()
        return sections(heading, self._columns(), *drawn)

    def _columns(self) -> list[str]:
        total = counted(len(self.importances) + len(self.unused), "column")
        if not self.importances:
            return [f"It uses none of its {total}: no split helped."]
        ranked = list(self.importances.items())
        used = f"{len(ranked):,}" if self.unused else "all"
        top = ranked[0][1] or 1.0
        rows = [
            [shortened(name, 36), f"{share:.1%}", "#" * round(_BAR * share / top)]
            for name, share in ranked[:_MOST_COLUMNS]
        ]
        lines = [
            f"It uses {used} of its {total}. Their share of the importance:",
            *grid(rows, "<><"),
        ]
        if rest := ranked[_MOST_COLUMNS:]:
            others = sum(share for _, share in rest)
            lines.append(f"  and {len(rest):,} more, with {others:.1%} in all (--json lists them).")
        if self.unused:
            lines += wrapped(f"Not used: {listing(self.unused)}.", "  ", "    ")
        if not self.beats_luck:
            caution = (
                "Caution: the model did not clearly beat using no columns, so these shares may be noise."
            )
            lines += wrapped(caution, "  ", "  ")
        return [*lines, "  This is what the model leans on, not what causes what."]


def explain(
    target: str,
    columns: Sequence[str],
    features: Sequence[Feature],
    trees: FittedTrees,
    policy: Policy | None,
    evaluation: Evaluation,
) -> Explanation:
    """A column that was coded as several features, such as a date or a text, gets the sum of theirs."""
    totals: dict[str, float] = {}
    for j in trees.used_features.tolist():
        share = 0.0 if trees.importances is None else float(trees.importances[j])
        totals[features[j].column] = totals.get(features[j].column, 0.0) + share
    return Explanation(
        target,
        trees.describe(),
        rule_text(policy) if policy else None,
        dict(sorted(totals.items(), key=lambda item: -item[1])),
        tuple(name for name in columns if name not in totals),
        branches(trees.nodes(), features, policy) if trees.kind == "tree" else (),
        _beats_luck(evaluation),
    )


def _beats_luck(evaluation: Evaluation) -> bool:
    """Judged on the ranking of the rows, which the costs do not affect."""
    auc, r2 = evaluation.metrics.get("auc"), evaluation.metrics.get("r2")
    return bool((auc and auc.low > 0.5) or (r2 and r2.low > 0))


def _rule_dict(leaf: dict[str, Any]) -> dict[str, Any]:
    return {
        "conditions": leaf["rule"],
        **{key: leaf[key] for key in ("rows", "counts", "decision", "prediction")},
    }
