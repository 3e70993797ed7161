"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from weald.core.errors import WealdError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, before any long work, if `replacing(path)` could not succeed."""
    _create_temporary(Path(path)).unlink()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only if the block succeeds."""
    destination = Path(path)
    temporary = _create_temporary(destination)
    try:
        yield temporary
        if destination.exists():
            shutil.copymode(destination, temporary)
        temporary.replace(destination.resolve())
    except OSError as error:
        raise WealdError(f"Cannot write {destination}: {error.strerror or error}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def _create_temporary(destination: Path) -> Path:
    try:
        real = destination.resolve()  # write through a link, and keep the link
        if real.is_dir():
            raise WealdError(f"Cannot write {destination}: it is a folder. Give a file name.")
        if not real.parent.is_dir():
            raise WealdError(f"Cannot write {destination}: the folder {destination.parent} does not exist.")
        if real.exists() and not real.is_file():
            raise WealdError(f"Cannot write {destination}: it is not an ordinary file.")
        if real.exists() and not os.access(real, os.W_OK):
            raise WealdError(f"Cannot write {destination}: the file is read-only.")
        temporary = real.with_name(f".weald-{secrets.token_hex(6)}.part")
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise WealdError(f"Cannot write {destination}: {error.strerror or error}.") from error
    return temporary
