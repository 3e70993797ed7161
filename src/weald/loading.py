"""Opening a model file of either kind."""

import os
from typing import Any

from weald.core.archive import read_archive
from weald.workflow.parts import is_for_pixels


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model file: a `Model`, or for images a `PixelClassifier`.

    It is checked in full, and no code in it is ever run.
    """
    content, arrays = read_archive(path)
    if is_for_pixels(content):
        from weald.imaging import estimator, model_file

        return estimator.PixelClassifier._of(model_file.restore(path, content, arrays))
    from weald.workflow.model_file import restore

    return restore(path, content, arrays)
