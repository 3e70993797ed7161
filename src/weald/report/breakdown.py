"""The figures by period and by segment, in the words and tables that the summary and the report share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from weald.core.formatting import figure, listing
from weald.core.text import shortened
from weald.evaluation.display import segment_name
from weald.evaluation.results import Estimate, Evaluation, Period, Segment
from weald.report.layout import IN_FULL, fits, grid, indented, sections
from weald.report.verdicts import decimals, estimate_cells

_MOST_LISTED, _MOST_NAMED = 12, 3
_POOLING_GAP = 0.03
_TITLES = {"loss": "Loss", "auc": "AUC", "rmse": "RMSE", "r2": "R2"}


class PartsTable(NamedTuple):
    """The periods, or one column's segments. `marked` rows are clearly worse, as the `verdict` says."""

    header: list[str]
    rows: list[list[str]]
    marked: list[bool]
    verdict: str


def parts_tables(evaluation: Evaluation, *, intervals: bool = True) -> list[PartsTable]:
    styles, tables = _styles(evaluation), []

    def cells(name: str, part: Period | Segment) -> list[str]:
        found = (_cell(part.metrics.get(key), style, intervals) for key, style in styles.items())
        return [name, f"{part.rows:,}", *found]

    titles = ["Rows", *(_TITLES[key] for key in styles)]
    if periods := evaluation.periods:
        rows = [cells(_span(period), period) for period in periods]
        header = [f"By period of {shortened(evaluation.scheme.time or 'time', 30)}", *titles]
        tables.append(PartsTable(header, rows, [False] * len(rows), pooling_text(evaluation)))
    for column in dict.fromkeys(segment.column for segment in evaluation.segments):
        own = [segment for segment in evaluation.segments if segment.column == column]
        rows = [cells(segment_name(segment.value), segment) for segment in own]
        marked = [bool(segment.shortfall and not segment.shortfall.by_mix) for segment in own]
        verdict = " ".join(filter(None, [worse_text(evaluation, own), _mix_text(evaluation, own)]))
        verdict = verdict or ("None is clearly worse than the others." if len(own) > 1 else "")
        tables.append(PartsTable([f"By {shortened(column, 40)}", *titles], rows, marked, verdict))
    return tables


def _cell(estimate: Estimate | None, style: Callable[[float], str], with_interval: bool) -> str:
    """One row shows no spread, and so has no interval."""
    if estimate is None:
        return "-"
    has_interval = with_interval and estimate.low < estimate.high
    return " ".join(estimate_cells(estimate, style)) if has_interval else style(estimate.value)


def breakdown_text(evaluation: Evaluation) -> str:
    """The intervals go where there is no room for them."""
    blocks = []
    for full, brief in zip(parts_tables(evaluation), parts_tables(evaluation, intervals=False), strict=True):
        lines = _lines(full)
        blocks.append((lines if fits(lines) else _lines(brief)) + indented(full.verdict))
    return sections(*blocks)


def _lines(table: PartsTable) -> list[str]:
    """Of many, the marked and then the largest."""
    sizes = [int(row[1].replace(",", "")) for row in table.rows]
    first = sorted(range(len(sizes)), key=lambda at: (not table.marked[at], -sizes[at]))
    shown = [table.rows[at] for at in sorted(first[:_MOST_LISTED])]
    rest = f"And {len(sizes) - len(shown):,} more: {IN_FULL} has them all." if len(shown) < len(sizes) else ""
    return grid([table.header, *shown], "<" + ">" * len(table.header[1:])) + indented(rest)


def pooling_text(evaluation: Evaluation) -> str:
    """Pooled over periods, AUC and R2 also reward following the outcome's drift from one to the next."""
    key = "auc" if evaluation.confusion else "r2"
    within = [
        (period.metrics[key].value, period.rows) for period in evaluation.periods if key in period.metrics
    ]
    if len(within) < 2 or (pooled := evaluation.metrics.get(key)) is None:
        return ""
    typical = sum(value * rows for value, rows in within) / sum(rows for _, rows in within)
    if pooled.low <= typical <= pooled.high or abs(pooled.value - typical) < _POOLING_GAP:
        return ""
    cause = (
        "gets credit for telling one period from another"
        if pooled.value > typical
        else "suffers from shifts between the periods"
    )
    return (
        f"Within a period, {_TITLES[key]} is {decimals(min(within)[0])} to {decimals(max(within)[0])}. The "
        f"pooled {decimals(pooled.value)} {cause}, so among the cases of one period expect about "
        f"{decimals(typical)}."
    )


def worse_text(evaluation: Evaluation, segments: Sequence[Segment]) -> str:
    styles = _styles(evaluation)
    found = [
        f"where {shortened(one.column)} is {segment_name(one.value)} ({_TITLES[gap.metric]} "
        f"{style(one.metrics[gap.metric].value)}, against {style(gap.others)} elsewhere)"
        for one in sorted(segments, key=lambda one: -one.rows)
        if (gap := one.shortfall) and not gap.by_mix and (style := styles.get(gap.metric))
    ]
    if len(found) > _MOST_NAMED:
        found[_MOST_NAMED:] = [f"in {len(found) - _MOST_NAMED} more"]
    return f"The model does clearly worse {'; and '.join(found)}." if found else ""


def _mix_text(evaluation: Evaluation, segments: Sequence[Segment]) -> str:
    names = [segment_name(one.value) for one in segments if one.shortfall and one.shortfall.by_mix]
    if not names:
        return ""
    if evaluation.confusion is None:
        return f"Errors are larger for {listing(names, _MOST_NAMED)}, but the target varies more there too."
    return (
        f"The loss is higher for {listing(names, _MOST_NAMED)}, but a different base rate could explain that."
    )


def _styles(evaluation: Evaluation) -> dict[str, Callable[[float], str]]:
    error, skill = ("loss", "auc") if evaluation.confusion else ("rmse", "r2")
    whole = evaluation.metrics.get(error)
    return {
        error: partial(figure, scale=max(abs(whole.low), abs(whole.high)) if whole else 1),
        skill: decimals,
    }


def _span(period: Period) -> str:
    ends = (
        shortened(end, 30) if isinstance(end, str) else f"{end:.10g}" for end in (period.start, period.end)
    )
    return " to ".join(dict.fromkeys(ends))
