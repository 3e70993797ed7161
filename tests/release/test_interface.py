"""Every name, parameter, member, flag and choice of a release is still there. More may be added."""

import re
from functools import cache

import pytest

import weald
from tests.release.inputs import Inputs
from tests.release.interface import describe
from tests.release.jobs import DIRECTIONS, FILTERS, IMPUTE
from tests.release.records import RELEASES, assert_kept, each_recorded, recorded
from weald.cli import main

inputs_of = cache(Inputs)

CHOICES = {
    "--learner": ("forest", "bagging", "tree", "knn", "linear", "network", "auto"),
    "--impute": IMPUTE,
    "--task": ("classify", "regress"),
    "--select": ("auto", *FILTERS, *DIRECTIONS, "tree", "importance", "shadow"),
    "--kind noise": ("number", "category", "ordinal", "date", "text"),
}
READING = {
    **{name: {} for name in ("kind", "order", "missing", "keep")},
    **dict.fromkeys(("ignore", "id"), ()),
    **dict.fromkeys(
        ("decimal", "dates", "separator", "encoding", "header", "skip", "names", "sheet", "labels")
    ),
    "transpose": False,
}


@each_recorded("interface")
def test_nothing_is_removed_or_changed(release, name):
    assert_kept(recorded(release, "interface")[name], describe(name, inputs_of(release)))


@pytest.mark.parametrize("flag", CHOICES)
def test_every_choice_is_still_offered(flag, capsys):
    table = str(RELEASES[0] / "inputs" / "train.csv")
    assert main(["fit", table, "--target", "churn", *flag.split(), "xxxx"]) == 2
    assert set(CHOICES[flag]) <= set(re.findall(r"[\w-]+", capsys.readouterr().err))


def test_the_reading_options_keep_their_names_and_defaults():
    table = RELEASES[0] / "inputs" / "new.csv"
    assert weald.read(table, **READING).to_polars().equals(weald.read(table).to_polars())
