"""`weald.cluster`."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.feedback import LOGGED, Feedback
from weald.core.notes import NoteKind
from weald.core.options import declared
from weald.core.progress import Progress
from weald.core.spelling import Opt, either
from weald.core.tasks import Executor
from weald.core.text import counted
from weald.encoding.table_encoder import TableEncoder
from weald.explain.cluster_traits import ClusterDescriber
from weald.io import ReadOptions, read_table
from weald.learners.kmeans import FEWEST_TO_JUDGE, KMeansResult, find_groups
from weald.learners.standardisation import Standardiser
from weald.pipeline.options import ClusterOptions
from weald.pipeline.prediction import renamed_identifiers
from weald.report.clusters import Clustering, Group
from weald.report.html.blocks import Page
from weald.report.html.reportable import Reportable
from weald.tables import Kind, Note, Table

_FEWEST_ROWS = 4


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clusters(Clustering, Reportable):
    """What `weald.cluster` returns. Printing it shows the summary.

    Attributes
    ----------
    k : int
        The number of groups.
    groups : tuple of Group
        Each one's `number`, `rows`, `share` and `traits`, and the groups that it `runs_into`.
    labels : ndarray
        Each row's group, counted from 1.
    assignments : polars.DataFrame
        One row for each input row: its identifiers, and its `group`.
    real : bool
        Whether any of the groups stand apart.
    islands : int
        How many sets of groups stand apart from one another. 1 means that no real groups were found.
    verdict : str
        The same, in words.
    silhouette : float
        Of the groups, on the main components.
    tried : tuple of dict
        The `k`, `islands` and `silhouette` of each cut.
    k_was_given : bool
        Whether the caller chose `k`.
    source, columns
        The name of the data, and the columns that the rows were grouped by.
    points, point_groups : ndarray
        Some rows on the first two principal components, and their groups.
    notes : tuple of Note
        What was repaired, left out or looks wrong.
    """

    def _page(self) -> Page:
        from weald.report.html.cluster_page import cluster_page

        return cluster_page(self)


def cluster(
    data: Any,
    *,
    k: int | None = None,
    shared_scale: bool = False,
    seed: int = 0,
    threads: int | None = None,
    **reading: Any,
) -> Clusters:
    """Find groups of similar rows by k-means, say whether they are real, and describe each.

    Parameters
    ----------
    data : path, data frame or Table
        A path, a pandas, Polars or Arrow table, or a `Table`.
    k : int, optional
        How many groups. By default it is chosen.
    shared_scale : bool, default False
        Put all numbers on one scale, as suits pixels or spectra. By default each has its own.
    seed : int, default 0
        Fixes the result to the bit, whatever the number of threads.
    threads : int, optional
        By default, all the cores that this process may use.
    **reading
        The options of `weald.read`, such as `ignore`.

    Returns
    -------
    Clusters
        The groups, the verdict on them, and each row's group.

    Examples
    --------
    >>> import polars as pl, weald
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> iris = pl.DataFrame(X, schema=["sepal", "sepal_width", "petal", "petal_width"])
    >>> [group.rows for group in weald.cluster(iris, k=2).groups]
    [100, 50]
    """
    options = ClusterOptions(k=k, shared_scale=shared_scale, seed=seed, threads=threads)
    return run_cluster(data, options, ReadOptions.from_keywords(reading, declared(options)))


def run_cluster(
    data: Any, options: ClusterOptions, reading: ReadOptions, feedback: Feedback = LOGGED
) -> Clusters:
    executor = options.thread_pool()
    with feedback.stage("Reading", False):
        table = read_table(data, reading, None, executor)
    feedback.notes(table.notes)
    with feedback.stage("Grouping", True) as progress:
        clusters = _clusters(table, options, executor, progress)
    feedback.notes(clusters.notes[len(table.notes) :])
    return clusters


def _clusters(table: Table, options: ClusterOptions, executor: Executor, progress: Progress) -> Clusters:
    k = options.k
    inputs = _inputs(table, k)
    dates = {name: "raw" for name in inputs if table.schema[name].kind is Kind.DATE}  # one input, not five
    encoder = TableEncoder.fit(table, inputs, codings=dates)
    matrix = encoder.transform(table)
    standardiser = Standardiser.fit(matrix, "shared" if options.shared_scale else "standard")
    coded = standardiser.apply(matrix)
    found = find_groups(
        coded,
        standardiser.sources,
        k and int(k),
        int(options.seed),
        executor,
        progress,
        by_angle=matrix.is_sparse,
    )
    describer = ClusterDescriber(table.schema, encoder.features, matrix, standardiser, coded)
    identifiers = pl.DataFrame([table.texts(c.name) for c in table.schema if c.kind is Kind.IDENTIFIER])
    return Clusters(
        source=PurePath(table.source).name,
        columns=inputs,
        groups=tuple(_group(found, number, describer) for number in range(found.cut.k)),
        islands=found.cut.islands,
        silhouette=found.cut.silhouette,
        k_was_given=k is not None,
        tried=tuple(
            {"k": cut.k, "islands": cut.islands, "silhouette": cut.silhouette} for cut in found.tried
        ),
        assignments=pl.DataFrame(
            [*renamed_identifiers(identifiers, {"group"}), pl.Series("group", found.labels + 1)]
        ),
        points=found.points,
        point_groups=found.labels[found.sample] + 1,
        notes=(*table.notes, *_fewer_than_asked(k, found.cut.k)),
    )


def _inputs(table: Table, k: int | None) -> tuple[str, ...]:
    inputs = tuple(column.name for column in table.schema if column.kind.is_input)
    if table.n_rows < (needed := max(_FEWEST_ROWS, k or 0)):
        advice = "Add rows." if needed == _FEWEST_ROWS else f"Give a smaller {Opt('k')}."
        raise WealdError(
            f"{table.source} has {counted(table.n_rows, 'row')}, and this needs {needed}. {advice}"
        )
    if not inputs:
        raise WealdError(
            f"{table.source} has no column to group by, apart from identifiers and constants. "
            f"{either(command='`weald inspect`', python='The schema from weald.read')} shows how it was "
            f"read, and {Opt('kind', ...)} changes that."
        )
    return inputs


def _group(found: KMeansResult, number: int, describer: ClusterDescriber) -> Group:
    inside = found.labels == number
    is_judged = inside[found.sample].sum() >= FEWEST_TO_JUDGE
    runs_into = tuple((np.flatnonzero(found.cut.joined[number]) + 1).tolist()) if is_judged else None
    return Group(number + 1, int(inside.sum()), float(inside.mean()), runs_into, describer.traits(inside))


def _fewer_than_asked(asked: int | None, found: int) -> list[Note]:
    if asked is None or found == asked:
        return []
    message = f"There are too few different rows for {asked} groups, so there are {found}."
    return [Note(NoteKind.FEW_GROUPS, message, warning=True)]
