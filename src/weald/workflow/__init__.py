"""The whole job: a recipe, the folds around it, and the model that comes of it."""
