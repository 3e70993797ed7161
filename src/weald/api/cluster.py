"""`weald.cluster`."""

from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from weald.api.model import log_warnings
from weald.core.errors import WealdError
from weald.core.progress import Progress, silent
from weald.core.spelling import Opt, either
from weald.core.tasks import Executor
from weald.core.text import counted
from weald.encoding.table_encoder import TableEncoder
from weald.explain.cluster_traits import ClusterDescriber
from weald.io import read_table
from weald.learners.kmeans import FEWEST_TO_JUDGE, KMeansResult, find_groups
from weald.learners.standardisation import Standardiser
from weald.pipeline.options import check_whole, reading_options, thread_pool
from weald.pipeline.prediction import renamed_identifiers
from weald.report.clusters import Clusters, Group
from weald.tables import Kind, Note, Table

MOST_GROUPS = 100
_FEWEST_ROWS = 4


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

    Args:
        data: A path, a pandas, Polars or Arrow table, or a `Table`.
        k: How many groups. By default it is chosen.
        shared_scale: Put all numbers on one scale, as suits pixels or spectra. By default each has its own.
        seed: Fixes the result to the bit, whatever the number of threads.
        threads: By default, all the cores that this process may use.
        **reading: The options of `weald.read`, such as `ignore`.
    """
    check_options(k, seed)
    options, executor = (
        reading_options(reading, ("k", "shared_scale", "seed", "threads")),
        thread_pool(threads),
    )
    clusters = cluster_table(read_table(data, options, None, executor), k, shared_scale, seed, executor)
    log_warnings(clusters.notes)
    return clusters


def check_options(k: int | None, seed: int) -> None:
    check_whole("k", k, 2, MOST_GROUPS)
    check_whole("seed", "None" if seed is None else seed, 0, 2**63 - 1)


def cluster_table(
    table: Table,
    k: int | None,
    shared_scale: bool,
    seed: int,
    executor: Executor,
    progress: Progress = silent,
) -> Clusters:
    inputs = _inputs(table, k)
    dates = {name: "raw" for name in inputs if table.schema[name].kind is Kind.DATE}  # one input, not five
    table_coding = TableEncoder.fit(table, inputs, codings=dates)
    matrix = table_coding.transform(table)
    coding = Standardiser.fit(matrix, "shared" if shared_scale else "standard")
    coded = coding.apply(matrix)
    found = find_groups(
        coded, coding.sources, k and int(k), int(seed), executor, progress, by_angle=matrix.is_sparse
    )
    describer = ClusterDescriber(table.schema, table_coding.features, matrix, coding, coded)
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
    return [Note("few-groups", message, warning=True)]
