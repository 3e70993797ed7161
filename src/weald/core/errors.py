"""The errors that bad input raises."""

from weald.core.spelling import as_message, marked


class WealdError(ValueError):
    """Bad input or usage. The message names the cause and, where there is one, the remedy.

    It is a `ValueError`. In Python it names keywords, and on the command line it names flags.

    Parameters
    ----------
    *args
        The message, as for any exception.

    Examples
    --------
    >>> import weald
    >>> try:
    ...     weald.fit("customers.csv", "churn", leaf_size=0)
    ... except weald.WealdError as error:
    ...     print(error)
    leaf_size must be a whole number of at least 1, not 0.
    """

    __module__ = "weald"

    def __init__(self, *args: object) -> None:
        super().__init__(*(as_message(arg) if isinstance(arg, str) else arg for arg in args))


class CorruptModelError(ValueError):
    """A model file's contents are not what weald writes. The message says how."""


def message_of(error: BaseException) -> str:
    """What an error says, with its options still marked, to build a longer message from."""
    is_one_text = len(error.args) == 1 and isinstance(error.args[0], str)
    return marked(error.args[0]) if is_one_text and isinstance(error, WealdError) else str(error)
