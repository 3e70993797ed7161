"""Learners: for the recipe, and as scikit-learn estimators."""
