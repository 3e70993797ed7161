"""Views of a model and its evaluation. They word and lay out figures, and compute none."""
