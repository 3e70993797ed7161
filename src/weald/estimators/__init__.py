"""The public scikit-learn estimators: thin wrappers that convert inputs and expose results."""
