"""NIfTI. Its axes are x, y and z, as nibabel gives them, and a fourth is channels."""

import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from weald.core.arrays import Array
from weald.core.errors import WealdError
from weald.imaging.formats.canvas import Canvas, OutputSpec
from weald.imaging.formats.raw import in_place, scratch
from weald.imaging.image import SPARE, Image, damaged
from weald.imaging.spacing import Spacing, conversion

_UNITS = {"m": "meter", "mm": "mm", "µm": "micron"}
_LONGEST_IN_VERSION_1 = 2**15 - 1
_GEOMETRY = (
    *("dim_info", "qform_code", "sform_code", "quatern_b", "quatern_c", "quatern_d"),
    *("qoffset_x", "qoffset_y", "qoffset_z", "srow_x", "srow_y", "srow_z"),
)


@dataclass(frozen=True, eq=False)
class _ScaledValues:
    """The stored numbers, whose slowest axis comes first, as the values that they stand for."""

    stored: Any
    slope: float
    intercept: float

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.stored.shape[::-1])

    @property
    def dtype(self) -> Any:
        return self.stored.dtype if (self.slope, self.intercept) == (1, 0) else np.dtype(np.float64)

    def __getitem__(self, index: tuple[Any, ...]) -> Any:
        values = self.stored[index[::-1]].T
        is_plain = (self.slope, self.intercept) == (1, 0)
        return values if is_plain else values.astype(np.float64) * self.slope + self.intercept


def read(path: Path, as_labels: bool) -> Image:
    volume: Any = nibabel.load(path)
    header, proxy = volume.header, volume.dataobj
    shape = tuple(map(int, proxy.shape))
    if sum(size > 1 for size in shape[3:]) > 1:
        raise WealdError(f"{path} has both time points and channels. Save each time point as a file.")
    if path.suffix.lower() == ".gz":
        stored = _unpacked(path, shape[::-1], proxy.dtype, proxy.offset)
    else:
        stored = in_place(path, shape[::-1], proxy.dtype, proxy.offset)
    unit = header.get_xyzt_units()[0]
    step = abs(float(proxy.slope)) if proxy.dtype.kind in "iu" else 0.0  # between the values it can hold
    return Image(
        str(path),
        _ScaledValues(stored, float(proxy.slope), float(proxy.inter)),
        "xyz"[: len(shape)] + "".join("c" if size > 1 else SPARE for size in shape[3:]),
        Spacing.found({axis: (zoom, unit) for axis, zoom in zip("xyz", header.get_zooms(), strict=False)}),
        metadata={"nifti": header, "affine": volume.affine, "step": step},
    )


def _unpacked(path: Path, shape: tuple[int, ...], dtype: Any, offset: int) -> Any:
    stored = scratch(str(path), shape, dtype)
    size = shape[-1] * shape[-2] * dtype.itemsize
    with gzip.open(path) as file:
        file.seek(offset)
        for plane in np.ndindex(shape[:-2]):
            if len(data := file.read(size)) < size:
                raise damaged(str(path), "it is cut short")
            stored[plane] = np.frombuffer(data, dtype).reshape(shape[-2:])
        file.read(1)  # the checksum is tested at the end
    return stored


def create(path: Path, spec: OutputSpec) -> Canvas:
    axes = "czyx" if spec.layers else spec.axes("zyx")
    stored = scratch(spec.name, spec.shape(axes), spec.dtype, path.parent)

    def finish() -> None:
        header = _header(spec, stored.shape[::-1])
        with path.open("wb") as plain:
            is_packed = spec.name.lower().endswith(".gz")
            with gzip.GzipFile("", "wb", 1, plain, mtime=0) if is_packed else plain as file:
                header.write_to(file)
                file.write(bytes(int(header.get_data_offset()) - file.tell()))
                for plane in np.ndindex(stored.shape[:-2]):
                    file.write(stored[plane].tobytes())

    return Canvas(stored, axes, finish)


def _header(spec: OutputSpec, shape: tuple[int, ...]) -> Any:
    """Only the geometry is copied. The input's scaling, display range and intent would be wrong here."""
    source, spacing = spec.image.metadata.get("nifti"), spec.image.spacing
    is_large = max(shape) > _LONGEST_IN_VERSION_1 or isinstance(source, nibabel.Nifti2Header)
    version: Any = nibabel.Nifti2Header if is_large else nibabel.Nifti1Header
    header = version()
    header.set_data_shape(shape)
    header.set_data_dtype(spec.dtype)
    if source is not None:
        for name in _GEOMETRY:
            header[name] = source[name]
        header["pixdim"][:4] = source["pixdim"][:4]
        header.set_xyzt_units(source.get_xyzt_units()[0])
        return header
    lengths: Array = np.ones(4)
    if spacing is not None:
        unit = spacing.unit if spacing.unit in ("", *_UNITS) else "µm"
        lengths[:3] = [spacing.along(axis) * conversion(spacing.unit, unit) for axis in "xyz"]
        header.set_xyzt_units(_UNITS.get(unit, "unknown"))
    header.set_qform(np.diag(lengths), "aligned")
    header.set_sform(np.diag(lengths), "aligned")
    return header
