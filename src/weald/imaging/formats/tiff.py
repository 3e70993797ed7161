"""TIFF: plain stacks, ImageJ's and OME's."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from weald.core.errors import WealdError
from weald.imaging.formats.canvas import Canvas, OutputSpec
from weald.imaging.formats.raw import in_place, scratch, whole
from weald.imaging.image import SPARE, UNKNOWN, Image, damaged
from weald.imaging.spacing import Spacing, unit_named

_LETTERS = {"X": "x", "Y": "y", "Z": "z", "I": "z", "T": "t", "C": "c", "S": "c"}
_IMAGEJ_TYPES = (np.uint8, np.uint16, np.float32)
_LARGEST_CLASSIC = 3 << 30  # bytes


def read(path: Path, as_labels: bool) -> Image:
    with _logged_errors_raised(path), tifffile.TiffFile(path) as file:
        series, first = file.series[0], file.series[0].keyframe
        shape, letters, pages = tuple(series.shape), series.axes, list(series)
        if others := [other for other in file.series[1:] if not other.keyframe.is_reduced]:
            if letters not in ("YX", "YXS") or any(
                (other.shape, other.dtype) != (series.shape, series.dtype) for other in others
            ):
                raise WealdError(f"{path} holds {len(others) + 1:,} images. Save each as a file of its own.")
            pages += [other[0] for other in others]
            shape, letters = (len(pages), *shape), "I" + letters
        if series.dataoffset is not None and not others:
            data: Any = in_place(path, shape, file.byteorder + series.dtype.char, series.dataoffset)
        else:
            data = _decoded(path, pages, shape, series.dtype)
        axes = _axes(letters, shape, is_guess=series.kind == "shaped" and not _names_axes(file))
        return Image(str(path), data, axes, _spacing(file, first), metadata={"pages": True})


@contextmanager
def _logged_errors_raised(path: Path) -> Iterator[None]:
    """tifffile only logs that a file is cut short, and goes on with the slices that it found."""
    logger, heard = logging.getLogger("tifffile"), BufferingHandler(1 << 30)
    logger.addHandler(heard)
    try:
        yield
    finally:
        logger.removeHandler(heard)
    for record in heard.buffer:
        if record.levelno >= logging.ERROR and "TiffTag" not in record.getMessage():
            raise damaged(str(path), "it is cut short, or its parts do not fit together")


def _decoded(path: Path, pages: list[Any], shape: tuple[int, ...], dtype: Any) -> Any:
    if None in pages or len(pages) * pages[0].size != math.prod(shape):
        raise damaged(str(path), "some of its planes are missing")
    data = scratch(str(path), shape, dtype)
    for number, page in enumerate(pages):
        ends = np.add(page.dataoffsets, page.databytecounts, dtype=np.int64)
        if ends.max() > page.parent.filehandle.size:
            raise damaged(str(path), "it is cut short")
        page.asarray(out=whole(data).reshape(len(pages), *page.shape)[number])
    return data


def _names_axes(file: Any) -> bool:
    return "axes" in file.shaped_metadata[0]


def _axes(letters: str, shape: tuple[int, ...], is_guess: bool) -> str:
    """An array saved with no word on its axes may come back with three or four slices as colours."""
    axes = "".join(
        _LETTERS.get(letter, UNKNOWN) if size > 1 or letter in "YX" else SPARE
        for letter, size in zip(letters, shape, strict=True)
    )
    if is_guess and letters not in ("YX", "YXS", "QYXS", "QYX"):
        return UNKNOWN * len(axes)
    if is_guess and letters == "QYX":  # slices, unless the labels show them to be channels
        return UNKNOWN * 3
    axes = axes.replace(UNKNOWN, "z")
    named = axes.replace(SPARE, "")
    return axes if len(set(named)) == len(named) else UNKNOWN * len(axes)


def _spacing(file: Any, page: Any) -> Spacing | None:
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        stated = {} if pixels is None else pixels.attrib
        return Spacing.found(
            {
                axis.lower(): (stated.get(f"PhysicalSize{axis}"), stated.get(f"PhysicalSize{axis}Unit", "µm"))
                for axis in "ZYX"
            }
        )
    x, y = (1 / density if density else None for density in page.resolution)
    if file.is_imagej:
        stated = file.imagej_metadata or {}
        unit = stated.get("unit", "")
        if not unit_named(unit) and "spacing" not in stated and x == y:
            return None
        z = stated.get("spacing"), stated.get("zunit", unit)
        return Spacing.found({"z": z, "y": (y, stated.get("yunit", unit)), "x": (x, unit)})
    # Dots per inch are for printers.
    is_metric = page.resolutionunit == tifffile.RESUNIT.CENTIMETER
    return Spacing.found({"y": (1e4 * y, "µm"), "x": (1e4 * x, "µm")}) if is_metric and x and y else None


def create(path: Path, spec: OutputSpec) -> Canvas:
    axes = spec.axes("zcyx")
    data = scratch(spec.name, spec.shape(axes), spec.dtype, path.parent)
    return Canvas(data, axes, lambda: save(path, data, axes, spec))


def save(path: Path, data: Any, axes: str, spec: OutputSpec) -> None:
    """For ImageJ, unless the name asks for OME or ImageJ could not hold it."""
    is_large = math.prod(data.shape) * data.dtype.itemsize > _LARGEST_CLASSIC
    is_ome = is_large or data.dtype not in _IMAGEJ_TYPES or ".ome." in Path(spec.name).name.lower()
    if data.dtype.itemsize > 4:
        raise WealdError(f"TIFF cannot hold labels this large, as {spec.name} would. Use .npy or .zarr.")
    letters = (axes.replace("z", "t") if spec.image.is_time_series else axes).upper()
    metadata, spacing, resolution = dict[str, Any](axes=letters), spec.image.spacing, None
    if spacing is not None and is_ome:
        for axis in "ZYX"[spacing.z is None :]:
            metadata[f"PhysicalSize{axis}"] = spacing.along(axis.lower())
            metadata[f"PhysicalSize{axis}Unit"] = spacing.unit or "pixel"
    elif spacing is not None:
        resolution = 1 / spacing.x, 1 / spacing.y
        metadata["unit"] = {"µm": "um", "Å": "angstrom", "": "pixel"}.get(spacing.unit, spacing.unit)
        metadata |= {} if spacing.z is None else {"spacing": spacing.z}
    with tifffile.TiffWriter(path, bigtiff=is_large, imagej=not is_ome, ome=is_ome) as file:
        file.write(
            (data[plane] for plane in np.ndindex(data.shape[:-2])),
            shape=data.shape,
            dtype=data.dtype,
            photometric="minisblack",
            compression=None if data.dtype.kind == "f" else "zlib",
            resolution=resolution,
            metadata=metadata,
        )
