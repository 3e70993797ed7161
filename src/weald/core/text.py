"""Users' text in messages: made safe for terminals, compared loosely, and listed briefly."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

# Controls, line separators, direction overrides, and lone surrogates (which cannot be encoded).
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_INVISIBLE = re.compile(r"[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_LONGEST_QUOTE = 60


def printable(text: str) -> str:
    """`text` with control and direction characters written as escapes, so that a terminal only shows it."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def tidy(text: str) -> str:
    """`text` with single spaces, composed accents and nothing invisible."""
    if text.isascii() and "\0" not in text:
        return " ".join(text.split())
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """What is left of `text` when letter case, spacing and Unicode form are set aside."""
    return tidy(text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that was most likely meant, if any is close."""
    folded = {fold(candidate): candidate for candidate in names}
    close = difflib.get_close_matches(fold(name)[:200], folded, n=1)
    return folded[close[0]] if close else None


def shortened(text: str, longest: int = _LONGEST_QUOTE) -> str:
    return printable(text if len(text) <= longest else text[: longest - 3] + "...")


def quoted(text: str) -> str:
    """A name or a cell as a message shows it."""
    return f"'{shortened(text)}'"


def listed(texts: Sequence[str], most: int = 5) -> str:
    """The first few of `texts`, quoted, and how many more there are."""
    shown = ", ".join(quoted(text) for text in texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def numbered(names: Sequence[str]) -> list[str]:
    """`names`, with a number after each repeat."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name}_{seen[name]}" in taken:
            seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return result
