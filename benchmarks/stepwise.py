"""Stepwise searches: against scikit-learn's, against refitting every candidate, and inside `weald.fit`.

Times are CPU seconds on one thread, for every library, after a first run that compiles.
"""

import argparse
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import weald
from benchmarks.measure import print_table
from benchmarks.workloads import DATA
from weald.core.target import Target
from weald.core.tasks import INLINE
from weald.estimators.inputs import InputEncoding
from weald.learners.base import BaseLearner
from weald.learners.forest import ForestLearner
from weald.learners.neighbours import NeighboursLearner
from weald.learners.protocol import Fitted, Learner
from weald.selection.problem import SelectionProblem
from weald.selection.stepwise.scorers.learners import scorer_for
from weald.selection.stepwise.selector import Stepwise, search_for, space_for, usual_stopping

SIZE = 10
SAMPLED = 8  # candidates of each step, from which the peer's time on Madelon is extrapolated
ESTIMATORS = {"5-NN": KNeighborsClassifier(), "Discriminant": LinearDiscriminantAnalysis()}
Rows = Iterator[list[str]]


def timed(work: Callable[..., Any], *arguments: Any, rounds: int = 1, **options: Any) -> tuple[Any, float]:
    """The result, and the least CPU time."""
    times = []
    for _ in range(rounds):
        began, result = time.process_time(), work(*arguments, **options)
        times.append(time.process_time() - began)
    return result, min(times)


