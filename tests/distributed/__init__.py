"""A package, so that the cluster closes when these tests end."""
