"""An estimator as the recipe's learner. weald's own become its usual fitted types, which can be saved."""

from dataclasses import dataclass, replace
from typing import Any

from weald.core.arrays import Floats
from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, silent
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor
from weald.estimators import forest as forests
from weald.estimators import network as networks
from weald.estimators import tree as trees
from weald.estimators.parameters import check_parameters, seed_from
from weald.evaluation.folds import folds_for
from weald.evaluation.out_of_fold import FoldTask, out_of_fold
from weald.learners.forest import FittedForest
from weald.learners.outputs import spread_over
from weald.learners.protocol import Fitted, Learner
from weald.learners.quantile_calibration import QuantileCalibration
from weald.learners.sklearn_adapter import SklearnLearner, check_estimator, check_task, seeded_clone
from weald.trees.ensemble import TreeEnsemble
from weald.trees.out_of_bag import out_of_bag_predictions
from weald.trees.prediction import predict
from weald.trees.training import without_weightless

_FORESTS = forests.ForestClassifier, forests.ForestRegressor
_TREES = trees.TreeClassifier, trees.TreeRegressor
_NETWORKS = networks.NetworkClassifier, networks.NetworkRegressor
_FOLDS = 4


def learner_for(estimator: Any) -> Learner:
    check_estimator(estimator)
    if type(estimator) not in (*_FORESTS, *_TREES, *_NETWORKS):  # a subclass may do anything
        return SklearnLearner(estimator)
    check_parameters(estimator.get_params(deep=False), hasattr(estimator, "predict_proba"))
    return OwnEstimator(estimator)


@dataclass(frozen=True)
class OwnEstimator:
    estimator: Any

    def fit(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> Fitted:
        check_task(self.estimator, target)
        if isinstance(self.estimator, _NETWORKS):
            seed = seed_from(seeded_clone(self.estimator, seed).random_state)
            learner = networks.network_learner(self.estimator)
            return learner.fit(matrix, target, seed, executor, progress, explain=explain)
        n_rows, (matrix, target, kept) = matrix.n_rows, without_weightless(matrix, target)
        grown = self._grow(matrix, target, seed, executor)
        forest, trainer, is_tree = grown._forest, grown._trainer, isinstance(grown, _TREES)
        fitted = FittedForest(
            "tree" if is_tree else "forest",
            forest,
            int(grown._settings.min_rows_in_leaf),
            importances=grown.feature_importances_ if explain else None,
            records=grown._records if is_tree else None,
        )
        if trainer.population.draws and len(trainer.target.values) == matrix.n_rows:
            out_of_bag = spread_over(
                n_rows, kept, out_of_bag_predictions(TreeEnsemble.mean_of(forest), matrix, trainer, executor)
            )
            reach = (
                None
                if target.n_classes
                else QuantileCalibration.out_of_bag(forest, matrix, trainer, executor)
            )
            fitted = replace(fitted, out_of_bag=out_of_bag, reach=reach)
        elif not target.n_classes:
            fitted = replace(fitted, reach=self._reach_from_folds(matrix, target, seed, executor))
        progress(1.0)
        return fitted

    def _grow(self, matrix: FeatureMatrix, target: Target, seed: int, executor: Executor) -> Any:
        estimator = seeded_clone(self.estimator, seed).set_params(n_jobs=executor.workers)
        return estimator.fit(matrix, target, target.weights, target.groups)

    def _reach_from_folds(
        self, matrix: FeatureMatrix, target: Target, seed: int, executor: Executor
    ) -> QuantileCalibration:
        def fit_predict(fold: FoldTask) -> Floats:
            grown = self._grow(matrix.take(fold.train), target.take(fold.train), fold.seed, executor)
            return predict(TreeEnsemble.mean_of(grown._forest), matrix.take(fold.test), executor)

        held_out = out_of_fold(fit_predict, folds_for(target, _FOLDS, seed), seed).by_row(matrix.n_rows, 1)
        return QuantileCalibration.held_out(held_out, target.values, target.values.min())
