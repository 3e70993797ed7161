"""Which separator a text table uses."""

import re
from collections import Counter

from weald.io.csv_records import split_records
from weald.io.options import SPACES

_CANDIDATES = ("\t", ";", "|", ",", SPACES)  # on a tie, the one least likely to be part of a value
_SAMPLE_LINES, _SAMPLE_BYTES = 200, 200_000
_SAMPLE_FIELDS = 30
_NUMBER = re.compile(
    r"\W{0,2}[0-9]+(?:[.,'][0-9]+|[ \xa0\u202f][0-9]{3})*(?:[eE][+-]?[0-9]+)?\W{0,2}(?<![,;|])"
)
_ONE_NUMBER = re.compile(rb"[+-]?[0-9.]+(?:,[0-9]+)?")
NO_SEPARATOR = "\x1f"


def find_separator(data: bytes) -> str:
    """The candidate that cuts the lines most evenly and leaves the fewest of the others inside cells."""
    lines = _first_lines(data)
    if len(lines) > 1 and b"," not in lines[0] and all(map(_ONE_NUMBER.fullmatch, lines[1:])):
        return NO_SEPARATOR  # one column, with decimal commas
    sample = b"\n".join(lines) + b"\n"
    scores = {
        separator: _score(sample, separator) for separator in _CANDIDATES if separator.encode() in sample
    }
    best = max(scores, key=scores.__getitem__, default=NO_SEPARATOR)
    return best if scores.get(best, 0) > 0 else NO_SEPARATOR


def _first_lines(data: bytes) -> list[bytes]:
    lines: list[bytes] = []
    for line in re.finditer(rb"[^\n]+", data):
        if len(lines) == _SAMPLE_LINES or (line.start() > _SAMPLE_BYTES and len(lines) >= 4):
            break
        if line[0].strip():
            lines.append(line[0])
    return lines


def _score(sample: bytes, separator: str) -> float:
    records = split_records(sample, 1, separator, is_last=True).records
    widths = records.widths().tolist()
    width, agreeing = max(
        Counter(width for width in widths if width > 1).items(), key=lambda pair: pair[::-1], default=(0, 0)
    )
    share = agreeing / len(widths)
    if not agreeing or (widths[0] == 1 and sum(one > 1 for one in widths) < 0.5 * len(widths)):
        return 0
    rows = [records.fields(record) for record, one in enumerate(widths) if one == width][:_SAMPLE_FIELDS]
    cells = [cell.strip() for row in rows for cell in row[:_SAMPLE_FIELDS]]
    numbers = [_NUMBER.fullmatch(cell) is not None for cell in cells]
    if separator == SPACES and (share < 0.6 or not (any(numbers) or (width > 2 and share == 1))):
        return 0  # more likely one column of phrases
    others = re.compile(
        r'[\t;|,]|^[0-9]+ +[0-9]+$|^"|"$'.replace(separator if separator == "," else "\0", "")
    )
    residue = sum(
        not is_number and others.search(cell) is not None
        for cell, is_number in zip(cells, numbers, strict=True)
    )
    return max(share - 0.6 * residue / len(cells), 0.01) - (0.005 if separator == SPACES else 0)
