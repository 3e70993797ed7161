"""Check the CUDA kernels against the CPU engine on generated data, and time both.

It needs a GPU, CuPy, Numba, SciPy and scikit-learn, and neither Polars, the image libraries nor any file.
The exit status is 1 if an answer differs or the goal for speed is missed, and 2 if there is no GPU.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import ndimage, sparse

from benchmarks.measure import in_turn, print_table
from weald import PixelClassifier, WealdError
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import Threads, usable_cores
from weald.imaging.device_filters import DeviceFilters
from weald.imaging.filter_bank import USUAL_SCALES, FilterBank, all_features
from weald.imaging.filters import Smoothed
from weald.trees import prediction
from weald.trees.ensemble import OutputRule, TreeEnsemble
from weald.trees.forest import Forest
from weald.trees.gpu import tables
from weald.trees.gpu.devices import working_cupy
from weald.trees.gpu.forest import DeviceForest
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

DEPTH, GOAL = 12, 100e6  # voxels a second through the kernel
THREADS = Threads(usable_cores())
BANK = FilterBank(all_features(USUAL_SCALES[3], 1, 3), 3, (1.0, 1.0, 1.0), (0.0,), (1 / 255,))
_TABLES = {
    "A number, float64": (0, 20, np.asarray),
    "3 classes, float32": (3, 20, partial(np.asarray, dtype=np.float32)),
    "40 classes": (40, 20, np.asarray),
    "300 columns": (3, 300, np.asarray),
    "Sparse": (3, 20, sparse.csr_array),
}


def grow(matrix: FeatureMatrix, target: Target, n_trees: int) -> Forest:
    trainer = ForestTrainer.prepare(matrix, target, Bagging(), 0, 255, THREADS)
    return trainer.grow_forest(
        TreeSettings(int(matrix.n_features**0.5), max_depth=DEPTH), range(n_trees), THREADS
    )


@dataclass(frozen=True)
class Workload:
    """Noisy blobs of three kinds; the features of one corner, and trees of the goal's depth for those."""

    volume: np.ndarray
    corner: np.ndarray  # padded
    features: np.ndarray  # (features, voxels)
    forest: Forest
    classifier: PixelClassifier

    @classmethod
    def generate(cls, side: int, n_trees: int) -> Self:
        rng, part = np.random.default_rng(0), (slice(160),) * 3
        field = ndimage.gaussian_filter(rng.standard_normal((side,) * 3, np.float32), 2)
        truth = np.digitize(field, np.quantile(field, [1 / 3, 2 / 3])).astype(np.uint8)
        volume = 30 * truth + rng.integers(190, size=truth.shape, dtype=np.uint8)
        corner = np.pad(volume[part], BANK.halo[0], "symmetric")[None]
        smoothed = Smoothed.of(BANK, corner)
        features = smoothed.features(range(smoothed.shape[0] * smoothed.shape[1]))
        rows = rng.permutation(features.shape[1])[:200_000]
        target = Target(truth[part].ravel()[rows].astype(np.intp), 3)
        forest = grow(FeatureMatrix.numeric(features.T[rows]), target, n_trees)
        classifier = PixelClassifier(n_trees, dims=3, min_probability=0.6, folds=0, random_state=0)
        return cls(volume, corner, features, forest, classifier.fit(volume[part], truth[part] + 1))

    def on(self, device: str) -> PixelClassifier:
        return self.classifier.set_params(device=device)


