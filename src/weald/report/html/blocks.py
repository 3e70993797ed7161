"""What a page is made of. Each block has a macro of its name in blocks.html, which escapes all text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tone = Literal["main", "second", "other", "bad", "warn", "aside", "plain"]


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["body", "lead", "small", "heading"] = "body"


@dataclass(frozen=True)
class Callout:
    title: str
    text: str
    tone: Tone = "warn"


@dataclass(frozen=True)
class Headline:
    """A headline figure. `key` is the metric that it shows."""

    label: str
    value: str
    detail: str = ""
    key: str = ""


@dataclass(frozen=True)
class Headlines:
    tiles: Sequence[Headline]


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    low: float
    high: float
    shown: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bars:
    title: str
    bars: Sequence[Bar]

    def place(self, value: float) -> float:
        """In percent of a scale that includes 0, since a cost may be a gain."""
        low, high = min(0, *(bar.low for bar in self.bars)), max(0, *(bar.high for bar in self.bars))
        return round(100 * (value - low) / (high - low or 1), 2)


@dataclass(frozen=True)
class DotGroup:
    count: int
    label: str
    detail: str
    tone: Tone


@dataclass(frozen=True)
class Dots:
    """A thousand cases, one dot each."""

    parts: Sequence[DotGroup]


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    key: str = ""
    marked: bool = False


@dataclass(frozen=True)
class DataTable:
    """`kinds` has a letter for each column: n for a number, t for text, and d or w for a description.

    r is a number with its range, which may wrap. A description drops below its row on a narrow page, and w
    takes most of a wide one.
    """

    title: str
    header: Sequence[str]
    kinds: str
    rows: Sequence[Row]
    caption: str = ""


@dataclass(frozen=True)
class Matrix:
    """Truth in rows. A `compact` one shows shades without numbers."""

    title: str
    truths: Sequence[str]
    decisions: Sequence[str]
    counts: Sequence[Sequence[int]]
    n_classes: int
    compact: bool
    caption: str


@dataclass(frozen=True)
class Chart:
    title: str
    draw: Callable[["Axes"], None]
    caption: str


@dataclass(frozen=True)
class Driver:
    """A column. `trace` runs from 0 to 1, and is drawn as a line, or as bars if its points have no order."""

    name: str
    share: float
    shown: str
    effect: str = ""
    trace: Sequence[float] = ()
    ordered: bool = True


@dataclass(frozen=True)
class Drivers:
    header: Sequence[str]
    drivers: Sequence[Driver]


@dataclass(frozen=True)
class TreeDiagramNode:
    """The cases that meet a `condition`: split further into `children`, or given an `outcome`."""

    condition: str
    children: Sequence["TreeDiagramNode"] = ()
    outcome: str = ""
    detail: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Points:
    title: str
    points: Sequence[str]


@dataclass(frozen=True)
class Beside:
    """Side by side where there is room."""

    blocks: Sequence["Block"]


Block: TypeAlias = (
    Text
    | Callout
    | Headlines
    | Bars
    | Dots
    | DataTable
    | Matrix
    | Chart
    | Drivers
    | TreeDiagramNode
    | Points
    | Beside
)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """The `headline` says what to do, and the `opening` why. A section with no blocks is left out."""

    title: str
    about: str
    headline: str
    opening: Sequence[Block]
    sections: Sequence[Section]
    doubtful: bool = False
