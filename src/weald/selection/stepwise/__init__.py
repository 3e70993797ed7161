"""Wrappers: searches that judge a set of columns by how well a learner does on it."""
