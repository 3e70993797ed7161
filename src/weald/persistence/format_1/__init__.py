"""The records of the model file, format 1. Files in use depend on every key here: none may change.

A learner or a calibration declares its own record, beside its `to_archive`. Those of the column encoders
are in `encoding/records.py`.

Format 2 would be a package beside this one, with a function from this format's JSON to its own, which
`archive.read_archive` would apply to a file of version 1. A new key with a default needs no new format.
"""

from typing import Any

PIXELS = "pixels"  # the `kind` of a model for images; one for tables states none


def is_for_pixels(content: dict[str, Any]) -> bool:
    return bool(content.get("kind") == PIXELS)
