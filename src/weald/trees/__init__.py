"""The tree engine: bin, grow, predict and explain. It knows numbers only, not tables."""