def table(n_rows: int, n_columns: int, n_classes: int, seed: int) -> tuple[FeatureMatrix, Target]:
    """The last column is a category, and a twentieth of the cells are gaps."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    X[:, -1] = rng.integers(30, size=n_rows)
    signal = X[:, 0] * X[:, 1] + X[:, -1] % 3 + rng.standard_normal(n_rows)
    X[rng.random(X.shape) < 0.05] = np.nan
    y = signal.argsort().argsort() * n_classes // n_rows if n_classes else signal
    return FeatureMatrix(X, np.array([0] * (n_columns - 1) + [30], np.int32)), Target(y, n_classes)


def differences(cupy: Any, work: Workload) -> Iterator[tuple[str, int, int]]:
    """What was compared, how many values, and how many of them differ."""
    n_rows = min(work.volume.size // 8, 50_000)
    for name, (n_classes, n_columns, convert) in _TABLES.items():
        forest = grow(*table(n_rows, n_columns, n_classes, seed=0), work.forest.n_trees)
        new = table(n_rows, n_columns, n_classes, seed=1)[0]
        new = FeatureMatrix(convert(new.values), new.levels)
        leaves = tables.apply(forest, new.values) != prediction.apply(forest, new, THREADS)
        sums = tables.predict(TreeEnsemble.mean_of(forest), new.values) != prediction.predict(
            TreeEnsemble.mean_of(forest), new, THREADS
        )
        yield f"{name}: leaves and sums", leaves.size + sums.size, int(leaves.sum() + sums.sum())

    filters = DeviceFilters(BANK, np.arange(len(BANK.features)))
    found = filters.smoothed(cupy.asarray(work.corner), False).features(range(work.features.shape[1])).get()
    yield "Voxels: features", found.size, int((found != work.features).sum())

    some = work.volume[:96]
    ours, theirs = (work.on(device).decide(some) for device in ("cuda", "cpu"))
    wrong = (ours.data != theirs.data) | (ours.mask != theirs.mask)
    yield "Voxels: labels and rejections", some.size, int(wrong.sum())
    chances = work.on("cuda").predict_proba(cupy.asarray(some)).get()
    close = np.isclose(chances, work.on("cpu").predict_proba(some), rtol=2e-7, atol=0)
    yield "Voxels from CuPy: probabilities", close.size, int((~close).sum())


def rates(cupy: Any, work: Workload) -> Iterator[tuple[str, float, float]]:
    """What was timed, and its voxels or rows a second on the GPU and on the CPU. The kernel comes first."""

    def timed(count: int, on_gpu: Callable[[], Any], on_cpu: Callable[[], Any]) -> tuple[float, float]:
        (gpu,) = in_turn([lambda: (on_gpu(), cupy.cuda.get_current_stream().synchronize())], rounds=4)
        (cpu,) = in_turn([on_cpu], rounds=2)
        return count / gpu, count / cpu

    trees, n_voxels = DeviceForest.of(work.forest), work.features.shape[1]
    shuffled = np.random.default_rng(0).permutation(n_voxels)
    for name, order in (("Kernel, voxels in order", slice(None)), ("Kernel, voxels shuffled", shuffled)):
        matrix = FeatureMatrix.numeric(np.ascontiguousarray(work.features.T[order]))
        cells = cupy.asarray(np.ascontiguousarray(matrix.values.T[trees.features]))
        on_cpu = partial(prediction.predict, TreeEnsemble.mean_of(work.forest), matrix, THREADS)
        yield name, *timed(n_voxels, partial(trees.predict, cells, OutputRule(trees.n_trees)), on_cpu)
    yield (
        "Table, NumPy to NumPy",
        *timed(n_voxels, partial(tables.predict, TreeEnsemble.mean_of(work.forest), matrix.values), on_cpu),
    )
    labelling = (lambda device=device: work.on(device).predict(work.volume) for device in ("cuda", "cpu"))
    yield "Whole volume, NumPy to NumPy", *timed(work.volume.size, *labelling)


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--only", choices=["parity", "speed"])
    parser.add_argument("--side", type=int, default=320, help="of the generated cube")
    parser.add_argument("--trees", type=int, default=100)
    arguments = parser.parse_args(words)
    try:
        cupy = working_cupy()
    except WealdError as error:
        print(error, file=sys.stderr)
        return 2
    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    print(f"{card}, CuPy {cupy.__version__}, against {THREADS.workers} threads", flush=True)
    work, failed = Workload.generate(arguments.side, arguments.trees), False
    if arguments.only != "speed":
        found = list(differences(cupy, work))
        rows = ([name, f"{count:,}", f"{wrong:,}", "no" if wrong else "yes"] for name, count, wrong in found)
        print_table("Parity with the CPU engine", ["What", "Values", "Differ", "Same"], rows)
        failed |= any(wrong for *_, wrong in found)
    if arguments.only != "parity":
        speeds = list(rates(cupy, work))
        rows = (
            [name, f"{gpu / 1e6:.1f}", f"{cpu / 1e6:.2f}", f"{gpu / cpu:.1f}"] for name, gpu, cpu in speeds
        )
        print_table("Speed, in millions a second", ["What", "GPU", "CPU", "Ratio"], rows)
        is_met = speeds[0][1] >= GOAL
        print(
            f"\nThe kernel had {arguments.trees} trees of depth {DEPTH}: {len(work.forest.nodes):,} nodes. "
            f"The goal of {GOAL / 1e6:.0f} million voxels a second is {'met' if is_met else 'missed'}."
        )
        failed |= not is_met
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
