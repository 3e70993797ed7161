"""Short sessions at the command line, by name. A release records each, so add some and never change one."""

import json
import shlex
import shutil
from contextlib import chdir, redirect_stdout
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import polars as pl

from tests.release.observing import manifest, plain
from weald.cli import main

FOREST = "--trees 5 --leaf-size 5 --folds 2"
FIT = f"fit churn.csv --target churn {FOREST} -o m.weald --json"
SESSIONS = {
    "inspect": [
        "inspect train.csv --target churn --json",
        "inspect new.csv --kind calls category --order size S,M,L --missing age 40 "
        "--ignore remark --id branch --json",
        "inspect new.csv --separator comma --encoding utf-8 --skip 1 --no-header --decimal . --json",
    ],
    "costs": [
        f"{FIT} --cost Yes No 5 --cost Yes call 0.6 --cost No call 0.6 --action call",
        "predict m.weald new.csv --json",
        "predict m.weald new.csv -o out.csv --json",
        "predict m.weald new.csv --reasons --max-reasons 2 --map plan student yearly -o out.parquet",
        "predict m.weald new.csv --costs costs.csv --reject-cost 0.3",
        "predict m.weald new.csv --min-probability 80%",
        "predict m.weald absent.csv --allow-absent",
        "evaluate m.weald new.csv --json",
        "evaluate m.weald churn.csv --cost No Yes 2 --json",
        "explain m.weald --json",
    ],
    "certificate": [
        f"{FIT} --max-error 45% --confidence 80% --holdout 40% --positive No",
        "evaluate m.weald new.csv --json",
        "evaluate m.weald new.csv --max-error 1% --min-handled 50% --json",
        f"{FIT} --max-error 1%",
    ],
    "numeric": [
        f"fit spend.csv --target spend {FOREST} --task regress --interval 80% "
        "--impute mean -o m.weald --json",
        "predict m.weald new.csv --interval 50% --reasons",
        "predict m.weald new.csv -o out.csv --json",
        "evaluate m.weald new.csv --json",
        "explain m.weald --json",
    ],
    "tree": [
        "fit churn.csv --target churn --learner tree --seed 3 -o m.weald --json",
        "explain m.weald --json",
    ],
    "defaults": ["fit churn.csv --target churn --json"],
    "design": [
        f"fit train.csv --target churn {FOREST} --ignore remark --group branch "
        "--weight weight --repeats 2 --json",
        f"fit train.csv --target tier {FOREST} --time joined --min-handled 0.7 --shuffle-check --json",
        "fit churn.csv --target churn --learner linear --test new.csv --json",
    ],
    "steps": [
        "fit spend.csv --target spend --learner linear --pca 2 --bag 2 --folds 2 --json",
        "fit churn.csv --target churn --learner linear --tune --folds 2 --json",
        f"{FIT} --select f-test --max-columns 2 --force noise --prices prices.csv",
    ],
    "select": [f"select churn.csv --target churn {FOREST} --method chi2 --json"],
    "cluster": ["cluster spend.csv -k 3 --shared-scale --seed 2 -o out.csv --json"],
    "events": [
        "events log.csv --id branch --time joined --cutoff 2020-06-30 --cutoff 2020-09-30 --horizon 30 "
        "--window 60 --where plan monthly --distinct plan -o out.csv --json"
    ],
    "pixels": [
        "pixels fit image.npy labels.npy --scales 1,2 --trees 4 --folds 2 "
        "--min-handled 90% -o m.weald --json",
        "pixels apply m.weald image.npy -o out.npy --rejected rejected.npy --cost 2 1 3 --json",
    ],
    "production": [
        f"{FIT} --cost Yes No 5",
        "fit churn.csv --target churn --learner linear --folds 2 --cost Yes No 5 -o other.weald --json",
        "monitor m.weald train.csv --by size --json",
        "monitor m.weald new.csv --json",
        "compare m.weald other.weald new.csv --json",
        "predict m.weald new.csv --budget 25% --reasons --shapley",
    ],
    "refusals": [
        "fit nowhere.csv --target churn",
        "fit churn.csv --target nothing",
        "fit churn.csv",
        "fit churn.csv --target churn --learner knn --leaf-size 3",
        "fit churn.csv --target churn -o churn.csv",
        "explain churn.csv",
        FIT,
        "predict m.weald new.csv --strict",
        "predict m.weald absent.csv",
        "predict m.weald new.csv --dask local",
    ],
}


def run_session(name, inputs):
    """For each line: its exit status, what it printed, and the files that it wrote."""
    with TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(inputs.folder, ".", dirs_exist_ok=True)
        for target in ("churn", "spend"):
            inputs.table(target).write_csv(f"{target}.csv")
        inputs.new.drop("usage").write_csv("absent.csv")
        inputs.train.select("branch", "joined", "spend", "plan").write_csv("log.csv")
        Path("costs.csv").write_text("truth,No,Yes\nNo,0,1\nYes,3,0\n")
        Path("prices.csv").write_text("column,price\ntenure,2\nplan,1\n")
        return {line: _run(shlex.split(line)) for line in SESSIONS[name]}


def _run(words):
    with TemporaryFile("w+", encoding="utf-8") as output:
        with redirect_stdout(output):
            seen = {"status": main(words)}
        output.seek(0)
        printed = output.read()
    if seen["status"] == 2:
        return seen | {"printed": printed}
    if "--json" in words:
        seen["printed"] = json.loads(printed)
    elif printed:
        seen["printed"] = plain(pl.read_csv(printed.encode()))
    written = [Path(path) for flag, path in pairwise(words) if flag in ("-o", "--rejected")]
    return seen | {"files": {path.name: _contents(path) for path in written}}


def _contents(path):
    readers = {".weald": manifest, ".csv": pl.read_csv, ".parquet": pl.read_parquet, ".npy": np.load}
    return plain(readers[path.suffix](path))
