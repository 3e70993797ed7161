import os
from pathlib import Path

import pytest
from hypothesis import settings

import weald
from tests.workflow.samples import churn_table, spend_table

pytest_plugins = ["tests.scheduling"]

DATA = Path(os.environ.get("WEALD_DATA", Path(__file__).parents[2] / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent: set WEALD_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def churn():
    return weald.fit(churn_table(), target="churn", costs={"Yes": {"No": 5}}, trees=30)


@pytest.fixture(scope="session")
def spend():
    return weald.fit(spend_table(800), target="spend", trees=50)
