"""Forests, trees and networks as scikit-learn estimators."""

from weald.learners.estimators.forests import ForestClassifier, ForestRegressor
from weald.learners.estimators.networks import NetworkClassifier, NetworkRegressor
from weald.learners.estimators.trees import TreeClassifier, TreeRegressor

__all__ = [
    "ForestClassifier",
    "ForestRegressor",
    "NetworkClassifier",
    "NetworkRegressor",
    "TreeClassifier",
    "TreeRegressor",
]
