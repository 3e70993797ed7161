"""Finding rows that are not independent: cheap screens suggest a safer split, and a refit confirms it."""
