"""Learners: for the pipeline, and as scikit-learn estimators."""
