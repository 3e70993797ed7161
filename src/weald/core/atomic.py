"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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


def check_new_folder(path: str | os.PathLike[str]) -> None:
    """Fail now, before any long work, if `replacing_folder(path)` could not succeed."""
    _create_temporary_folder(Path(path), lambda _: False).rmdir()


@contextmanager
def replacing_folder(
    path: str | os.PathLike[str], is_replaceable: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """As `replacing`, for a folder. One that holds anything is replaced only if it `is_replaceable`."""
    destination = Path(path)
    temporary = _create_temporary_folder(destination, is_replaceable)
    real, former = destination.resolve(), temporary.with_suffix(".former")
    try:
        yield temporary
        for leftover in temporary.glob(".weald-*"):  # of a writer that was killed
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        if real.exists():
            real.rename(former) if is_replaceable(real) else real.rmdir()
        temporary.rename(real)
        shutil.rmtree(former, ignore_errors=True)
    except OSError as error:
        raise WealdError(f"Cannot write {destination}: {error.strerror or error}.") from error
    finally:
        # Renamed first, so that a writer who is still at work cannot put anything more in it.
        with suppress(OSError):
            shutil.rmtree(temporary.rename(temporary.with_suffix(".gone")))


def _create_temporary_folder(destination: Path, is_replaceable: Callable[[Path], bool]) -> Path:
    try:
        real = destination.resolve()
        if real.exists() and not (real.is_dir() and (not any(real.iterdir()) or is_replaceable(real))):
            raise WealdError(f"Cannot write {destination}: it exists. Give a new or empty folder.")
        if not real.parent.is_dir():
            raise WealdError(f"Cannot write {destination}: the folder {destination.parent} does not exist.")
        temporary = real.with_name(f".weald-{secrets.token_hex(6)}.part")
        temporary.mkdir()
    except OSError as error:
        raise WealdError(f"Cannot write {destination}: {error.strerror or error}.") from error
    return temporary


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
