"""From labelled pixels to rows: a random sample of each class, and its features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.errors import WealdError
from weald.core.progress import Progress, silent
from weald.core.spelling import Opt
from weald.core.tasks import Executor
from weald.imaging.filter_bank import FilterBank
from weald.imaging.filters import Smoothed
from weald.imaging.image import Image
from weald.imaging.labels import Labels
from weald.imaging.tiling import Box, boxes_of, evened, padded, usual_tile
from weald.trees.gpu.devices import to_host

MOST_CLASSES = 100
MOST_CELLS = 500_000_000
_PIXELS_AT_ONCE = 1 << 12


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """`counts` is (boxes, classes): how many pixels have each of the label `values`."""

    boxes: Sequence[Box]
    values: tuple[int, ...]
    counts: Ints

    @property
    def totals(self) -> Ints:
        return np.asarray(self.counts.sum(axis=0))


@dataclass(frozen=True, eq=False)
class PixelSample:
    features: Array  # (rows, features) of float32
    classes: Ints
    places: Ints  # (rows, 3): z, y and x
    weights: Floats  # the labelled pixels that each stands for
    n_missing: int  # about how many labelled pixels have no value, and were left out


def count_classes(labels: Labels, image: Image, dims: int, executor: Executor) -> ClassCounts:
    boxes = boxes_of(image.shape, evened(image.shape, usual_tile(dims)))
    by_box, seen = [], set[int]()
    for in_box in executor.map(partial(_count_labels, labels), boxes):
        by_box.append(in_box)
        if len(seen := seen | in_box.keys()) > MOST_CLASSES:
            raise WealdError(
                f"{labels.image.name} has over {MOST_CLASSES} different values, and each would be a class. "
                "Give the image first and its labels second, with one value for each kind of thing and not "
                "for each object."
            )
    values = tuple(sorted(seen))
    _check_classes(values, labels)
    return ClassCounts(boxes, values, np.array([[in_box[value] for value in values] for in_box in by_box]))


def _count_labels(labels: Labels, box: Box) -> Counter[int]:
    values, known = labels.read(box)
    values = values[known]
    if values.dtype == np.uint8:
        return +Counter(dict(enumerate(np.bincount(values).tolist())))
    found, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(found.tolist(), counts.tolist(), strict=True)))


def _check_classes(values: tuple[int, ...], labels: Labels) -> None:
    name, skipped = labels.image.name, labels.unlabelled
    if not values:
        because = "" if skipped is None else f": every value is {skipped}, which means unlabelled"
        raise WealdError(f"{name} has no labelled pixel{because}. Paint some pixels of each class.")
    if len(values) == 1:
        other = (
            ""
            if skipped is None
            else f" If {skipped} is a class and not a blank, add {Opt('unlabelled', None)}."
        )
        raise WealdError(
            f"{name} has only one class, {values[0]}. Paint two or more, such as cell and background.{other}"
        )
    if values[-1] >= 2**63:
        raise WealdError(
            f"{name} holds the label {values[-1]}, which is too large. Number the classes from 1."
        )


def check_size(class_counts: ClassCounts, most: int, bank: FilterBank) -> None:
    if (rows := int(np.minimum(class_counts.totals, most).sum())) * len(bank.features) > MOST_CELLS:
        raise WealdError(
            f"{rows:,} pixels with {len(bank.features):,} features each are over the limit of "
            f"{MOST_CELLS:,} values to learn from. Lower {Opt('max_pixels')}, or use fewer {Opt('scales')}."
        )


def sample_pixels(
    image: Image,
    labels: Labels,
    class_counts: ClassCounts,
    bank: FilterBank,
    most: int,
    seed: int,
    executor: Executor,
    progress: Progress = silent,
) -> PixelSample:
    """Up to `most` of each class. Only the parts of the image around them are filtered."""
    rng, totals = np.random.default_rng(seed), class_counts.totals
    ranks = []  # for each class and box, the chosen pixels, counted within the box
    for counts, total in zip(class_counts.counts.T, totals, strict=True):
        chosen, ends = np.sort(rng.choice(total, min(most, total), replace=False)), counts.cumsum()
        parts = np.split(chosen, np.searchsorted(chosen, ends[:-1]))
        ranks.append([part - start for part, start in zip(parts, ends - counts, strict=True)])
    tasks = [(box, own) for box, *own in zip(class_counts.boxes, *ranks, strict=True) if any(map(len, own))]
    found = []
    for part in executor.map(partial(_rows_in, image, labels, class_counts.values, bank), tasks):
        found.append(part)
        progress(len(found) / len(tasks))
    features, classes, places, is_missing = map(np.concatenate, zip(*found, strict=True))
    weights, kept = (totals / np.minimum(totals, most))[classes], ~is_missing
    return PixelSample(
        features[kept], classes[kept], places[kept], weights[kept], round(weights[is_missing].sum())
    )


def _rows_in(
    image: Image, labels: Labels, values: Sequence[int], bank: FilterBank, task: tuple[Box, list[Array]]
) -> tuple[Array, Array, Array, Array]:
    box, ranks = task
    painted, known = labels.read(box)
    cells = [
        np.flatnonzero(known & (painted == v))[own] for v, own in zip(values, ranks, strict=True) if len(own)
    ]
    classes = np.repeat(np.arange(len(values), dtype=np.int32), [len(own) for own in ranks])
    places = np.transpose(np.unravel_index(np.concatenate(cells), known.shape)) + [part.start for part in box]
    corner = places.min(axis=0)
    around = tuple(map(slice, corner.tolist(), (places.max(axis=0) + 1).tolist()))
    smoothed = Smoothed.of(bank, to_host(padded(image.read, around, bank.halo, image.shape)))
    inside = tuple((places - corner).T)
    is_missing = np.zeros(len(places), bool) if smoothed.missing is None else smoothed.missing[inside]
    return _features_at(smoothed, np.ravel_multi_index(inside, smoothed.shape)), classes, places, is_missing


def _features_at(smoothed: Smoothed, cells: Array) -> Array:
    depth, height, width = smoothed.shape
    features = np.empty((len(cells), len(smoothed.bank.features)), np.float32)
    step = max(_PIXELS_AT_ONCE // width, 1)
    bands = cells // (step * width)
    for band in np.unique(bands).tolist():
        rows, own = range(band * step, min((band + 1) * step, depth * height)), bands == band
        features[own] = smoothed.features(rows).T[cells[own] - rows.start * width]
    return features
