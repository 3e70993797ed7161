import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.trees import reference
from weald import WealdError
from weald.core.errors import CorruptModelError
from weald.trees.ensemble import TreeEnsemble
from weald.trees.forest import Forest
from weald.trees.packing import pack
from weald.trees.prediction import predict, quantiles
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

MATRIX = reference.random_table(0, 2)[0]


@cache
def grown(n_classes):
    trainer = ForestTrainer.prepare(*reference.random_table(1, n_classes), Bagging(), 0)
    return trainer.grow_forest(TreeSettings(4, min_rows_in_leaf=2), range(5))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize(
    "restore", [lambda f: Forest.unpack(pack(f)), lambda f: pickle.loads(pickle.dumps(f))]
)
def test_a_restored_forest_predicts_the_same_bits(n_classes, restore):
    forest = grown(n_classes)
    restored = restore(forest)
    assert (
        predict(TreeEnsemble.mean_of(restored), MATRIX) == predict(TreeEnsemble.mean_of(forest), MATRIX)
    ).all()
    if not n_classes:
        assert (quantiles(restored, MATRIX, [0.3]) == quantiles(forest, MATRIX, [0.3])).all()


@pytest.mark.parametrize(
    "name", ["n_classes", "levels", "kinds", "features", "thresholds", "level_sets", "values"]
)
@pytest.mark.parametrize(
    "damage", [lambda a: a[:-1], lambda a: a[None], lambda a: a.astype(str), lambda a: None]
)
def test_a_missing_or_misshapen_array_is_refused(name, damage):
    arrays = pack(grown(3))
    arrays[name] = damage(arrays[name])
    with pytest.raises(CorruptModelError, match="does not fit"):
        Forest.unpack({name: array for name, array in arrays.items() if array is not None})


@settings(max_examples=300)
@given(st.sampled_from([0, 3]), st.data())
def test_any_altered_byte_is_refused_or_still_gives_a_sound_forest(n_classes, data):
    arrays = pack(grown(n_classes))
    raw = arrays[data.draw(st.sampled_from(sorted(arrays)))].view(np.uint8)
    raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.integers(0, 255))
    try:
        forest = Forest.unpack(arrays)
    except (WealdError, CorruptModelError):
        return
    expected = [
        np.mean([reference.tree_output(forest, t, row) for t in range(forest.n_trees)], 0)
        for row in MATRIX.values[:5]
    ]
    np.testing.assert_allclose(
        predict(TreeEnsemble.mean_of(forest), MATRIX.take(slice(5))), expected, rtol=1e-9
    )


@pytest.mark.parametrize(
    ("field", "value"), [("feature", 12), ("link", 1), ("link", 1 << 20), ("threshold", np.nan)]
)
def test_unsound_nodes_never_become_a_forest(field, value):
    nodes = grown(2).nodes.copy()
    nodes[field][0] = value
    with pytest.raises(WealdError, match="damaged"):
        replace(grown(2), nodes=nodes)
