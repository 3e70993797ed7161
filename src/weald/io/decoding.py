"""Text in any encoding and with any line ends, as blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from weald.core.errors import WealdError
from weald.core.notes import Note, NoteKind
from weald.core.spelling import Opt
from weald.core.text import quoted
from weald.io import limits
from weald.io.source import Source

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_FEWEST_LINES, _MOST_PIECES = 500, 10
_WESTERN = "cp1252"
_OTHER_SCRIPTS = [
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
    "big5",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "koi8_r",
]
_WITHIN_WORDS = b"\x80\x85\x91\x92\x93\x94\x96\x97\x99\xa0\xab\xad\xae\xb0\xb4\xb7\xbb\xd7".decode(_WESTERN)
_CONTROLS = bytes([*range(1, 8), *range(14, 26)])
_WORD_BEYOND_ASCII = re.compile(rb"[!-~]{0,12}[\x80-\xff][!-~\x80-\xff]{0,24}")


class TextBlock(NamedTuple):
    """Whole lines of UTF-8, each ending in a line feed; `line` is the number of the first."""

    data: bytes
    line: int
    is_last: bool


class Decoder:
    """Decodes one source. It is UTF-8 until its first byte beyond ASCII shows otherwise."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.notes: list[Note] = []
        self._source = source
        self._encoding = encoding or _evident_encoding(source)
        if self._encoding and codecs.lookup(self._encoding).name == "utf-8":
            self._encoding = "utf-8-sig"
        self._decoder = codecs.getincrementaldecoder(self._encoding)() if self._encoding else None
        self._line = 1

    def blocks(self, *, whole: bool) -> Iterator[TextBlock]:
        """The text as one block if `whole`, else as blocks of a few megabytes."""
        waiting: list[TextBlock] = []
        for block in self._blocks(limits.LARGEST_TABLE if whole else None):
            waiting.append(block)
            # Very long lines wait for company, as a block costs something for each column.
            is_enough = self._line - waiting[0].line >= _FEWEST_LINES or len(waiting) >= _MOST_PIECES
            if block.is_last or (is_enough and not whole):
                data, line, waiting = b"".join(one.data for one in waiting), waiting[0].line, []
                yield TextBlock(data, line, block.is_last)

    def _blocks(self, most: int | None) -> Iterator[TextBlock]:
        held = b""
        for piece, is_last in _with_last(self._source.pieces(most)):
            data = held + self._as_utf8(piece, held, is_last)
            undecided = b"\r" if data.endswith(b"\r") and not is_last else b""  # it may be half of a CRLF
            if b"\r" in data:
                data = re.sub(rb"\r\r\n", b"\n", data) if b"\r\r\n" in data else data
                data = data.removesuffix(undecided).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if codecs.BOM_UTF8[:1] in data:  # each of several files that were joined brings its own mark
                data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n").removeprefix(codecs.BOM_UTF8)
            if is_last and not (data := data.removesuffix(b"\x1a")).endswith(b"\n"):
                data += b"\n"
            end = data.rfind(b"\n") + 1
            data, held = data[:end], data[end:] + undecided
            if len(held) > limits.LONGEST_LINE:
                raise WealdError(
                    f"{self._source.name}, line {self._line}: the line is longer than the limit of "
                    f"{limits.size_text(limits.LONGEST_LINE)}. Check that the file is a table."
                )
            if data:
                line = self._line
                self._line += 0 if is_last else count_byte(data, b"\n")
                yield TextBlock(data, line, is_last)

    def _as_utf8(self, piece: bytes, held: bytes, is_last: bool) -> bytes:
        if self._decoder is None:
            if piece.isascii():
                return piece
            self._choose_encoding(piece, is_last)
        assert self._decoder is not None
        try:
            return self._decoder.decode(piece, is_last).encode()
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = self._line + held.count(b"\r") + _count_lines(before)
            raise WealdError(
                f"{self._source.name}, line {line}: this line is not "
                f"{str(self._encoding).removesuffix('-sig')} text. Correct it, or name the file's encoding "
                f"with {Opt('encoding', ...)}."
            ) from None

    def _choose_encoding(self, piece: bytes, is_last: bool) -> None:
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(piece, is_last)
        faults = text.count("\ufffd") - piece.count("\ufffd".encode())
        sound = len(text) - len(text.encode("ascii", "ignore")) - faults
        # Other encodings seldom form UTF-8 by chance, so mostly sound text is UTF-8 with a damaged line.
        self._encoding = "utf-8" if sound >= faults else _legacy_encoding(piece)
        self._decoder = codecs.getincrementaldecoder(self._encoding)()
        if self._encoding != "utf-8":
            at = int((np.frombuffer(piece, np.uint8) > 127).argmax())
            word = _WORD_BEYOND_ASCII.search(piece, max(0, at - 12))
            example = quoted(word[0].decode(self._encoding, "ignore") if word else "")
            message = (
                f"The file is not UTF-8, and was read as {self._encoding}, which gives {example}. If that "
                f"looks wrong, give {Opt('encoding', ...)}."
            )
            line = self._line + _count_lines(piece[:at])
            self.notes.append(Note(NoteKind.ENCODING, message, line=line, warning=self._encoding != _WESTERN))


