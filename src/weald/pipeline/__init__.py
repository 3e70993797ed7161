"""The whole job: prepare the data, cross-validate the training pipeline, fit it, and predict."""
