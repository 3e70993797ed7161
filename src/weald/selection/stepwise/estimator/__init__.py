"""The searches around any scikit-learn estimator, with its scorers and splitters."""

from weald.selection.stepwise.estimator.selector import StepwiseSelector

__all__ = ["StepwiseSelector"]
