"""The selectors as scikit-learn estimators."""
