"""`weald demo`: the main job, by the same path as a user's own data."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import AsJson, output_flag
from weald.cli.flags import as_flag
from weald.core.atomic import check_writable
from weald.core.errors import WealdError
from weald.core.formatting import listing, percent
from weald.core.spelling import Opt
from weald.core.text import quoted
from weald.pipeline.options import FitOptions, SeedOptions

if TYPE_CHECKING:
    import polars as pl

_DECISIONS, _REPORT = "decisions.csv", "report.html"
_CASES_SHOWN = 9


@dataclass(frozen=True)
class Demo:
    """`cases` names its table in demo_tables, of which one row in `every` is kept back as a new case."""

    story: str
    cases: str
    every: int
    model: str
    target: str
    options: dict[str, Any]

    @property
    def tables(self) -> tuple[str, str, str]:
        """The rows to learn from, the new ones, and those again with their truth."""
        return f"{self.cases}.csv", f"new_{self.cases}.csv", f"labelled_{self.cases}.csv"

    @property
    def command(self) -> str:
        options = dict(self.options)
        costs = options.pop("costs", {})
        flags = [f"--cost {truth} {wrong} {cost}" for truth in costs for wrong, cost in costs[truth].items()]
        flags += [as_flag(Opt(name, value)) for name, value in options.items()]
        return (
            f"weald fit {self.tables[0]} --target {self.target} -o {self.model} --report {_REPORT} \\\n"
            f"      {' '.join(flags)}"
        )


DEMOS = {
    "cancer": Demo(
        "Breast cancer screening, on the Wisconsin diagnostic table.\n"
        "A missed cancer costs as much as 20 false alarms.",
        "patients",
        70,
        "screening.weald",
        "diagnosis",
        {"costs": {"malignant": {"benign": 20}}},
    ),
    "digits": Demo(
        "A postcode reader, on handwritten digits of 8 by 8 pixels.\n"
        "It must read 90% of them, get at most 3% of those wrong, and pass the rest on.",
        "digits",
        7,
        "reader.weald",
        "digit",
        # Neighbouring digits are alike, but the new ones are drawn from all through the same file.
        {"min_handled": "90%", "max_error": "3%", "independent": True},
    ),
    "churn": Demo(
        "Who will leave, on generated customers: none of this data is real.\n"
        "Missing one who leaves costs as much as 5 needless offers.",
        "customers",
        4,
        "churn.weald",
        "Churn",
        {"costs": {"Yes": {"No": 5}}},
    ),
}


def demo_command(
    running: SeedOptions,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help=f"{listing(list(DEMOS), last='or')}.")
    ] = "cancer",
    output: Annotated[
        Path | None, output_flag("FOLDER", "For the demo's files. By default, a temporary one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit, decide and report, on data that is at hand.

    Example: weald demo churn -o churn
    """
    if (demo := DEMOS.get(name)) is None:
        raise WealdError(f"There is no demo named {quoted(name)}. Try {listing(list(DEMOS), last='or')}.")
    # It stays, so that the report can be read.
    folder = output or Path(tempfile.mkdtemp(prefix="weald-demo-"))
    _make_room(folder, demo)
    _run(demo, folder, running.seed, running.threads, as_json)
    console.note(f"The demo's files are in {folder}. Open {_REPORT}, or try the commands there.")


def _make_room(folder: Path, demo: Demo) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WealdError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for name in (*demo.tables, demo.model, _DECISIONS, _REPORT):
        check_writable(folder / name)
        if (folder / name).exists():
            raise WealdError(f"The demo would overwrite {folder / name}. Give -o a new folder.")


def _run(demo: Demo, folder: Path, seed: int, threads: int | None, as_json: bool) -> None:
    from weald.api.fit import run_fit
    from weald.api.load import load_table_model
    from weald.io import ReadOptions, write_table

    options = FitOptions(target=demo.target, seed=seed, threads=threads, **demo.options)
    past, new, _ = demo.tables
    if not as_json:
        console.result(f"{demo.story}\n\n$ {demo.command}{f' --seed {seed}' if seed else ''}\n")
    truths = _write_tables(demo, folder)
    model = run_fit(str(folder / past), options, ReadOptions(), console.FEEDBACK)
    model.save(folder / demo.model)
    console.write_report(str(folder / _REPORT), lambda progress: model._page(options.thread_pool(), progress))
    decisions = load_table_model(folder / demo.model).predict(folder / new, threads=threads)
    write_table([decisions], folder / _DECISIONS)
    if as_json:
        console.print_json(model.to_dict() | {"predictions": decisions.to_dicts()})
    else:
        console.result(f"{model}\n\n$ weald predict {demo.model} {new} -o {_DECISIONS}\n")
        console.result(_beside_the_truth(decisions, truths, model.evaluation.positive))


def _write_tables(demo: Demo, folder: Path) -> pl.Series:
    """Return the truth about the new cases."""
    import polars as pl

    from weald.cli import demo_tables
    from weald.io import write_table

    table: pl.DataFrame = getattr(demo_tables, demo.cases)()
    is_new = pl.int_range(pl.len()) % demo.every == 0
    new = table.filter(is_new)
    for name, rows in zip(demo.tables, (table.filter(~is_new), new.drop(demo.target), new), strict=True):
        write_table([rows], folder / name)
    return new[demo.target]


def _beside_the_truth(decisions: pl.DataFrame, truths: pl.Series, positive: str | None) -> str:
    """The first few cases, and one that was referred."""
    import polars as pl

    from weald.report.layout import grid

    chance = pl.col(f"p_{positive}") if positive else pl.max_horizontal("^p_.*$")
    cases = decisions.select(pl.first(), chance.alias("chance"), "decision", truths.cast(pl.String))
    shown = pl.concat(
        [cases.head(_CASES_SHOWN), cases[_CASES_SHOWN:].filter(pl.col("decision").is_null()).head(1)]
    )
    rows = [
        [case, percent(share), decision or "(referred)", truth]
        for case, share, decision, truth in shown.rows()
    ]
    header = ["Case", f"Chance of {positive}" if positive else "Largest chance", "Decision", "Truth"]
    more = [f"  and {cases.height - shown.height:,} more"] if cases.height > shown.height else []
    return "\n".join([*grid([header, *rows], "<><<"), *more])
