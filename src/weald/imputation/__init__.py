"""Predicting for rows with missing values, by averaging over what those might have been."""

from weald.imputation.imputer import Imputer
from weald.imputation.methods import METHODS, check_method, fit_imputer, imputer_from_archive

__all__ = ["METHODS", "Imputer", "check_method", "fit_imputer", "imputer_from_archive"]
