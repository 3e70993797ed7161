"""These run first, so that the shared cluster only has to grow."""

import pytest
from sklearn.base import clone

import weald
from tests.distributed.samples import same_trees, table


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_any_number_of_workers_give_the_one_machine_forest_even_if_one_is_killed(
    with_workers, killing, workers
):
    X, y = table()
    client, forest = (
        with_workers(workers),
        weald.ForestRegressor(31, min_samples_leaf=3, oob_score=True, random_state=1),
    )
    alone, spread = clone(forest).fit(X, y), weald.dask.fit(client, clone(forest), X, y)
    with killing(client, "weald-grow"):
        survivor = weald.dask.fit(client, clone(forest), X, y)
    for fitted in (spread, survivor):
        assert same_trees(fitted, alone)
        assert fitted.oob_prediction_.tobytes() == alone.oob_prediction_.tobytes()
