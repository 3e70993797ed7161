"""Certificates, lopsided costs and the whole command: python -m benchmarks.promises [--only NAME ...]"""

import argparse
import logging
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

import weald
from benchmarks.measure import in_turn, print_table
from benchmarks.workloads import DATA
from weald.core.tasks import INLINE
from weald.io import ReadOptions, read_new
from weald.pipeline.options import FitOptions
from weald.pipeline.preparation import prepare

TARGET = 0.1
_POPULATION = 40_000


def _simulated(rng, groups, size):
    """Rows of a group lie close together and mostly share their label. Also each row's chance of class 1."""
    centres = np.repeat(rng.normal(size=(groups, 4)), size, axis=0)
    chance = 1 / (1 + np.exp(-4 * centres[:, 0] - 1.5 * centres[:, 1] * np.sign(centres[:, 2])))
    luck = np.where(
        rng.random(len(chance)) < 0.9, np.repeat(rng.random(groups), size), rng.random(len(chance))
    )
    table = pl.DataFrame(centres + rng.normal(0, 0.02, centres.shape), schema=list("abcd"))
    return table.with_columns(y=(luck < chance).astype(int), site=np.arange(len(chance)) // size), chance


def _true_error(probabilities, chance, threshold):
    handled = probabilities.max(axis=1) >= threshold
    wrong = np.where(probabilities[:, 1] > 0.5, 1 - chance, chance)
    return wrong[handled].mean() if handled.any() else 0.0


def _naive_threshold(probabilities, labels):
    """The loosest at which the observed error meets the target."""
    p_correct, wrong = probabilities.max(axis=1), probabilities.argmax(axis=1) != labels
    order = np.argsort(-p_correct)
    met = np.flatnonzero(wrong[order].cumsum() <= TARGET * np.arange(1, len(order) + 1))
    return p_correct[order][met[-1]] if len(met) else np.inf


def _draws(count, size, group):
    """The pipeline is fitted as for the saved model. The folds around it have no part in the certificate."""
    rng = np.random.default_rng([size, bool(group)])
    population, chance = _simulated(rng, _POPULATION, 1)
    reading, outcomes, rows = ReadOptions(ignore=[] if group else ["site"]), [], None
    for seed in range(count):
        options = FitOptions(target="y", max_error=TARGET, group=group, trees=30, leaf_size=3, seed=seed)
        job = prepare(_simulated(rng, 2000 if size == 1 else 1500, size)[0], options, reading, INLINE)
        fitted = job.pipeline.fit(job.table, job.target, seed, INLINE)
        read = partial(read_new, schema=job.table.schema, needed=fitted.columns, options=ReadOptions())
        rows = rows or next(iter(read(population))).table
        everyone = fitted.forecast(rows, INLINE).values
        fresh = _simulated(rng, fitted.certificate.rows // (1 if group else size), size)[0]
        seen = fitted.forecast(next(iter(read(fresh))).table, INLINE).values
        naive = _naive_threshold(seen, fresh["y"].to_numpy())
        certified, threshold = fitted.certificate.certified, fitted.policy.min_p_correct
        broken = [_true_error(everyone, chance, at) > TARGET for at in (threshold, naive)]
        outcomes.append([certified, certified and broken[0], broken[1]])
    return [f"{count}", *(f"{share:.1%}" for share in np.mean(outcomes, axis=0))]


def validity(repeats):
    draws = repeats or 500
    print_table(
        f"Promises of at most {TARGET:.0%} error at 95% confidence, against the true error",
        ["Rows", "Draws", "Certified", "Certified and false", "Naive threshold false"],
        (
            [name, *_draws(count, size, group)]
            for name, count, size, group in [
                ("Independent", draws, 1, None),
                ("Clustered, with --group", draws, 3, "site"),
                ("Clustered, without it", draws // 5, 3, None),
            ]
        ),
    )


def _mapie_thresholds(p_correct, right):
    """Being right is the positive class, so that precision is the accuracy on the cases accepted."""
    from mapie.risk_control import BinaryClassificationController

    def as_probabilities(column):
        return np.column_stack([1 - np.ravel(column), np.ravel(column)])

    grids = {"bonferroni": 0.99, "bonferroni_holm": 0.99, "fixed_sequence": 0.9}
    for method, strictest in grids.items():
        grid = np.arange(round(100 * strictest) + 1) / 100
        controller = BinaryClassificationController(
            as_probabilities, "precision", 0.99, 0.95, list_predict_params=grid, fwer_method=method
        )
        with warnings.catch_warnings(action="ignore"):
            controller.calibrate(p_correct[:, None], right.astype(int))
        yield f"MAPIE, {method}", min(np.ravel(controller.valid_predict_params), default=np.inf)


def _letter_split(table, seed):
    table = table.sample(fraction=1, shuffle=True, seed=seed)
    fit, certify, test = table[:12_000], table[12_000:16_000], table[16_000:]
    truth = test["letter"].to_numpy()

    def outcome(decisions):
        handled = ~decisions["rejected"].to_numpy()
        return handled.mean(), (decisions["decision"].to_numpy() != truth)[handled].mean()

    model = weald.fit(fit, "letter", folds=2, seed=seed)
    threshold = model.evaluate(certify, max_error="1%").certificate.threshold
    yield "weald fit, then evaluate --max-error", outcome(model.predict(test, min_probability=threshold))
    model = weald.fit(table[:16_000], "letter", max_error="1%", folds=2, seed=seed)
    assert model.certificate.certified
    yield "weald fit --max-error, on the 16,000", outcome(model.predict(test))

    forest = RandomForestClassifier(n_jobs=-1, random_state=seed).fit(fit.drop("letter"), fit["letter"])
    held, new = (forest.predict_proba(part.drop("letter")) for part in (certify, test))
    right = forest.classes_[held.argmax(axis=1)] == certify["letter"].to_numpy()
    for name, threshold in _mapie_thresholds(held.max(axis=1), right):
        rejected = new.max(axis=1) < threshold
        yield (
            name,
            outcome(pl.DataFrame({"rejected": rejected, "decision": forest.classes_[new.argmax(axis=1)]})),
        )


def letter(repeats):
    names = ["letter", *(f"x{number}" for number in range(16))]
    table = pl.read_csv(DATA / "letter" / "letter-recognition.data", has_header=False, new_columns=names)
    splits = [dict(_letter_split(table, seed)) for seed in range(repeats or 5)]
    rows = []
    for name in splits[0]:
        handled, errors = np.transpose([split[name] for split in splits])
        rows.append(
            [
                name,
                f"{handled.mean():.1%}",
                f"{handled.min():.1%} to {handled.max():.1%}",
                f"{errors.mean():.2%}",
            ]
        )
    print_table(
        f"Letter at 1% error, {len(splits)} splits", ["Method", "Accepted", "Over splits", "Error"], rows
    )


def cancer(repeats):
    bundle, ratios = load_breast_cancer(), np.array([20, 100, 1000])
    table = pl.DataFrame(bundle.data).with_columns(y=bundle.target_names[bundle.target])
    losses = []
    for seed in range(repeats or 40):
        shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
        learn, test = shuffled[:427], shuffled[427:]
        model, ill = weald.fit(learn, "y", folds=2, seed=seed), (test["y"] == "malignant").to_numpy()
        votes = (
            RandomForestClassifier(random_state=seed)
            .fit(learn.drop("y"), learn["y"])
            .predict_proba(test.drop("y"))
        )
        ours = [model.predict(test, costs={"malignant": {"benign": ratio}})["decision"] for ratio in ratios]
        flagged = np.array(
            [
                [(decisions == "malignant").to_numpy() for decisions in ours],
                votes[:, 1] > 1 / (1 + ratios[:, None]),
                np.ones((len(ratios), len(ill)), bool),
            ]
        )
        losses.append((flagged & ~ill).mean(axis=2) + ratios * (~flagged & ill).mean(axis=2))
    names = "weald", "scikit-learn's votes", "Flag everyone"
    print_table(
        f"Breast cancer: loss per case over {len(losses)} splits",
        ["Rule", *(f"{ratio} to 1" for ratio in ratios)],
        (
            [name, *(f"{loss:.3f}" for loss in row)]
            for name, row in zip(names, np.mean(losses, axis=0), strict=True)
        ),
    )


_SCRIPT = """
import sys, pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
table = pd.read_csv(sys.argv[1], na_values=" ")
X = table.drop(columns=["customerID", "Churn"])
X = X.apply(lambda column: column if column.dtype.kind in "if" else pd.factorize(column)[0])
forest = RandomForestClassifier(500, n_jobs=-1)
print(f"{cross_val_score(forest, X, table.Churn, scoring='roc_auc').mean():.3f}")
forest.fit(X, table.Churn)
"""


def command(repeats):
    path, said = DATA / "telco" / "Telco-Customer-Churn.csv", {}

    def run(name, *arguments):
        said[name] = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, check=True
        ).stdout

    with tempfile.TemporaryDirectory() as folder:
        fit = [
            "-m",
            "weald",
            "fit",
            path,
            "--target",
            "Churn",
            "--trees",
            "500",
            "-o",
            f"{folder}/model.weald",
        ]
        ours, theirs = in_turn(
            [partial(run, "weald", *fit), partial(run, "peer", "-c", _SCRIPT, path)], repeats or 3
        )
        auc = weald.load(f"{folder}/model.weald").evaluation.metrics["auc"].value
    print_table(
        "Telco with 500 trees, as whole processes",
        ["Program", "Seconds", "Times as fast", "AUC"],
        [
            ["weald fit", f"{ours:.1f}", f"{theirs / ours:.1f}", f"{auc:.3f}"],
            ["scikit-learn: five folds and a refit", f"{theirs:.1f}", "1", said["peer"].strip()],
        ],
    )


PARTS = {"validity": validity, "cancer": cancer, "letter": letter, "command": command}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, help="the number of draws, splits or rounds")
    arguments = parser.parse_args()
    logging.getLogger("weald").setLevel(logging.ERROR)
    for name in arguments.only:
        if name in ("letter", "command") and not DATA.is_dir():
            print(f"Skipped {name}: the public data sets are absent. Set WEALD_DATA to their folder.")
        else:
            PARTS[name](arguments.repeats)


if __name__ == "__main__":
    main()
