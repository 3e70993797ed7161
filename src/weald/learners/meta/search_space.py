"""What tuning and the learner "auto" try, scaled to the size of the table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.evaluation.losses import Loss
from weald.learners.forest import ForestLearner
from weald.learners.leaf_size import LEAF_SIZES
from weald.learners.linear import LinearLearner
from weald.learners.meta.bagging import BagLearner
from weald.learners.meta.pca import PCALearner
from weald.learners.meta.search import Candidate
from weald.learners.neighbours import MOST_ROWS, NeighboursLearner
from weald.learners.network import NetworkLearner
from weald.learners.protocol import Learner
from weald.learners.standardisation import Scale

FAMILIES = ("forest", "linear", "knn", "network")

_RACING_TREES = 100
_MOST_NETWORK_WORK = 3e7  # rows times coded inputs, with an allowance for the hidden units
_MOST_NEIGHBOUR_WORK = 2e11  # rows squared times features


@dataclass(frozen=True)
class MetaSteps:
    """What goes around a learner: a transformer first, then the components, and a bag around them all."""

    pca: int | float | None = None
    transformer: Any = None
    bag: int | None = None

    def around(self, learner: Learner, scale: Scale = "standard") -> Learner:
        if self.pca is not None:
            learner = PCALearner(learner, self.pca, scale)
        if self.transformer is not None:
            from weald.learners.meta.transformed import TransformedLearner

            learner = TransformedLearner(learner, self.transformer)
        return learner if self.bag is None else BagLearner(learner, self.bag)

    def inner_scale(self, scale: Scale) -> Scale:
        """Components keep their sizes. As standard scores, the least would count as much as the first."""
        return scale if self.pca is None else "shared"


@dataclass(frozen=True)
class SearchSpace:
    """Called with the training rows, it lists the candidates. Without `tune`, each family has only a few."""

    families: tuple[str, ...]
    tune: bool
    trees: ForestLearner
    steps: MetaSteps

    def __call__(self, matrix: FeatureMatrix, target: Target, loss: Loss) -> list[Candidate]:
        racing, found = replace(self.steps, bag=None), []
        for family in self.families:
            if len(self.families) > 1 and _is_too_slow(family, matrix):
                continue
            for scale in self._scales(family, matrix):
                for name, learner, stand_in, scores_itself in self._variants(family, matrix, loss, scale):
                    found.append(
                        Candidate(
                            name + (", shared scale" if scale == "shared" else ""),
                            self.steps.around(learner, scale),
                            racing.around(stand_in, scale),
                            scores_itself and self.steps.transformer is None,
                        )
                    )
        return found

    def _scales(self, family: str, matrix: FeatureMatrix) -> tuple[Scale, ...]:
        matters = self.steps.pca is not None or family not in ("forest", "bagging", "tree")
        return ("standard", "shared") if matters and _may_share_a_unit(matrix) else ("standard",)

    def _variants(self, family: str, matrix: FeatureMatrix, loss: Loss, scale: Scale) -> Iterator[Candidate]:
        scale = self.steps.inner_scale(scale)
        if family == "knn":
            neighbours = NeighboursLearner(scale, loss)
            yield Candidate("knn", neighbours, neighbours, scores_itself=True)
        elif family == "linear":
            for strength in (1, 0.01, 0.1, 10, 100, 1000) if self.tune else (1, 30):
                linear = LinearLearner(strength, scale)
                yield Candidate(_named("linear", "penalty x", strength), linear, linear)
        elif family == "network":
            for strength in (1, 0.1, 10) if self.tune else (1,):
                network = NetworkLearner(decay=strength * NetworkLearner.decay, scale=scale)
                yield Candidate(
                    _named("network", "decay x", strength), network, replace(network, refit=False)
                )
        else:
            for name, trees in self._tree_variants(matrix):
                yield Candidate(name, trees, replace(trees, trees=min(trees.trees, _RACING_TREES)), True)

    def _tree_variants(self, matrix: FeatureMatrix) -> Iterator[tuple[str, ForestLearner]]:
        """A forest picks its own leaf size, so its other main setting is searched."""
        trees = self.trees
        yield trees.kind, trees
        if self.tune and trees.kind == "forest":
            for breadth in (0.4, 2.5):
                yield _named("forest", "columns a split x", breadth), replace(trees, breadth=breadth)
        elif self.tune and trees.leaf_size is None:
            for size in (size for size in LEAF_SIZES if size == 1 or 5 * size <= matrix.n_rows):
                yield f"{trees.kind}, leaf size {size}", replace(trees, leaf_size=size)


def _named(family: str, setting: str, value: float) -> str:
    return family if value == 1 else f"{family}, {setting}{value:g}"


def _is_too_slow(family: str, matrix: FeatureMatrix) -> bool:
    """For `auto`, which must not pick a learner that would take far longer than the forest."""
    n_rows, width = matrix.n_rows, int(np.maximum(matrix.levels, 1).sum())
    if family == "knn":
        return n_rows > MOST_ROWS or n_rows * matrix.values.size > _MOST_NEIGHBOUR_WORK
    if family == "network":
        return matrix.is_sparse or n_rows * (min(width, 2 * n_rows) + 500) > _MOST_NETWORK_WORK
    return False


def _may_share_a_unit(matrix: FeatureMatrix) -> bool:
    """Most features are numbers, and not flags for words."""
    if matrix.is_sparse and 2 * np.count_nonzero(matrix.values.data == 1) > matrix.values.nnz:
        return False
    n_numbers = int(np.count_nonzero(matrix.levels == 0))
    return n_numbers > 1 and 2 * n_numbers > matrix.n_features
