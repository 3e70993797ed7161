"""What tuning and the learner "auto" try, scaled to the size of the table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weald.core.matrix import FeatureMatrix
from weald.evaluation.losses import Loss
from weald.learners.meta.bagging import BagLearner
from weald.learners.meta.pca import PCALearner
from weald.learners.protocol import Candidate, Learner, Scale, SearchContext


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
    """Every version that the `families` offer of themselves, each inside the `steps`."""

    families: Mapping[str, Learner]
    tune: bool
    steps: MetaSteps

    @property
    def defaults(self) -> list[Learner]:
        return [self.steps.around(learner) for learner in self.families.values()]

    def candidates(self, matrix: FeatureMatrix, loss: Loss) -> list[Candidate]:
        racing, found = replace(self.steps, bag=None), []
        for family, usual in self.families.items():
            for scale in self._scales(usual, matrix):
                inner = self.steps.inner_scale(scale)
                context = SearchContext(matrix, loss, inner, self.tune, len(self.families) > 1)
                for version, learner, proxy in usual.search_space(context):
                    name = ", ".join(filter(None, (family, version, "shared scale" * (scale == "shared"))))
                    found.append(
                        Candidate(name, self.steps.around(learner, scale), racing.around(proxy, scale))
                    )
        return found

    def _scales(self, learner: Learner, matrix: FeatureMatrix) -> tuple[Scale, ...]:
        matters = self.steps.pca is not None or learner.tags.scaled
        return ("standard", "shared") if matters and _may_share_a_unit(matrix) else ("standard",)


def _may_share_a_unit(matrix: FeatureMatrix) -> bool:
    """Most features are numbers, and not flags for words."""
    if matrix.is_sparse and 2 * np.count_nonzero(matrix.values.data == 1) > matrix.values.nnz:
        return False
    n_numbers = int(np.count_nonzero(matrix.levels == 0))
    return n_numbers > 1 and 2 * n_numbers > matrix.n_features
