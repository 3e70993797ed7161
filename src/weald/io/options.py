"""Every reading option. The field names are the keywords of `weald.read` and the flags of the command."""

import codecs
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from weald.core.errors import WealdError
from weald.core.spelling import Opt
from weald.core.text import nearest, quoted
from weald.tables.hints import Hints

SPACES = " "  # as a separator: any run of spaces and tabs

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Hints):
    """How to read a file. Whatever is left at None is worked out from the file."""

    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip: int | None = None
    names: Sequence[str] | None = None
    sheet: str | int | None = None
    transpose: bool = False
    labels: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if (
                len(separator) != 1
                or not separator.isascii()
                or separator.isalnum()
                or separator in '"\r\n\0'
            ):
                raise WealdError(f"{Opt('separator')} is one sign, or tab or space, not {quoted(separator)}.")
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                b"a".decode(codecs.lookup(self.encoding).name, "ignore")
            except (LookupError, UnicodeError):
                raise WealdError(
                    f"There is no encoding {quoted(self.encoding)}. Try utf-8, utf-16 or cp1252."
                ) from None
        if self.skip is not None and self.skip < 0:
            raise WealdError(f"{Opt('skip')} is a number of lines, so it cannot be negative.")
        if self.names is not None:
            names = self.names.split(",") if isinstance(self.names, str) else self.names
            object.__setattr__(self, "names", tuple(str(name).strip() for name in names))

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for keyword in keywords.keys() - known:
            meant = nearest(keyword, known)
            raise WealdError(
                f"There is no option {quoted(keyword)}.{f' Did you mean {meant}?' if meant else ''}"
            )
        return cls(**keywords)
