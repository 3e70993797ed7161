import pytest

from tests.imaging.samples import blobs, classifier


@pytest.fixture(scope="session")
def flat_model():
    return classifier().fit(*blobs((60, 70)))


@pytest.fixture(scope="session")
def solid_model():
    return classifier().fit(*blobs((12, 30, 34)))
