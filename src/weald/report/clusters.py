"""Groups in a table that has no target: whether they are real, and what marks each one out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from weald.core.arrays import Floats, Ints
from weald.core.formatting import listing, percent
from weald.core.text import counted, shortened
from weald.explain.results import Trait
from weald.report.layout import grid, paragraph, sections, wrapped
from weald.tables import Note

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Group:
    """Groups count from 1, the largest first. `runs_into` is None for one that is too small to judge."""

    number: int
    rows: int
    share: float
    runs_into: tuple[int, ...] | None
    traits: tuple[Trait, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "rows": self.rows,
            "share": self.share,
            "runs_into": None if self.runs_into is None else list(self.runs_into),
            "traits": [
                {
                    "column": trait.column,
                    "what": trait.what,
                    "inside": trait.inside,
                    "outside": trait.outside,
                    "strength": trait.strength,
                }
                for trait in self.traits
            ],
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clustering:
    """The findings of `weald.cluster`. `api.cluster.Clusters` adds the report, and describes each field."""

    source: str
    columns: tuple[str, ...]
    groups: tuple[Group, ...]
    islands: int
    silhouette: float
    k_was_given: bool
    tried: tuple[dict[str, Any], ...]
    assignments: pl.DataFrame
    points: Floats  # some rows on the first two principal components, or on the only one
    point_groups: Ints
    notes: tuple[Note, ...]

    @property
    def k(self) -> int:
        return len(self.groups)

    @property
    def labels(self) -> Ints:
        """Each row's group."""
        return self.assignments["group"].to_numpy()

    @property
    def real(self) -> bool:
        """Whether any of the groups stand apart."""
        return self.islands > 1

    @property
    def verdict(self) -> str:
        if self.islands == self.k > 1:
            return f"The {self.k} groups are real: between any two of them, rows are clearly scarce."
        if self.real:
            return (
                f"Only some of the {self.k} groups are real: they form {self.islands} sets that stand apart. "
                "The others run into one another, or are too small to judge."
            )
        if sum(group.runs_into is not None for group in self.groups) < 2:
            return "No real groups were found: all but one at most are too small to tell from chance."
        return (
            f"No real groups were found: the rows form one cloud, with no clear gap in it. The {self.k} "
            "groups below are only convenient slices of it. Groups that overlap much would look the same."
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what the command `weald cluster` prints as JSON."""
        return {
            "source": self.source,
            "rows": self.assignments.height,
            "columns": list(self.columns),
            "k": self.k,
            "real": self.real,
            "islands": self.islands,
            "silhouette": self.silhouette,
            "verdict": self.verdict,
            "groups": [group.to_dict() for group in self.groups],
            "tried": list(self.tried),
            "notes": [note.to_dict() for note in self.notes],
        }

    def __repr__(self) -> str:
        read = f"{counted(self.assignments.height, 'row')} and {counted(len(self.columns), 'input column')}"
        heading = [
            *paragraph("Read", f"{read} from {self.source}."),
            *paragraph(
                "Method",
                f"k-means, {self._why_k()}. The silhouette on the main components is {self.silhouette:.2f}.",
            ),
            *paragraph("Verdict", self.verdict),
        ]
        return sections(heading, *map(_group_lines, self.groups))

    def _why_k(self) -> str:
        if self.k_was_given:
            return "with the k that you gave"
        reason = "shows the most groups that stand apart" if self.real else "is a small one that cuts cleanly"
        return f"tried up to k = {self.tried[-1]['k']}; k = {self.k} {reason}"


def _group_lines(group: Group) -> list[str]:
    if group.runs_into is None:
        standing = "too few to judge"
    elif group.runs_into:
        standing = f"running into {listing([str(number) for number in group.runs_into], most=11)}"
    else:
        standing = "standing apart"
    lines = wrapped(
        f"Group {group.number}: {counted(group.rows, 'row')} ({percent(group.share)}), {standing}."
    )
    if not group.traits:
        return [*lines, "  No one column marks it out."]
    rows = [[shortened(t.what, 44), shortened(t.inside, 15), shortened(t.outside, 15)] for t in group.traits]
    return lines + grid([["", "Here", "Elsewhere"], *rows], "<>>")
