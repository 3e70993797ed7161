"""The `weald` command: arguments, messages and exit statuses. It holds no statistics."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        from weald.cli.app import run  # here, so that Ctrl-C during the imports is heard too

        return run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        with suppress(OSError):
            print("Stopped.", file=sys.stderr, flush=True)
        # Temporary files are gone by now. A normal exit would wait for any worker that is still compiling.
        os._exit(INTERRUPTED)
