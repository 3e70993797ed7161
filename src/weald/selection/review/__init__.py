"""How far a selection can be trusted: its stability, and what could stand in for each column."""
