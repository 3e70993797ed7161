"""Learners that hold other learners: bagging, PCA, a transformer, and the search among candidates."""
