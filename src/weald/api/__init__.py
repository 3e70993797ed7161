"""The public calls, and the objects that they return."""
