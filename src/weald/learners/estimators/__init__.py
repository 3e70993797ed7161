"""Forests and trees as scikit-learn estimators."""

from weald.learners.estimators.forests import ForestClassifier, ForestRegressor
from weald.learners.estimators.trees import TreeClassifier, TreeRegressor

__all__ = ["ForestClassifier", "ForestRegressor", "TreeClassifier", "TreeRegressor"]
