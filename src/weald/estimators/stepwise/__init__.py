"""The searches around any scikit-learn estimator, with its scorers and splitters."""

from weald.estimators.stepwise.selector import StepwiseSelector

__all__ = ["StepwiseSelector"]
