"""The names of a transformer's inputs, by scikit-learn's conventions."""

from typing import Any

from sklearn.base import OneToOneFeatureMixin


def input_names(transformer: Any, input_features: Any) -> list[str]:
    """`input_features`, checked against those seen in `fit`; else those; else x0, x1, ..."""
    return list(OneToOneFeatureMixin.get_feature_names_out(transformer, input_features))