def numbers(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def real_table(name: str) -> pd.DataFrame:
    """Its target is named y."""
    if name == "breast cancer":
        return numbers(*load_breast_cancer(return_X_y=True))
    path, target, identifiers = {
        "Telco": ("telco/Telco-Customer-Churn.csv", "Churn", ["customerID"]),
        "colon": ("microarray/alon.csv", "class", []),
        "Ames": ("housing/AmesHousing.tsv", "SalePrice", ["Order", "PID"]),
    }[name]
    frame = pd.read_csv(DATA / path, sep="\t" if path.endswith("tsv") else ",", na_values=[" "])
    return frame.drop(columns=identifiers).rename(columns={target: "y"})


def forward(estimator: Any, size: int = SIZE, **options: Any) -> Any:
    return weald.StepwiseSelector(estimator, n_features_to_select=size, n_jobs=1, **options)


def cancer() -> Rows:
    """Forward selection of 10 on the breast cancer table. A jitter of 1 part in 100,000 removes its ties"""
    yield ["Learner", "Values", "scikit-learn, s", "weald, s", "Ratio", "Same columns"]
    X, y = load_breast_cancer(return_X_y=True)
    jittered = X + 1e-5 * X.std(axis=0) * np.random.default_rng(0).standard_normal(X.shape)
    for name, estimator in ESTIMATORS.items():
        for label, values in {"as published": X, "tie-free": jittered}.items():
            own, fast = timed(forward(estimator).fit, values, y, rounds=5)
            peer, slow = timed(SequentialFeatureSelector(estimator, n_features_to_select=SIZE).fit, values, y)
            shared = (own.support_ & peer.support_).sum()
            yield [name, label, f"{slow:.2f}", f"{fast:.4f}", f"{slow / fast:.0f}", f"{shared} of {SIZE}"]


def madelon() -> Rows:
    """Forward selection of 10 on Madelon, made tie-free. The peer is extrapolated from 8 candidates a step"""
    yield ["Learner", "scikit-learn, s", "weald, s", "Ratio", "Largest gap in a winner's score", "Validation"]
    random, folder = np.random.default_rng(0), DATA / "madelon"
    X, y = np.loadtxt(folder / "madelon_train.data.gz"), np.loadtxt(folder / "madelon_train.labels")
    X_test, y_test = np.loadtxt(folder / "madelon_valid.data"), np.loadtxt(folder / "madelon_valid.labels")
    X += 1e-3 * random.standard_normal(X.shape)
    for name, estimator in ESTIMATORS.items():
        forward(estimator, 1).fit(X[:, :2], y)
        own, fast = timed(forward(estimator).fit, X, y)
        order, slow, gap = own.selected_.tolist(), 0.0, 0.0
        for size in range(SIZE):
            others = random.choice(np.setdiff1d(range(X.shape[1]), order[:size]), SAMPLED, replace=False)
            times = [timed(cross_val_score, estimator, X[:, [*order[:size], c]], y)[1] for c in others]
            slow += np.mean(times) * (X.shape[1] - size)
        for step in own.path_:
            gap = max(gap, abs(cross_val_score(estimator, X[:, step["columns"]], y).mean() - step["score"]))
        accuracy = estimator.fit(own.transform(X), y).score(own.transform(X_test), y_test)
        yield [name, f"{slow:.0f}", f"{fast:.2f}", f"{slow / fast:.0f}", f"{gap:.1g}", f"{accuracy:.3f}"]


def pairs() -> Rows:
    """An exclusive-or pair among 2,000 columns and 500 rows, with a tenth of the labels flipped; 5 seeds"""
    yield ["Search", "Found", "Mean columns kept", "Mean s"]

    def pipeline(learner: Any) -> Callable[..., Any]:
        return lambda X, y: Stepwise("forward").select(problem_of(numbers(X, y), learner), 0).columns

    searches = {
        "`--select forward`, forest": pipeline(ForestLearner()),
        "`--select forward --learner knn`": pipeline(NeighboursLearner()),
        "`StepwiseSelector`, 5-NN": lambda X, y: forward(KNeighborsClassifier(), 2).fit(X, y).selected_,
        "`StepwiseSelector`, forest": lambda X, y: forward(weald.ForestClassifier(), 2).fit(X, y).selected_,
    }
    for name, search in searches.items():
        trials = []
        for random in map(np.random.default_rng, range(5)):
            X, pair = random.standard_normal((500, 2000)), random.choice(2000, 2, replace=False)
            y = (X[:, pair].prod(axis=1) > 0) ^ (random.random(500) < 0.1)
            columns, seconds = timed(search, X, y)
            trials.append((np.isin(pair, columns).all(), len(columns), seconds))
        found, kept, seconds = np.mean(trials, axis=0)
        yield [name, f"{found * 5:.0f} of 5", f"{kept:.1f}", f"{seconds:.2f}"]


def problem_of(frame: pd.DataFrame, learner: Any) -> SelectionProblem:
    inputs, (labels, classes) = frame.drop(columns="y"), pd.factorize(frame["y"])
    target = Target(labels, len(classes)) if len(classes) <= 20 else Target(frame["y"].to_numpy(float))
    matrix = InputEncoding.learn(inputs, None).apply(inputs)
    return SelectionProblem(matrix, np.arange(matrix.n_features), matrix.n_features, target, learner)


def forests() -> Rows:
    """The forest's shortlist and out-of-bag scores, against refitting every candidate on 3 folds"""
    yield [
        "Table",
        "Steps whose best was shortlisted",
        "Columns: fast, plain, shared",
        "Test score",
        "Seconds",
    ]
    for name in ("breast cancer", "Telco", "Ames"):
        whole = problem_of(real_table(name), ForestLearner())
        order = np.random.default_rng(0).permutation(whole.matrix.n_rows)
        train, test = map(whole.take, np.split(order, [len(order) * 3 // 4]))
        fast, quick = timed(Stepwise("forward").select, train, 0, rounds=2)
        plain, slow = timed(refit_every_candidate, train)
        every, steps = scorer_for(train, 0, INLINE, shortlist=False), list(pairwise(fast.path))
        outside = [np.setdiff1d(train.owners, step.columns) for step, _ in steps]
        best = [
            every.losses(step.columns, others).min() for (step, _), others in zip(steps, outside, strict=True)
        ]
        agreed = sum(after.loss == least for (_, after), least in zip(steps, best, strict=True))
        yield [
            name,
            f"{agreed} of {len(steps)}",
            f"{len(fast.columns)}, {len(plain)}, {len(np.intersect1d(fast.columns, plain))}",
            ", ".join(f"{held_out_score(train, test, columns):.3f}" for columns in (fast.columns, plain)),
            f"{quick:.2f}, {slow:.1f}",
        ]


class Opaque(BaseLearner):
    """It only fits, so that the search knows no shortcut for it."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def fit(self, *arguments: Any, **keywords: Any) -> Fitted:
        return self.learner.fit(*arguments, **keywords)


def refit_every_candidate(problem: SelectionProblem) -> np.ndarray:
    unrecognised = Opaque(problem.learner.proxies(problem.matrix.n_rows, "steps")[0])
    # An exhaustive search has no shortlist.
    space = space_for(replace(problem, learner=unrecognised), "exhaustive", 0, INLINE)
    stopping = usual_stopping(problem, space, "forward", None)
    return search_for(problem, "forward", stopping, 0, INLINE).run(space).columns


def held_out_score(train: SelectionProblem, test: SelectionProblem, columns: np.ndarray) -> float:
    """Accuracy or R²."""
    outputs = train.learner.fit(train.matrix_of(columns), train.target, 0).predict(test.matrix_of(columns))
    truth = test.target.values
    if test.target.n_classes:
        return (outputs.argmax(axis=1) == truth).mean()
    return 1 - ((outputs[:, 0] - truth) ** 2).mean() / truth.var()


def fits() -> Rows:
    """`weald.fit(select="forward")`, with all its folds"""
    yield ["Table", "Shape", "Columns kept", "Score", "With all columns", "Seconds"]
    tables = {name: real_table(name) for name in ("breast cancer", "Telco", "colon", "Ames")}
    tables["noise"] = numbers(np.random.default_rng(0).standard_normal((100, 5000)), np.arange(100) % 2)
    weald.fit(tables["breast cancer"][:100], target="y", select="forward", max_columns=1, folds=2)
    for name, frame in tables.items():
        model, seconds = timed(weald.fit, frame, target="y", select="forward", threads=1)
        metrics = [own.evaluation.metrics for own in (model, weald.fit(frame, target="y", threads=1))]
        metric = "r2" if "r2" in metrics[0] else "accuracy"
        shape, scores = (
            f"{len(frame):,} x {frame.shape[1] - 1:,}",
            [f"{m[metric].value:.3f}" for m in metrics],
        )
        yield [name, shape, str(len(model.columns)), *scores, f"{seconds:.1f}"]


PARTS = {part.__name__: part for part in (cancer, pairs, madelon, forests, fits)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.stepwise", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    logging.getLogger("weald").setLevel(logging.ERROR)
    for part in (PARTS[name] for name in parser.parse_args().only):
        if part not in (cancer, pairs) and not DATA.is_dir():
            print(
                f"Skipped {part.__name__}: the public data sets are absent. Set WEALD_DATA to their folder."
            )
            continue
        with threadpool_limits(1):
            rows = part()
            print_table(part.__doc__, next(rows), rows)


if __name__ == "__main__":
    main()
