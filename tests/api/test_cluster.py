import json

import numpy as np
import polars as pl
import pytest

import weald
from weald.cli import main


def shoppers(n_rows=240):
    """Three kinds, which differ in several columns at once."""
    random, kind = np.random.default_rng(0), np.repeat([0, 1, 2], [n_rows // 2, n_rows // 3, n_rows // 6])
    return pl.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(len(kind))],
            "spend": random.normal(np.array([100, 900, 100])[kind], 40),
            "visits": random.normal(np.array([5, 5, 30])[kind], 2),
            "channel": np.array(["shop", "web", "phone"])[kind],
            "joined": np.datetime64("2020-01-01") + random.integers(30, size=len(kind)) + 400 * (kind == 1),
        }
    ), kind


def test_real_groups_are_found_and_described_in_the_users_terms():
    table, kind = shoppers()
    clusters = weald.cluster(table)
    assert (clusters.k, clusters.real, clusters.islands) == (3, True, 3)
    assert clusters.labels.tolist() == (kind + 1).tolist()
    traits = {trait.what: (trait.inside, trait.outside) for trait in clusters.groups[1].traits}
    assert traits["channel is web"] == ("100%", "0%")
    assert traits["spend, mean"][0] == f"{table['spend'].to_numpy()[kind == 1].mean():.0f}"
    assert traits["joined, median"][0].startswith("2021-02")
    assert weald.cluster(table, threads=1).to_dict() == weald.cluster(table, threads=3).to_dict()


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=(400, 30)),
        lambda random: random.normal(size=(60, 500)),
        lambda random: random.lognormal(size=(300, 3)),
        lambda random: random.random((300, 2)),
        lambda random: random.integers(1, 4, (400, 3)),
        lambda random: random.choice(["a", "b"], (400, 4), p=[0.7, 0.3]),
    ],
    ids=["normal", "wide", "skewed", "uniform", "ratings", "categories"],
)
def test_unrelated_columns_have_no_real_groups(draw):
    clusters = weald.cluster(pl.DataFrame(draw(np.random.default_rng(0))))
    assert not clusters.real
    assert "No real groups" in str(clusters)


def test_too_large_a_k_shows_which_groups_run_together():
    clusters = weald.cluster(shoppers()[0], k=4)
    assert (clusters.k, clusters.islands) == (4, 3)
    assert sum(bool(group.runs_into) for group in clusters.groups) == 2
    assert clusters.verdict.startswith("Only some")


def test_texts_are_grouped_by_their_words():
    random, topics = np.random.default_rng(0), ("goal match team", "bank loan rate")
    filler = [f"w{number}" for number in range(150)]
    texts = [f"{topics[row % 2]} {' '.join(random.choice(filler, 6))}" for row in range(120)]
    clusters = weald.cluster(pl.DataFrame({"text": texts}), kind={"text": "text"})
    assert (clusters.k, clusters.real) == (2, True)
    assert {group.traits[0].what.split("'")[1] for group in clusters.groups} <= set(" ".join(topics).split())


def test_fewer_different_rows_than_groups():
    clusters = weald.cluster(pl.DataFrame({"x": [0.5, 2.5] * 10}), k=5)
    assert clusters.k == 2
    assert "too few different rows" in clusters.notes[-1].message


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"k": 1}, "k must be"), ({"k": 20}, "smaller k"), ({"clusters": 2}, "no option")],
)
def test_bad_options_are_refused(options, complaint):
    with pytest.raises(weald.WealdError, match=complaint):
        weald.cluster(shoppers(12)[0], **options)


def test_the_command_writes_each_rows_group_beside_its_identifier(tmp_path, capsys):
    (table, kind), source, output = shoppers(), tmp_path / "shoppers.csv", tmp_path / "groups.csv"
    table.rename({"customer_id": "group"}).write_csv(source)
    assert main(["cluster", str(source), "--id", "group", "-o", str(output), "--json"]) == 0
    assert [group["rows"] for group in json.loads(capsys.readouterr().out)["groups"]] == [120, 80, 40]
    assert pl.read_csv(output).rows() == list(zip(table["customer_id"], kind + 1, strict=True))
    assert main(["cluster", str(source), "-o", str(source)]) == 2
