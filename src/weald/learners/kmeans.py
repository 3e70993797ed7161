"""k-means on the standardised inputs, with the least k that shows the most groups that stand apart."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from weald.core.arrays import Bools, Floats, Ints
from weald.core.progress import Progress, silent
from weald.core.tasks import INLINE, Executor
from weald.learners.cluster_separation import FeatureSteps, has_density_dip, positions_along
from weald.learners.meta.pca import principal_axes
from weald.learners.numerics import single_threaded
from weald.learners.standardisation import Coded

MOST_TRIED = 12
FEWEST_TO_JUDGE = 10  # rows in a group

_MOST_SLICES = 5  # of a cloud that has no groups
_MOST_ROWS, _MOST_FOR_SILHOUETTE = 10_000, 2_000
# With many directions for each row, k-means would find a gap along one of them by luck.
_ROWS_A_COMPONENT, _MOST_COMPONENTS = 25, 30


class KMeansTrial(NamedTuple):
    """The rows cut into `k` groups."""

    k: int
    silhouette: float
    joined: Bools  # (k, k): the pairs that have no dip in density between them
    islands: int  # sets of groups that are joined, leaving out those too small to judge


class KMeansResult(NamedTuple):
    labels: Ints  # from 0, the largest group first
    cut: KMeansTrial
    tried: list[KMeansTrial]
    sample: Ints
    points: Floats  # the rows of `sample` on the first two principal components


def find_groups(
    coded: Coded,
    sources: Ints,
    k: int | None,
    seed: int,
    executor: Executor = INLINE,
    progress: Progress = silent,
    *,
    by_angle: bool = False,
) -> KMeansResult:
    """Each k is tried on the main components of a sample, and the chosen one refined on all of `coded`.

    Where no k shows groups that stand apart, the best silhouette decides. `by_angle` suits words.
    """
    sample = np.sort(np.random.default_rng(seed).permutation(coded.shape[0])[:_MOST_ROWS])
    spacing = FeatureSteps.of(coded[sample], sources)
    if by_angle:
        unit = normalize(coded)
        spacing, coded = (
            FeatureSteps(spacing.steps * abs(unit).sum() / abs(coded).sum(), spacing.starts),
            unit,
        )
    size = min(max(len(sample) // _ROWS_A_COMPONENT, 2), _MOST_COMPONENTS)
    rows = coded[sample]
    axes = principal_axes(rows, size, seed)[0]
    with single_threaded():
        view = _Projection(rows @ axes, axes, spacing, seed)
    most = min(MOST_TRIED, max(len(sample) // FEWEST_TO_JUDGE, 2))
    counts, trials = [k] if k else range(2, most + 1), []
    for trial in executor.map(partial(_try, view), counts):
        trials.append(trial)
        progress(len(trials) / (len(counts) + 1))
    cuts, refined = [cut for cut, _ in trials], dict[int, Ints]()
    # Refining may undo what made a cut the best, and then the next best gets its turn.
    while (best := max(range(len(cuts)), key=lambda number: _merit(cuts[number]))) not in refined:
        labels = refined[best] = _refined(coded, rows, trials[best][1])
        cuts[best] = view.judge(labels[sample], int(labels.max()) + 1)
    return KMeansResult(refined[best], cuts[best], cuts, sample, view.points[:, :2])


@dataclass(frozen=True, eq=False)
class _Projection:
    points: Floats
    axes: Floats
    spacing: FeatureSteps
    seed: int

    def judge(self, labels: Ints, k: int) -> KMeansTrial:
        members, random = (
            [self.points[labels == group] for group in range(k)],
            np.random.default_rng(self.seed),
        )
        judged, joined = [g for g in range(k) if len(members[g]) >= FEWEST_TO_JUDGE], np.zeros((k, k), bool)
        with single_threaded():
            for a, b in combinations(judged, 2):
                line = members[b].mean(axis=0) - members[a].mean(axis=0)
                sides = positions_along(line, members[a], 1), positions_along(line, members[b], -1)
                gap = self.spacing.widest_step(self.axes @ line)
                joined[a, b] = joined[b, a] = not has_density_dip(*sides, gap, random)
            some = random.permutation(len(labels))[:_MOST_FOR_SILHOUETTE]
            is_defined = 1 < len(np.unique(labels[some])) < len(some)
            silhouette = float(silhouette_score(self.points[some], labels[some])) if is_defined else 0.0
        islands = len(set(connected_components(joined)[1][judged].tolist()))
        return KMeansTrial(k, silhouette, joined, max(islands, 1))


def _merit(cut: KMeansTrial) -> tuple[int, float]:
    if cut.islands > 1:
        return cut.islands, -cut.k
    return int(cut.k <= _MOST_SLICES), cut.silhouette


def _try(view: _Projection, k: int) -> tuple[KMeansTrial, Ints]:
    with single_threaded():
        labels = _by_size(KMeans(k, n_init=5, random_state=view.seed % 2**32).fit_predict(view.points))
    return view.judge(labels, int(labels.max()) + 1), labels


def _refined(coded: Coded, rows: Coded, labels: Ints) -> Ints:
    centres = np.array([rows[labels == group].mean(axis=0) for group in range(labels.max() + 1)])
    with single_threaded():
        return _by_size(KMeans(len(centres), init=centres, n_init=1, max_iter=100).fit_predict(coded))


def _by_size(labels: Ints) -> Ints:
    """Empty groups, which too few different rows can leave, come last and so drop out."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
