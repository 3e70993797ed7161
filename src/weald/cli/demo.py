"""`weald demo`: the main job, by the same path as a user's own data."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from weald.cli import console
from weald.cli.arguments import AsJson, Seed, Threads
from weald.core.errors import WealdError
from weald.core.output import check_writable
from weald.core.wording import percent

if TYPE_CHECKING:
    import polars as pl

_MISSED_CANCER = 20
_EVERY = 70  # one patient in this many is kept back to be a new case
_FILES = _PAST, _NEW, _MODEL, _DECISIONS = (
    "patients.csv",
    "new_patients.csv",
    "screening.weald",
    "decisions.csv",
)


def demo_command(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Keep the demo's files in this folder."),
    ] = None,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Screen for cancer, on a table that scikit-learn ships."""
    if output is not None:
        _make_room(output)
        _screen(output, seed, threads, as_json)
        console.note(f"The demo's files are in {output}.")
    else:
        with tempfile.TemporaryDirectory(prefix="weald-demo-") as folder:
            _screen(Path(folder), seed, threads, as_json)
        console.note("To keep the files and try these commands yourself: weald demo -o FOLDER")


def _make_room(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WealdError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for name in _FILES:
        check_writable(folder / name)
        if (folder / name).exists():
            raise WealdError(f"The demo would overwrite {folder / name}. Give -o a new folder.")


def _screen(folder: Path, seed: int, threads: int | None, as_json: bool) -> None:
    from weald.cli.fit import train
    from weald.decision.costs import Cost
    from weald.files import ReadOptions, write_table
    from weald.workflow.model_file import load
    from weald.workflow.options import FitOptions, thread_pool

    options = FitOptions(target="diagnosis", costs=[Cost("malignant", "benign", _MISSED_CANCER)], seed=seed)
    workers = thread_pool(threads).workers
    if not as_json:
        console.result(
            "Breast cancer screening, on the Wisconsin diagnostic table.\n"
            f"A missed cancer costs as much as {_MISSED_CANCER} false alarms.\n\n"
            f"$ weald fit {_PAST} --target diagnosis \\\n"
            f"      --cost malignant benign {_MISSED_CANCER} -o {_MODEL}\n"
        )
    past, new = _patients()
    write_table([past], folder / _PAST)
    write_table([new.drop("diagnosis")], folder / _NEW)
    train(str(folder / _PAST), options, ReadOptions(), workers).save(folder / _MODEL)
    model = load(folder / _MODEL)
    decisions = model.predict(folder / _NEW, threads=workers)
    write_table([decisions], folder / _DECISIONS)
    if as_json:
        console.print_json(model.to_dict() | {"predictions": decisions.to_dicts()})
    else:
        console.result(f"{model}\n\n$ weald predict {_MODEL} {_NEW} -o {_DECISIONS}\n")
        console.result(_beside_the_truth(decisions, new["diagnosis"]))


def _patients() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Those to learn from, and a few that the model will not have seen."""
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    bundle = load_breast_cancer()
    table = pl.DataFrame(bundle.data, schema=bundle.feature_names.tolist(), orient="row").select(
        pl.Series("patient_id", [f"P{number + 1:03}" for number in range(len(bundle.data))]),
        pl.all(),
        pl.Series("diagnosis", bundle.target_names[bundle.target].tolist()),
    )
    is_new = pl.int_range(pl.len()) % _EVERY == 0
    return table.filter(~is_new), table.filter(is_new)


def _beside_the_truth(decisions: pl.DataFrame, truths: pl.Series) -> str:
    from weald.report.layout import grid

    cases = zip(decisions["patient_id"], decisions["p_malignant"], decisions["decision"], truths, strict=True)
    rows = [[patient, percent(chance), decision, truth] for patient, chance, decision, truth in cases]
    return "\n".join(grid([["Patient", "Chance of malignant", "Decision", "Truth"], *rows], "<><<"))
