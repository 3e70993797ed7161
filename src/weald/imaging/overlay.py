"""A picture for checking by eye: a few slices, each beside itself with its labels tinted."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from weald.core.arrays import Array
from weald.core.atomic import replacing
from weald.core.errors import WealdError
from weald.imaging.formats.canvas import OutputSpec
from weald.imaging.labeller import NO_VALUE
from weald.imaging.model import PixelModel
from weald.imaging.tiling import Box
from weald.trees.gpu.devices import to_host

# Okabe and Ito's, which colour-blind readers can tell apart. Their yellow is kept for rejected pixels.
_COLOURS = ((213, 94, 0), (0, 114, 178), (0, 158, 115), (204, 121, 167), (86, 180, 233), (230, 159, 0))
_REJECTED, _INK, _PAPER = (240, 228, 66), (20, 20, 20), (255, 255, 255)
_TINT = 0.55
_SLICES = 3
_SMALLEST, _LARGEST = 512, 1024  # a panel's longer side
_MARGIN, _LINE, _ENTRY = 8, 26, 128


@contextmanager
def drawing(spec: OutputSpec, model: PixelModel) -> Iterator["Overlay"]:
    if not spec.name.lower().endswith(".png"):
        raise WealdError(f"The overlay is a PNG picture, so {spec.name} must end in .png.")
    with replacing(spec.name) as temporary:
        yield Overlay(temporary, spec, model)


class Overlay:
    """It keeps only the pixels that it will show, as their tiles go by."""

    def __init__(self, path: Path, spec: OutputSpec, model: PixelModel) -> None:
        self.path, self.image, self.model = path, spec.image, model
        depth, height, width = self.image.shape
        self.slices = sorted({depth * (k + 1) // (_SLICES + 1) for k in range(_SLICES)})
        self.step = math.ceil(max(height, width) / _LARGEST)
        shape = len(self.slices), math.ceil(height / self.step), math.ceil(width / self.step)
        self.chosen = np.zeros(shape, np.uint8)
        self.values = np.zeros((*shape, min(self.image.channels, 3)))

    def write(self, box: Box, chosen: Array) -> None:
        """NO_VALUE stands for any rejected pixel."""
        kept = tuple(slice(-part.start % self.step, None, self.step) for part in box[1:])
        shown = tuple(slice(-(-part.start // self.step), -(-part.stop // self.step)) for part in box[1:])
        for panel, z in enumerate(self.slices):
            if box[0].start <= z < box[0].stop:
                self.chosen[panel][shown] = chosen[z - box[0].start][kept]
                plane = to_host(self.image.read((slice(z, z + 1), *box[1:])))[:3, 0]
                self.values[panel][shown] = np.moveaxis(plane, 0, -1)[kept]

    def finish(self) -> None:
        plain, colours, entries = self._plain(), *self._colours()
        tint = _TINT * colours[self.chosen].any(axis=-1, keepdims=True)
        tinted = (1 - tint) * plain + tint * colours[self.chosen]
        panels = [[self._panel(side[k]) for side in (plain, tinted)] for k in range(len(self.slices))]
        (width, height), font = panels[0][0].size, ImageFont.load_default(15)
        across = max(2 * width + 3 * _MARGIN, 3 * _ENTRY)
        top = _MARGIN + _LINE * math.ceil(len(entries) / (across // _ENTRY))
        picture = PIL.Image.new("RGB", (across, top + len(panels) * (height + _LINE + _MARGIN)), _PAPER)
        pen = ImageDraw.Draw(picture)
        for number, (name, colour) in enumerate(entries):
            row, column = divmod(number, across // _ENTRY)
            left, upper = _MARGIN + column * _ENTRY, _MARGIN + row * _LINE
            pen.rectangle((left, upper, left + 16, upper + 16), colour, _INK)
            pen.text((left + 22, upper), name, _INK, font)
        for row, (z, pair) in enumerate(zip(self.slices, panels, strict=True)):
            upper = top + row * (height + _LINE + _MARGIN)
            pen.text((_MARGIN, upper + 4), self._caption(z), _INK, font)
            for column, panel in enumerate(pair):
                picture.paste(panel, (_MARGIN + column * (width + _MARGIN), upper + _LINE))
        picture.save(self.path, "PNG")

    def _plain(self) -> Array:
        """The first three channels as red, green and blue; or grey."""
        values = np.where(np.isfinite(self.values), self.values, np.nan)
        if np.isnan(values).all(axis=(0, 1, 2)).any():
            values = np.nan_to_num(values)
        low, high = np.nanquantile(values, [0.002, 0.998], axis=(0, 1, 2))
        levels = 255 * np.nan_to_num(np.clip((values - low) / np.where(high > low, high - low, 1), 0, 1))
        return np.asarray(levels[..., {1: [0, 0, 0], 2: [0, 1, 0]}.get(levels.shape[-1], [0, 1, 2])])

    def _colours(self) -> tuple[Array, list[tuple[str, Any]]]:
        """For each value of `chosen`; and the legend. The commonest class is left clear."""
        counts, names = np.bincount(self.chosen.ravel(), minlength=NO_VALUE + 1), self.model.policy.decisions
        colours, clear = np.zeros((NO_VALUE + 1, 3), int), int(counts[: len(names)].argmax())
        others = np.random.default_rng(0).integers(40, 256, (len(names), 3))
        colours[np.delete(np.arange(len(names)), clear)] = np.vstack([_COLOURS, others])[: len(names) - 1]
        colours[NO_VALUE] = _REJECTED
        entries = [
            (f"{name} (clear)", _PAPER) if k == clear else (name, tuple(colours[k].tolist()))
            for k, name in enumerate(names)
        ]
        return colours, entries + [("rejected", _REJECTED)] * bool(counts[NO_VALUE])

    def _panel(self, pixels: Array) -> Any:
        """In true proportion. A NIfTI's y axis runs upwards."""
        spacing, (height, width) = self.image.spacing, pixels.shape[:2]
        sides = np.array([width * spacing.x, height * spacing.y] if spacing else [width, height])
        size = np.maximum(np.rint(sides / sides.max() * max(height, width, _SMALLEST)), 1).astype(int)
        upright = pixels[::-1] if "nifti" in self.image.metadata else pixels
        return PIL.Image.fromarray(upright.astype(np.uint8)).resize(
            size.tolist(), PIL.Image.Resampling.NEAREST
        )

    def _caption(self, z: int) -> str:
        depth, names = self.image.shape[0], self.image.slice_names
        return "" if depth == 1 else f"Slice {z + 1:,} of {depth:,}" + (f": {names[z]}" if names else "")
