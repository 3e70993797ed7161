"""Growing trees. One grower serves every task; only the search for a split varies with the codes."""
