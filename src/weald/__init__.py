"""From a raw table to a decision that its user can defend."""
