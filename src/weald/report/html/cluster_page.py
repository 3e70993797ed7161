"""The report on a table's groups."""

from functools import partial

from weald.core.formatting import listing, percent
from weald.core.text import counted, shortened
from weald.report.clusters import Clustering, Group
from weald.report.html.blocks import (
    Bar,
    Bars,
    Beside,
    Block,
    Chart,
    DataTable,
    Page,
    Points,
    Row,
    Section,
    Text,
)
from weald.report.html.method import data_notes
from weald.report.layout import IN_FULL
from weald.report.plots import scatter_groups

_MOST_GROUPS = 20
_MAP = "A flat view of a sample of the rows. Groups that overlap here may still be apart in other directions."


def cluster_page(clusters: Clustering) -> Page:
    groups, rows = clusters.groups[:_MOST_GROUPS], clusters.assignments.height
    bars = [
        Bar(f"Group {one.number}", one.share, one.share, one.share, percent(one.share), "main")
        for one in groups
    ]
    opening: list[Block] = [Text(clusters.verdict, "lead"), Bars("Share of the rows", bars)]
    if hidden := clusters.k - len(groups):
        opening.append(
            Text(
                f"Not shown: {counted(hidden, 'smaller group')}, which {IN_FULL} lists.",
                "small",
            )
        )
    chart = Chart(
        "A map of the rows",
        partial(scatter_groups, points=clusters.points, groups=clusters.point_groups),
        _MAP,
    )
    sections = [
        Section("What marks each group out", [Beside([_described(group) for group in groups])]),
        Section("How the groups lie", [Beside([chart, _tried(clusters)])]),
        Section("What was found in the data", data_notes(clusters.notes)),
        Section("How far to trust this", [Points("", _method(clusters))]),
    ]
    about = f"{clusters.source}, {counted(rows, 'row')}"
    return Page("Groups of similar rows", about, _headline(clusters), opening, sections, not clusters.real)


def _headline(clusters: Clustering) -> str:
    if not clusters.real:
        return "Do not treat these groups as real: no clear gap parts them"
    if clusters.islands == clusters.k:
        return f"Treat these rows as {clusters.k} distinct groups"
    return f"Treat these rows as {clusters.islands} distinct sets: the finer groups are only slices of those"


def _described(group: Group) -> DataTable:
    if group.runs_into is None:
        standing = "It has too few rows to judge whether it stands apart."
    elif group.runs_into:
        standing = f"It runs into group {listing([str(number) for number in group.runs_into])}."
    else:
        standing = "It stands apart from the others."
    rows = [
        Row([shortened(one.what, 90), shortened(one.inside, 15), shortened(one.outside, 15)])
        for one in group.traits
    ]
    title = f"Group {group.number}: {counted(group.rows, 'row')} ({percent(group.share)})"
    return DataTable(
        title,
        ["Trait", "Here", "Elsewhere"],
        "tnn",
        rows or [Row(["No one column marks it out", "", ""])],
        standing,
    )


def _tried(clusters: Clustering) -> DataTable:
    rows = [
        Row([f"{cut['k']}", f"{cut['islands']}", f"{cut['silhouette']:z.2f}"], marked=cut["k"] == clusters.k)
        for cut in clusters.tried
    ]
    caption = "The silhouette is 1 for tight groups that lie far apart, and near 0 where they merge."
    return DataTable(
        "The cuts that were tried", ["Groups", "Sets that stand apart", "Silhouette"], "nnn", rows, caption
    )


def _method(clusters: Clustering) -> list[str]:
    number = "as was asked" if clusters.k_was_given else "a number chosen from the data"
    columns, groups = counted(len(clusters.columns), "column"), counted(clusters.k, "group")
    return [
        f"The rows were cut by k-means on {columns} into {groups}, {number}.",
        "That cuts any table, so groups are called real only where rows are clearly scarce between them.",
        "Other columns, or other scales for them, would give other groups.",
        "No outcome was used, so nothing here shows that the groups behave differently.",
    ]
