"""From probabilities to decisions, under the user's costs."""
