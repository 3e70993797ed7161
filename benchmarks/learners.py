"""The learners, the choice among them, and clustering: python -m benchmarks.learners [--only PART ...]"""

import argparse
import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import ndimage
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

import weald
from benchmarks import workloads
from benchmarks.measure import print_table
from benchmarks.workloads import DATA, Workload
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.learners.factory import make_learner
from weald.learners.kmeans import find_groups
from weald.learners.neighbours import COUNTS
from weald.learners.standardisation import Standardiser

TRAINING, TEST = DATA / "digits/optdigits.tra", DATA / "digits/optdigits.tes"
LEAST_HANDLED, LEAST_RIGHT = 0.94, 0.99
DRAWS = 20

PEERS: dict[str, Callable[[], Any]] = {
    "linear": lambda: LogisticRegression(max_iter=500),
    "knn": lambda: GridSearchCV(KNeighborsClassifier(weights="distance"), {"n_neighbors": COUNTS}),
    "network": lambda: MLPClassifier(64, early_stopping=True, random_state=0),
}
# How many groups each has, and a draw of it.
CLOUDS: dict[str, tuple[int, Callable[[Any], Any]]] = {
    "Normal, 400 x 30": (1, lambda random: random.normal(size=(400, 30))),
    "Normal, 100 x 500": (1, lambda random: random.normal(size=(100, 500))),
    "Skewed, 500 x 4": (1, lambda random: random.lognormal(size=(500, 4))),
    "Uniform, 500 x 1": (1, lambda random: random.random((500, 1))),
    "Unrelated flags, 500 x 6": (1, lambda random: random.random((500, 6)) < 0.3),
    "Two groups 4 deviations apart, 600 x 5": (2, lambda random: _two_groups(random, 4)),
    "Two groups 3 deviations apart, 600 x 5": (2, lambda random: _two_groups(random, 3)),
    "Four blobs, 300 x 5": (
        4,
        lambda random: make_blobs(300, 5, centers=4, random_state=random.integers(999))[0],
    ),
}


def _two_groups(random: Any, apart: float) -> Any:
    return random.normal(size=(600, 5)) + apart / 5**0.5 * random.integers(2, size=(600, 1))


def postcode_rows(seeds: int) -> Iterator[list[str]]:
    truth = np.loadtxt(TEST, delimiter=",", dtype=str)[:, -1]
    for seed in range(seeds):
        model = weald.fit(TRAINING, "c65", learner="auto", min_handled="95%", max_error="1%", seed=seed)
        decisions = model.predict(TEST)
        handled = ~decisions["rejected"].to_numpy()
        right = np.mean(decisions["decision"].to_numpy()[handled] == truth[handled])
        met = handled.mean() >= LEAST_HANDLED and right >= LEAST_RIGHT
        (chosen,) = [trial["learner"] for trial in model.explain().trials if trial["chosen"]]
        certified = "yes" if model.certificate and model.certificate.certified else "no"
        yield [str(seed), chosen, f"{handled.mean():.1%}", f"{right:.2%}", certified, "yes" if met else "no"]


def optdigits() -> Workload:
    training, test = (np.loadtxt(path, delimiter=",") for path in (TRAINING, TEST))
    return Workload(training[:, :-1], training[:, -1].astype(int), test[:, :-1], test[:, -1].astype(int), 100)


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def _own(name: str, data: Workload) -> Any:
    matrix, target = FeatureMatrix.numeric(data.X), Target(data.y, int(data.y.max()) + 1)
    learner = make_learner(name, n_rows=matrix.n_rows, n_columns=matrix.n_features)
    return learner.fit(matrix, target, 0)


def peer_rows(table: str, data: Workload) -> Iterator[list[str]]:
    _own("forest", data)  # so that no compiling or importing is timed
    for name in ("forest", *PEERS, "auto"):
        fitted, seconds = _timed(lambda name=name: _own(name, data))
        accuracy = np.mean(fitted.predict(FeatureMatrix.numeric(data.X_test)).argmax(axis=1) == data.y_test)
        row = [
            table,
            f"{name} ({fitted.kind})" if name == "auto" else name,
            f"{accuracy:.3f}",
            f"{seconds:.2f}",
        ]
        if name not in PEERS:
            yield [*row, "", ""]
            continue
        peer = make_pipeline(StandardScaler(), PEERS[name]())
        theirs = _timed(lambda peer=peer: peer.fit(data.X, data.y))[1]
        yield [*row, f"{peer.score(data.X_test, data.y_test):.3f}", f"{theirs / seconds:.1f}"]


def holes(pixels: Any) -> Any:
    paper = np.pad(pixels.reshape(-1, 8, 8) < 8, ((0, 0), (1, 1), (1, 1)), constant_values=True)
    return np.array([[ndimage.label(image)[1] - 1] for image in paper])


def extraction_rows() -> Iterator[list[str]]:
    steps = {
        "The pixels": {},
        "The pixels and the number of holes": {
            "transformer": make_union("passthrough", FunctionTransformer(holes))
        },
        "20 principal components": {"pca": 20},
    }
    for name, options in steps.items():
        accuracy = weald.fit(TRAINING, "c65", learner="linear", test=TEST, **options).evaluation.metrics[
            "accuracy"
        ]
        yield [name, f"{accuracy.value:.1%} ({accuracy.low:.1%} to {accuracy.high:.1%})"]


def cluster_rows() -> Iterator[list[str]]:
    for name, (n_groups, draw) in CLOUDS.items():
        found = []
        for seed in range(DRAWS):
            matrix = FeatureMatrix.numeric(draw(np.random.default_rng(seed)).astype(float))
            coding = Standardiser.fit(matrix)
            found.append(find_groups(coding.apply(matrix), coding.sources, None, seed).cut.islands)
        yield [name, str(n_groups), f"{found.count(n_groups)} of {DRAWS}"]


def main() -> int:
    parts = ["postcode", "peers", "extraction", "clusters"]
    parser = argparse.ArgumentParser("python -m benchmarks.learners", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=3, help="fits of the postcode reader")
    arguments, rows = parser.parse_args(), []
    logging.getLogger("weald").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="sklearn")
    if "postcode" in arguments.only:
        rows = list(postcode_rows(arguments.seeds))
        header = ["Seed", "Chosen", "Handled", "Right", "Certified", "Goal met"]
        print_table("The postcode reader, on other writers' digits", header, rows)
    if "peers" in arguments.only:
        header = ["Table", "Learner", "Accuracy", "Fit, CPU s", "scikit-learn's accuracy", "Times faster"]
        with threadpool_limits(1):
            tables = (optdigits, workloads.letter, workloads.spambase)
            print_table(
                "One thread", header, (row for make in tables for row in peer_rows(make.__name__, make()))
            )
    if "extraction" in arguments.only:
        print_table("A linear model on optdigits", ["Inputs", "Accuracy on the test file"], extraction_rows())
    if "clusters" in arguments.only:
        print_table("Groups that stand apart", ["Rows", "Real groups", "Found exactly"], cluster_rows())
    return int(any(row[-1] == "no" for row in rows[:1]))  # the goal is for the default seed


if __name__ == "__main__":
    sys.exit(main())
