"""A forest in the GPU's memory."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from weald.core.arrays import Array, Ints
from weald.trees.ensemble import Link, OutputRule
from weald.trees.forest import Forest
from weald.trees.gpu.devices import working_cupy
from weald.trees.gpu.launching import BLOCK, SHARED_BYTES, Program, struct

_UPLOADED: WeakKeyDictionary[Forest, dict[int, "DeviceForest"]] = WeakKeyDictionary()


class DeviceForest:
    """Takes `cells` as (`features`, rows): C-contiguous, float32 or float64, and on the device.

    Its methods only queue work on the current stream.
    """

    def __init__(self, forest: Forest) -> None:
        self._cupy = cupy = working_cupy()
        self.n_trees, self.n_outputs = forest.n_trees, forest.n_outputs
        # Only the features that are used, so that a row more often fits in shared memory.
        self.features: Ints = forest.used_features if len(forest.used_features) else np.zeros(1, np.intp)
        nodes, levels = _renumbered(forest, self.features).view(np.uint64), forest.levels[self.features]
        parts = nodes, forest.starts, forest.values, forest.level_sets, levels
        self._arrays = [cupy.asarray(part) for part in parts]
        self._trees = struct(*self._arrays, forest.n_trees, forest.values.shape[1])
        self._rules: dict[OutputRule, Array] = {}
        cupy.cuda.get_current_stream().synchronize()  # any stream may use it from now on

    @classmethod
    def of(cls, forest: Forest) -> "DeviceForest":
        """The copy on the current GPU, which is made once and lasts as long as `forest`."""
        copies, gpu = _UPLOADED.setdefault(forest, {}), working_cupy().cuda.Device().id
        return copies.get(gpu) or copies.setdefault(gpu, cls(forest))

    def predict(self, cells: Any, rule: OutputRule) -> Any:
        """(rows, outputs): the class shares or the value, by the `rule`."""
        if rule not in self._rules:
            base = self._cupy.asarray(np.array(rule.base, np.float64)) if rule.base else None
            self._arrays.append(base)
            self._cupy.cuda.get_current_stream().synchronize()
            self._rules[rule] = struct(base, float(rule.divisor))
        return self._run("predict", cells, self.n_outputs, np.float64, rule.link, self._rules[rule])

    def apply(self, cells: Any) -> Any:
        """(rows, trees): the number, within its tree, of the leaf that each row ends at."""
        return self._run("apply", cells, self.n_trees, np.int64)

    def _run(
        self, name: str, cells: Any, width: int, dtype: type, link: Link = "identity", *more: Array
    ) -> Any:
        n_features, n_rows = cells.shape
        assert n_features == len(self.features), "the kernel does not check its indices"
        assert cells.flags.c_contiguous, "the kernel sees no strides"
        stage = n_features * BLOCK * cells.dtype.itemsize
        is_staged, result = stage <= SHARED_BYTES, self._cupy.empty((n_rows, width), dtype)
        program = forest_program(cells.dtype, self.n_outputs, is_staged, link)
        program.launch(
            name, n_rows, (n_features, cells, self._trees, result, *more), stage if is_staged else 0
        )
        return result


def forest_program(dtype: Any, n_outputs: int, is_staged: bool, link: Link = "identity") -> Program:
    value = {"float32": "float", "float64": "double"}[np.dtype(dtype).name]
    return Program(
        "forest.cu", (f"VALUE={value}", f"OUTPUTS={n_outputs}", f"STAGED={is_staged:d}", f"LINK={link}")
    )


def _renumbered(forest: Forest, features: Ints) -> Array:
    """The nodes, with each split's place among `features`; and in each leaf its answer, to save a load."""
    places = np.zeros(forest.n_features, np.uint32)
    places[features] = np.arange(len(features))
    nodes = forest.nodes.copy()
    nodes["feature"] = np.where(forest.is_split, places[nodes["feature"]], forest.leaves.view(np.uint32))
    return nodes
