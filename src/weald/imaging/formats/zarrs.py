"""Zarr: a plain array, or the finest level of an OME-Zarr image."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from weald.core.errors import WealdError
from weald.core.text import listed
from weald.imaging.formats.canvas import Canvas, OutputSpec
from weald.imaging.image import UNKNOWN, Image, damaged
from weald.imaging.spacing import Spacing

MARK = "written_by"  # only a store that has this attribute is ever replaced
_OME_UNITS = {"Å": "angstrom", "nm": "nanometer", "µm": "micrometer", "mm": "millimeter", "m": "meter"}


def read(path: Path, as_labels: bool) -> Image:
    node: Any = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    attributes = node.attrs.asdict()
    if isinstance(node, zarr.Array):
        _check_chunks(path, node)
        names = getattr(node.metadata, "dimension_names", None) or attributes.get("_ARRAY_DIMENSIONS", ())
        axes = _letters(names, node.ndim)
        lengths = zip(axes.replace("c", ""), attributes.get("spacing") or (), strict=False)
        unit = attributes.get("unit", "")
        return Image(str(path), node, axes, Spacing.found({axis: (n, unit) for axis, n in lengths}))
    if pyramids := attributes.get("ome", attributes).get("multiscales"):
        return _from_ome(path, node, pyramids[0])
    inside = sorted(name for name, _ in node.members())
    raise WealdError(
        f"{path} is a group that holds {listed(inside) or 'nothing'}. Give the path of one array."
    )


def _check_chunks(folder: Path, array: Any) -> None:
    """Blosc, unlike the other codecs, reads past the end of a chunk that was cut short."""
    if array.shards or not any("Blosc" in type(codec).__name__ for codec in array.compressors[-1:]):
        return
    for chunk in folder.rglob("*"):
        if re.fullmatch(r"(c\.)?[\d.]+", chunk.name) and chunk.is_file():
            with chunk.open("rb") as file:
                header = file.read(16)
            if len(header) < 16 or int.from_bytes(header[12:], "little") > chunk.stat().st_size:
                raise damaged(str(folder), f"the chunk {chunk.relative_to(folder)} is cut short")


def _letters(names: Any, count: int) -> str:
    letters = "".join(
        {"channel": "c", "time": "t"}.get(str(name).lower(), str(name).lower()) for name in names
    )
    is_known = len(set(letters)) == len(letters) == count and {"y", "x"} <= set(letters) <= set("czyxt")
    return letters if is_known else UNKNOWN * count


def _from_ome(path: Path, group: Any, pyramid: dict[str, Any]) -> Image:
    level = pyramid["datasets"][0]
    array = group[level["path"]]
    _check_chunks(path / array.path, array)
    described = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")]
    axes = _letters([axis["name"] for axis in described], array.ndim)
    scale, shift = np.ones(array.ndim), np.zeros(array.ndim)
    for step in (*level.get("coordinateTransformations", ()), *pyramid.get("coordinateTransformations", ())):
        scale, shift = scale * step.get("scale", 1), shift * step.get("scale", 1) + step.get("translation", 0)
    units = [axis.get("unit", "") for axis in described]
    lengths = dict(zip(axes, zip(scale, units, strict=False), strict=False))
    spacing = Spacing.found({axis: lengths[axis] for axis in "zyx" if axis in lengths})
    is_unstated = not any(units) and (scale == 1).all()
    origin = dict(zip(axes, (shift / scale).tolist(), strict=True))  # in pixels
    return Image(str(path), array, axes, None if is_unstated else spacing, metadata={"ome_origin": origin})


def create(path: Path, spec: OutputSpec) -> Canvas:
    """A chunk is a tile, so each is written once."""
    is_ome, spacing = "ome_origin" in spec.image.metadata, spec.image.spacing
    axes = spec.axes("czyx") if is_ome else spec.array_axes
    attributes: dict[str, Any] = {MARK: "weald"}
    if is_ome:
        zarr.create_group(path, attributes=attributes | {"ome": _ome(spec, axes)})
    elif spacing is not None:
        attributes |= {"spacing": [getattr(spacing, a) for a in axes if a != "c"], "unit": spacing.unit}
    array = zarr.create_array(
        path,
        name="0" if is_ome else None,
        shape=spec.shape(axes),
        dtype=spec.dtype,
        chunks=spec.shape(axes, spec.tile),
        dimension_names=list(axes.replace("z", "t") if spec.image.is_time_series and not is_ome else axes),
        attributes=attributes,
    )
    return Canvas(array, axes)


def _ome(spec: OutputSpec, axes: str) -> dict[str, Any]:
    spacing, origin = spec.image.spacing or Spacing(1, 1, 1), spec.image.metadata["ome_origin"]
    unit = {"unit": _OME_UNITS[spacing.unit]} if spacing.unit in _OME_UNITS else {}
    described = [
        {"name": a, "type": "channel"} if a == "c" else {"name": a, "type": "space", **unit} for a in axes
    ]
    scale = [1.0 if axis == "c" else spacing.along(axis) for axis in axes]
    shift = [origin.get(axis, 0.0) * (axis != "c") * size for axis, size in zip(axes, scale, strict=True)]
    steps = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": shift}]
    levels = [{"path": "0", "coordinateTransformations": steps}]
    return {"version": "0.5", "multiscales": [{"axes": described, "datasets": levels}]}


def is_replaceable(path: Path) -> bool:
    if not (path / "zarr.json").is_file():
        return False
    node: Any = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    return bool(node.attrs.get(MARK) == "weald")
