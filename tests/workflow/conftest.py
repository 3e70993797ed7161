import pytest

import weald
from tests.workflow.samples import churn_table, spend_table


@pytest.fixture(scope="session")
def churn():
    return weald.fit(churn_table(), target="churn", costs={"Yes": {"No": 5}}, trees=30)


@pytest.fixture(scope="session")
def spend():
    return weald.fit(spend_table(800), target="spend", trees=50)