def count_byte(data: bytes, byte: bytes) -> int:
    """As `data.count(byte)`, and several times faster."""
    view, step = np.frombuffer(data, np.uint8), 1 << 18
    return sum(
        int(np.count_nonzero(view[start : start + step] == byte[0])) for start in range(0, len(view), step)
    )


def _count_lines(data: bytes) -> int:
    return data.count(b"\n") or data.count(b"\r")


def _with_last(pieces: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """The final two pieces come as one, so that the last block holds the whole of any footer."""
    current, following = next(pieces, b""), next(pieces, b"")
    for piece in pieces:
        yield current, False
        current, following = following, piece
    yield current + following, True


def _evident_encoding(source: Source) -> str | None:
    start = source.head[:4096]
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) <= max(even, odd) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(start) - len(start.translate(None, _CONTROLS)) > max(2, len(start) / 100):
        raise WealdError(
            f"{source.name} is not a table that weald reads. Save it as CSV, xlsx, Parquet, "
            "JSON Lines, ARFF or svmlight."
        )
    return None


def _legacy_encoding(data: bytes) -> str:
    """Western text has its accented letters among plain ones; other scripts come in long runs."""
    words = _WORD_BEYOND_ASCII.findall(data[: 1 << 20]) or _WORD_BEYOND_ASCII.findall(data)
    sample = b" ".join(re.findall(rb"[\x80-\xff][\x40-\x7e\x80-\xff ]*", b"\n".join(dict.fromkeys(words))))[
        :20_000
    ]
    high = len(sample) - len(sample.decode("ascii", "ignore"))
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}|(?:[\x81-\x9f][\x40-\x7e]){2,}", sample)))
    if in_runs > high / 3:
        from charset_normalizer import from_bytes

        lines = b"\n".join(
            line for line in data[: data.rfind(b"\n") + 1 or None].splitlines() if not line.isascii()
        )
        if best := from_bytes(lines, cp_isolation=_OTHER_SCRIPTS, threshold=0.5).best():
            return best.encoding
    # Only a Macintosh ends its lines with a bare carriage return.
    latin = [_WESTERN, "cp1250", "mac_roman"] if b"\n" in data else [_WESTERN, "mac_roman", "cp1250"]
    able = [encoding for encoding in latin if "\ufffd" not in data.decode(encoding, "replace")]
    return min(able, key=lambda encoding: sum(_is_garbled(word.decode(encoding)) for word in set(words)))


def _is_garbled(word: str) -> bool:
    """Whether a word has an accented capital or a stray sign where a small letter should be."""
    return any(
        not (sign.isascii() or sign.islower() or sign in _WITHIN_WORDS)
        and before.isalpha()
        and (after.islower() or (before.islower() and sign.isupper()))
        for before, sign, after in zip(word, word[1:], word[2:] + " ", strict=False)
    )
