"""A forest rewritten as a list of operations on sets of pixels, for `bitset_prediction.py`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.simd import WIDTH
from weald.trees.bin_edges import MISSING
from weald.trees.binning import bin_matrix
from weald.trees.forest import Forest

PIXELS = 64 * WIDTH  # in a set
CODES = 256  # for each feature: one more than its thresholds
MOST_DEPTH = 250
_MOST_VALUES = 1 << 25
# Roughly, in cycles for a pixel.
_FOR_A_SPLIT, _FOR_A_FEATURE, _FOR_A_CLASS, _FOR_A_WALK = 8 / PIXELS, 25, 2, 120


class BitsetForest(NamedTuple):
    """Splits are listed tree by tree, each before those below it. A tree has one more leaf than splits.

    A set is named by where its first word is.
    """

    cuts: Array  # (features, CODES): the thresholds in rising order, and then infinity
    starts: Array  # each tree's first split, and then their number
    bits: Array  # for each tree, in the number of its last leaf
    tests: Array  # for each split, the set of pixels above its threshold
    slots: Array  # (splits, 4): the borders left and right of its subtree, its own, and the bit it flips
    values: Array  # (leaves, classes)


def as_bitsets(forest: Forest) -> BitsetForest | None:
    """None if walking would be quicker, or if the forest is not of the plain kind that pixels give."""
    n_splits = int(forest.is_split.sum())
    cost = n_splits * _FOR_A_SPLIT + forest.n_features * _FOR_A_FEATURE
    if (
        cost > forest.n_trees * (_FOR_A_WALK - forest.n_classes * _FOR_A_CLASS)
        or n_splits * forest.n_classes > _MOST_VALUES
        or forest.has_categories
    ):
        return None
    left, levels = forest.left_children, _levels(forest)
    if len(levels) > MOST_DEPTH or (coded := _coded(forest)) is None:
        return None
    sizes = np.ones(len(left), np.int64)  # in leaves
    for splits in reversed(levels):
        sizes[splits] = sizes[left[splits]] + sizes[left[splits] + 1]
    roots, (cuts, tests) = forest.starts[:-1], coded
    starts = np.append(0, np.cumsum(sizes[roots] - 1))
    bitsets = BitsetForest(
        cuts,
        starts,
        np.array([(size - 1).bit_length() for size in sizes[roots].tolist()]),
        np.zeros(starts[-1], np.int32),
        np.zeros((starts[-1], 4), np.uint16),
        np.zeros((starts[-1] + len(roots), forest.n_classes)),
    )
    first_leaves = _list_splits(forest, levels, sizes, tests, bitsets)
    _list_leaves(forest, first_leaves, bitsets)
    return bitsets


def _levels(forest: Forest) -> list[Ints]:
    """The splits at each depth, of all the trees."""
    levels, nodes, left, is_split = [], forest.starts[:-1], forest.left_children, forest.is_split
    while len(splits := nodes[is_split[nodes]]):
        levels.append(splits)
        nodes = np.concatenate([left[splits], left[splits] + 1])
    return levels


def _coded(forest: Forest) -> tuple[Array, Ints] | None:
    """The cuts, and each node's test."""
    cuts, tests = np.full((forest.n_features, CODES), np.inf), np.zeros(len(forest.nodes), np.int32)
    for feature, splits in enumerate(_splits_by_feature(forest)):
        thresholds, ranks = np.unique(forest.nodes["threshold"][splits], return_inverse=True)
        if len(thresholds) >= CODES:
            return None
        cuts[feature, : len(thresholds)], tests[splits] = thresholds, feature * CODES + ranks + 1
    return cuts, tests


def _list_splits(forest: Forest, levels: list[Ints], sizes: Ints, tests: Ints, bitsets: BitsetForest) -> Ints:
    """Returns the number of each node's first leaf, within its tree."""
    places, first_leaves, reached, beyond = np.zeros((4, len(sizes)), np.int64)
    places[forest.starts[:-1]], beyond[:], children = bitsets.starts[:-1], 1, forest.left_children
    for own, splits in enumerate(levels, 2):
        left, right, place = children[splits], children[splits] + 1, places[splits]
        border = first_leaves[splits] + sizes[left]
        flipped = np.bitwise_count((border & -border) - 1)
        bitsets.tests[place] = WIDTH * tests[splits]
        slots = reached[splits], beyond[splits], np.full(len(left), own), flipped
        bitsets.slots[place] = WIDTH * np.transpose(slots)
        places[left], places[right] = place + 1, place + sizes[left]
        first_leaves[left], first_leaves[right] = first_leaves[splits], border
        reached[left], beyond[left], reached[right], beyond[right] = reached[splits], own, own, beyond[splits]
    return first_leaves


def _list_leaves(forest: Forest, numbers: Ints, bitsets: BitsetForest) -> None:
    firsts = np.repeat(bitsets.starts[:-1] + np.arange(forest.n_trees), np.diff(forest.starts))
    places, leaves = (firsts + numbers)[~forest.is_split], forest.leaves[~forest.is_split]
    is_pure = leaves < 0
    bitsets.values[places[is_pure], ~leaves[is_pure]] = 1.0
    bitsets.values[places[~is_pure]] = forest.values[leaves[~is_pure]]


def _splits_by_feature(forest: Forest) -> list[Ints]:
    splits = np.flatnonzero(forest.is_split)
    features = forest.nodes["feature"][splits].astype(np.min_scalar_type(forest.n_features))
    ends = np.bincount(features, minlength=forest.n_features).cumsum()
    return np.split(splits[np.argsort(features, kind="stable")], ends[:-1])


def with_few_thresholds(forest: Forest, training: Array) -> Forest:
    """Where a feature has too many, move each to the nearest border between the bins of the `training` rows.

    A threshold is midway between two bins that its node holds, so none of the node's rows changes sides.
    """
    nodes, edges = forest.nodes.copy(), bin_matrix(FeatureMatrix.numeric(training), CODES - 1).edges
    for feature, splits in enumerate(_splits_by_feature(forest)):
        if len(np.unique(thresholds := nodes["threshold"][splits])) >= CODES:
            bins = edges.starts[feature] + np.arange(MISSING + 1, edges.n_codes[feature])
            borders = edges.highs[bins[:-1]] / 2 + edges.lows[bins[1:]] / 2
            nodes["threshold"][splits] = borders[
                np.searchsorted((borders[:-1] + borders[1:]) / 2, thresholds)
            ]
    return replace(forest, nodes=nodes)
