"""Parquet."""

import io
from collections.abc import Iterator

import polars as pl

from weald.core.errors import WealdError
from weald.core.text import printable
from weald.io.limits import MOST_CELLS, check_columns
from weald.io.request import ReadRequest
from weald.io.source import Source
from weald.tables.frames import frame_grid
from weald.tables.grid import Grid


def read_parquet(source: Source, request: ReadRequest) -> Iterator[Grid]:
    try:
        scan = pl.scan_parquet(
            source.path.resolve() if source.path else io.BytesIO(source.whole()),
            glob=False,
            hive_partitioning=False,
        )
        width, height = len(scan.collect_schema()), scan.select(pl.len()).collect().item()
        check_columns(source.name, width)
        if request.whole and width * height > MOST_CELLS:
            raise WealdError(
                f"{source.name} has {width * height:,} cells, "
                "and the limit for a table that is read whole is "
                f"{MOST_CELLS:,}. Use a sample of its rows."
            )
        step = request.batch_rows(height, width)
        for start in range(0, max(height, 1), step):
            yield frame_grid(scan.slice(start, step).collect(), source.name, start + 1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = printable(str(error).splitlines()[0])
        raise WealdError(
            f"Cannot read {source.name} as Parquet: it is damaged or cut short ({reason})."
        ) from error
