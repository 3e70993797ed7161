"""Predicting for rows with gaps, by averaging over what the missing values might have been."""

from weald.decision.missing.imputer import Imputer
from weald.decision.missing.methods import METHODS, check_method, fit_imputer, imputer_from_archive

__all__ = ["METHODS", "Imputer", "check_method", "fit_imputer", "imputer_from_archive"]
