"""What a release pickled still opens, and gives what it gave then."""

import pickle
import tarfile
from collections import defaultdict
from functools import cache

import pytest

from tests.release.inputs import Inputs
from tests.release.jobs import JOBS
from tests.release.observing import observe
from tests.release.records import RELEASES, assert_kept, corrections, each_recorded, recorded, tolerance_for


@cache
def pickles_of(release):
    found = defaultdict(list)
    with tarfile.open(release / "pickles.tar.xz") as archive:
        for member in archive:
            found[member.name.partition("/")[0]].append(archive.extractfile(member).read())
    return dict(found)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@each_recorded("results")
def test_a_pickle_gives_what_it_gave(release, name):
    then = recorded(release, "results")[name]
    for content in pickles_of(release)[name]:
        seen = observe(pickle.loads(content), Inputs(release), JOBS[name].form)
        assert_kept(then, seen, tolerance_for(name), corrections(then, is_refitted=False))


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_pickled_nodes_are_those_of_the_pickled_tree(release):
    nodes, tree = (
        pickle.loads(pickles_of(release)[name][0]) for name in ("result-nodes", "estimator-TreeClassifier")
    )
    assert len(nodes) > 1
    assert repr(nodes) == repr(tree.nodes_)
