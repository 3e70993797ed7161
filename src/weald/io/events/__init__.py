"""Event logs as one row for each customer, as of a cut-off."""
