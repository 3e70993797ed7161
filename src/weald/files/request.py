"""What a reader is asked for."""

from dataclasses import dataclass, field

from weald.files.layout import Expected
from weald.files.options import ReadOptions

BATCH_CELLS = 2_000_000  # about what a reader gives at a time when it streams


@dataclass(frozen=True)
class Request:
    """A reader yields one grid if `whole`, and otherwise may yield the rows in several."""

    options: ReadOptions
    expected: Expected = field(default_factory=Expected)
    whole: bool = True

    @property
    def header(self) -> bool | None:
        """Whether the first row names the columns, if that is known. Samples in columns need their names."""
        return True if self.options.header is None and self.options.transpose else self.options.header
