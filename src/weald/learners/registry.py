"""From the user's options to a learner, or to a search among learners."""

import numbers
from typing import Any

from weald.core.errors import WealdError
from weald.core.formatting import listing
from weald.core.spelling import Opt
from weald.learners.forest import ForestLearner, usual_trees
from weald.learners.linear import LinearLearner
from weald.learners.meta.bagging import MOST_MEMBERS
from weald.learners.meta.pca import MOST_COMPONENTS
from weald.learners.meta.search import Search
from weald.learners.meta.search_space import FAMILIES, MetaSteps, SearchSpace
from weald.learners.neighbours import NeighboursLearner
from weald.learners.network import NetworkLearner
from weald.learners.protocol import Learner

NAMES = ("forest", "bagging", "tree", "knn", "linear", "network", "auto")

_SCALED: dict[str, Any] = {"knn": NeighboursLearner, "linear": LinearLearner, "network": NetworkLearner}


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
    """`learner` is one of NAMES, or a scikit-learn estimator. Options that do not apply are refused."""
    _check_options(learner, trees, leaf_size, tune)
    steps = MetaSteps(_checked_size(pca), _checked_transformer(transformer), _checked_bag(bag))
    if not isinstance(learner, str):
        from weald.estimators.as_learners import learner_for

        return steps.around(learner_for(learner))
    kind: Any = learner if learner in ("bagging", "tree") else "forest"
    grower = ForestLearner(kind, 1 if kind == "tree" else trees or usual_trees(n_rows, n_columns), leaf_size)
    plain = _SCALED[learner](scale=steps.inner_scale("standard")) if learner in _SCALED else grower
    if learner != "auto" and not tune:
        return steps.around(plain)
    return Search(
        steps.around(plain), SearchSpace(FAMILIES if learner == "auto" else (learner,), tune, grower, steps)
    )


def _check_options(learner: Any, trees: int | None, leaf_size: int | None, tune: bool) -> None:
    is_name = isinstance(learner, str)
    if is_name and learner not in NAMES:
        raise WealdError(f"{Opt('learner')} must be {listing(NAMES, last='or')}, not '{learner}'.")
    if is_name and learner == "tree" and trees not in (None, 1):
        raise WealdError(
            f"{Opt('learner', 'tree')} grows one tree. Drop {Opt('trees', ...)}, or use "
            f"{Opt('learner', 'forest')}."
        )
    for option, value in ((Opt("trees"), trees), (Opt("leaf_size"), leaf_size)):
        if value is not None and not is_name:
            raise WealdError(f"{option} does not apply to your own estimator. Set its parameters instead.")
        if value is not None and learner in _SCALED:
            raise WealdError(
                f"{Opt('learner', learner)} has no trees. Drop {option}, or use {Opt('learner', 'forest')}."
            )
    if tune and not is_name:
        raise WealdError(
            "tune knows only the settings of weald's learners. Wrap yours in GridSearchCV instead."
        )
    if tune and leaf_size is not None and learner in ("bagging", "tree"):
        raise WealdError(
            f"For {Opt('learner', learner)}, {Opt('tune', ...)} searches the leaf size. Drop it, or "
            f"{Opt('leaf_size')}."
        )


def _is_whole(value: Any, least: int, most: int) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and least <= int(value) <= most


def _checked_bag(bag: Any) -> int | None:
    if bag is not None and not _is_whole(bag, 2, MOST_MEMBERS):
        raise WealdError(f"{Opt('bag')} must be a whole number from 2 to {MOST_MEMBERS}, not {bag}.")
    return None if bag is None else int(bag)


def _checked_size(pca: Any) -> int | float | None:
    if pca is None or _is_whole(pca, 1, MOST_COMPONENTS):
        return None if pca is None else int(pca)
    if isinstance(pca, numbers.Real) and 0 < float(pca) < 1:
        return float(pca)
    raise WealdError(
        f"{Opt('pca')} must be a number of components from 1 to {MOST_COMPONENTS:,}, or a share of the "
        f"variance such as 95%, not {pca}."
    )


def _checked_transformer(transformer: Any) -> Any:
    if transformer is not None:
        from weald.learners.meta.transformed import check_transformer

        check_transformer(transformer)
    return transformer
