"""What the checks for dependent rows and for order found."""

from dataclasses import dataclass
from typing import Any

from weald.core.notes import NoteKind
from weald.evaluation.results import Estimate

DEPENDENCE = (NoteKind.DEPENDENT_ROWS, NoteKind.ROW_ORDER)


@dataclass(frozen=True)
class SaferSplit:
    """A `metric` under the `usual` split, and under a `safer` one that tested `rows`. Every case is decided.

    `kind` and `column` are those of its warning. Dependent rows fall into so many `units`.
    """

    kind: str
    column: str | None
    units: int | None
    rows: int
    metric: str
    usual: Estimate
    safer: Estimate

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": str(self.kind),
            "column": self.column,
            "units": self.units,
            "rows": self.rows,
            "metric": self.metric,
            "usual": self.usual.to_dict(),
            "safer": self.safer.to_dict(),
        }
