"""Ways to measure how well a learner does on a set of columns. The searches know only `protocol.Scorer`."""
