"""The errors that bad input raises."""


class WealdError(ValueError):
    """Bad input or usage. The message names the cause and, where there is one, the remedy."""

    __module__ = "weald"


class CorruptModelError(ValueError):
    """A model file's contents are not what weald writes. The message says how."""
