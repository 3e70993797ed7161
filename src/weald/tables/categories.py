"""A column's cells as levels."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Bools, Floats
from weald.core.errors import WealdError
from weald.core.notes import Note, NoteKind
from weald.core.spelling import Opt
from weald.core.text import counted, listed, quoted, tidy
from weald.tables.cells import Cells
from weald.tables.hints import ColumnHint
from weald.tables.levels import key_order, level_key, match_levels

_SHORT_CODE = 2
_SHARE_OF_A_REAL_LEVEL = 0.1


class Levels(NamedTuple):
    """The levels of a column, and the level number of each of its distinct texts (NaN if missing)."""

    names: tuple[str, ...]
    values: Floats
    notes: list[Note]


def read_levels(cells: Cells, missing: Bools, hint: ColumnHint) -> Levels:
    """Spellings of one level are merged under the commonest, or under the user's own in an order."""
    texts, present = cells.texts(~missing), ~missing
    if hint.kind == "ordinal":
        level_of = _ordered(cells, present, hint.order)
    else:
        level_of = _merged(dict(zip(texts, cells.counts[present].tolist(), strict=True)), hint.keep)
    names = hint.order or tuple(dict.fromkeys(level_of.values()))
    numbers = {name: number for number, name in enumerate(names)}
    values = np.full(len(missing), np.nan)
    values[present] = [numbers[level_of[text]] for text in texts]
    respelled = np.zeros(len(missing), bool)
    respelled[present] = [level_of[text] != text for text in texts]
    return Levels(names, values, respelling_notes(cells, respelled, level_of))


def respelling_notes(cells: Cells, respelled: Bools, level_of: dict[str, str]) -> list[Note]:
    if not respelled.any():
        return []
    examples = ", ".join(
        f"{quoted(text)} as {quoted(level_of[text])}" for text in sorted(cells.texts(respelled))[:3]
    )
    message = (
        f"other spellings of a level were matched in {counted(cells.count(respelled), 'cell')}: {examples}."
    )
    return [cells.note(NoteKind.LEVEL_SPELLING, respelled, message)]


def _merged(counts: dict[str, int], keep: tuple[str, ...]) -> dict[str, str]:
    """The level of each text, in the order of the levels, which depends on no row's place or spelling."""
    spellings = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], len(text), text)):
        spellings[level_key(text)].append(text)
    groups = [spellings[key] for key in sorted(spellings, key=key_order)]
    apart = counts if _case_matters(groups, counts) else keep
    level_of = {}
    for group in groups:
        commonest = next((text for text in group if text not in apart), "")
        for text in sorted(group):
            level = text if text in apart else commonest
            level_of[text] = tidy(level) or level
    return level_of


def _case_matters(groups: list[list[str]], counts: dict[str, int]) -> bool:
    """Whether these are short codes, like the genotypes AA, Aa and aa, in which a second case is no slip."""
    if any(len(text) > _SHORT_CODE for text in counts):
        return False
    return any(
        len(group) > 1 and counts[group[1]] > max(1, _SHARE_OF_A_REAL_LEVEL * counts[group[0]])
        for group in groups
    )


def _ordered(cells: Cells, present: Bools, order: tuple[str, ...]) -> dict[str, str]:
    texts, name = cells.texts(present), quoted(cells.name)
    if not order:
        if np.isnan(cells.numerals.point[present]).any():
            raise WealdError(
                f"The order of {name} cannot be guessed. Give its levels with {Opt('order', ...)}, lowest "
                "first."
            )
        return _merged(dict(zip(texts, cells.counts[present].tolist(), strict=True)), ())
    if len(set(order)) < len(order):
        raise WealdError(f"{Opt('order')} for {name} names a level twice.")
    level_of = match_levels(texts, order)
    if absent := sorted(set(texts) - set(level_of)):
        line = cells.first(cells.spelling(absent[:1]))[1]
        raise WealdError(
            f"{Opt('order')} for {name} leaves out {listed(absent)} (line {line} of {cells.source}). Give "
            f"every level, or mark one as a gap with {Opt('missing', ...)}."
        )
    return level_of
