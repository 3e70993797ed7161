"""From the user's options to a learner, or to a search among learners."""

from typing import Any

from weald.core.errors import WealdError
from weald.learners.linear import LinearLearner
from weald.learners.protocol import Learner
from weald.learners.search import Search
from weald.learners.trees import TreeLearner, usual_trees

NAMES = ("forest", "bagging", "tree", "knn", "linear", "network", "auto")


def make_learner(
    learner: str | Any,
    *,
    n_rows: int,
    n_columns: int,
    trees: int | None = None,
    leaf_size: int | None = None,
    bag: int | None = None,
    tune: bool = False,
    pca: int | float | None = None,
    transformer: Any = None,
) -> Learner | Search:
    if learner == "linear":
        return LinearLearner()
    if learner in ("forest", "bagging", "tree"):
        usual = 1 if learner == "tree" else usual_trees(n_rows, n_columns)
        return TreeLearner(learner, trees or usual, leaf_size)  # type: ignore[arg-type]
    raise WealdError(f"There is no learner {learner!r}.")
