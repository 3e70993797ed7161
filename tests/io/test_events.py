from datetime import date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from weald import WealdError, events

CALLS = pl.DataFrame(
    [
        ("007", "2024-01-01 09:00", 10.0, "home", "2024-12-31"),
        ("007", "2024-03-01 23:59", 1.0, "Abroad", None),
        ("007", "2024-03-02 00:00", 2.0, "abroad", "2024-04-10"),
        ("007", "2024-03-31 23:59", 4.0, "home", None),
        ("7", "2024-02-01 12:00", None, "home", None),
        ("007", "2024-04-01 00:00", 99.0, "abroad", "2030-01-01"),
        ("new", "2024-04-30 12:00", 5.0, "home", None),
    ],
    schema=["who", "when", "minutes", "place", "ends"],
    orient="row",
)


def features(logs=CALLS, **options):
    frame = events(logs, **{"id": "who", "time": "when", "cutoff": "2024-03-31", "window": 30} | options)
    return {row["who"]: row for row in frame.to_dicts()}


def picked(row, expected):
    return {name: row[name] for name in expected}


def test_features_by_hand():
    rows = features(where={"place": "abroad"}, distinct="place", until="ends", horizon=30)
    assert set(rows) == {"007", "7"}
    busy = {
        "cutoff": date(2024, 3, 31),
        "tenure_days": 90,
        "recency_days": 0,
        "count": 4,
        "count_30d": 2,
        "per_week": 4 / 13,
        "per_week_30d": 2 * 7 / 30,
        "minutes_sum_30d": 6,
        "minutes_mean": 4.25,
        "place_distinct": 2,
        "place_abroad_minutes_sum": 3,
        "place_abroad_count_30d": 1,
        "place_abroad_recency_days": 29,
        "days_until_ends": 10,
        "label": 1,
    }
    quiet = {"recency_days": 59, "count_30d": 0, "minutes_sum": 0, "minutes_mean": None, "label": 0}
    assert picked(rows["007"], busy) == {
        name: value if name == "cutoff" else pytest.approx(value) for name, value in busy.items()
    }
    assert picked(rows["7"], quiet) == quiet


@pytest.mark.filterwarnings("ignore:.*later dates in")
def test_contacts_customers_and_a_second_log():
    left = pl.DataFrame({"Who": ["7", "007"], "when": ["2024-03-20", "2024-04-15"]})
    links = pl.DataFrame({"a": ["007", "7", "007", "x"], "b": ["7", "007", "007", "007"]})
    customers = pl.DataFrame(
        {
            "who": ["007", "x"],
            "label": ["gold", "tin"],
            "quit": ["2024-04-15", "2024-03-01"],
            "due": "2024-04-02",
        }
    )
    rows = features(
        {"calls": CALLS, "left": left},
        links=links,
        customers=customers,
        until="due",
        label="left",
        horizon=15,
    )
    expected = {
        "contacts": 2,
        "contacts_left_active_30d": 1,
        "contacts_calls_count": 1,
        "left_count": 0,
        "label_2": "gold",
        "days_since_quit": None,
        "days_until_due": 2,
        "label": 1,
    }
    assert picked(rows["007"], expected) == expected
    assert (rows["x"]["calls_count"], rows["x"]["days_since_quit"], rows["x"]["contacts_left_count"]) == (
        0,
        30,
        0,
    )


def test_dated_links_and_customers_count_only_once_known():
    links = pl.DataFrame({"a": ["007"], "b": ["7"], "when": ["2024-04-01"]})
    customers = pl.DataFrame(
        {"who": "007", "when": ["2024-03-01", "2024-04-01", "2024-01-01"], "plan": list("bca")}
    )
    row = features(links=links, customers=customers)["007"]
    assert (row["contacts"], row["plan"]) == (0, "b")


def test_several_cutoffs_are_each_one_alone():
    together = events(CALLS, id="who", time="when", cutoff=["2024-03-31", date(2024, 1, 15)])
    apart = [events(CALLS, id="who", time="when", cutoff=day) for day in ("2024-01-15", "2024-03-31")]
    assert together.equals(pl.concat(apart))


def test_a_cutoff_with_a_time_includes_that_moment():
    assert features(cutoff="2024-03-02 00:00")["007"]["count"] == 3


def logs(first, last):
    moment = st.integers(first, last).map(lambda hours: datetime(2024, 4, 1) + timedelta(hours=hours))
    event = st.tuples(st.sampled_from("abcd"), moment, st.floats(0, 99), st.sampled_from("xyz"), moment)
    return st.lists(event, min_size=1, max_size=12)


@settings(max_examples=15)
@given(logs(-2000, -1), logs(0, 500))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_event_after_the_cutoff_changes_no_feature(past, future):
    options = {"where": {"place": "x"}, "distinct": "place", "until": "ends"}
    options["links"] = pl.DataFrame({"one": list("abc"), "other": list("bcd")})
    before, after = (
        features(pl.DataFrame(rows, schema=CALLS.columns, orient="row"), **options)
        for rows in (past, future + past)
    )
    assert before == after


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 31}, "runs to 2024-05-01, but .* ends on 2024-04-30"),
        ({"cutoff": "2020-01-01"}, "No event is as early"),
        ({"cutoff": "01/02/2024"}, "not clearly one"),
        ({"time": "place"}, "no value is a date"),
        ({"id": "whom"}, "Did you mean 'who'"),
        ({"distinct": "plaice"}, "Did you mean 'place'"),
        ({"window": 0}, "whole number of days"),
        ({"horizon": 5, "label": "other"}, "names no log"),
        ({"customers": pl.DataFrame({"who": ["7", "7"]})}, "more than once"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(WealdError, match=message):
        features(**options)


def test_a_log_may_be_said_to_reach_past_its_last_event():
    assert features(horizon=60, log_end="2024-06-30")["7"]["label"] == 0


def test_what_would_silently_give_zeros_is_a_warning():
    with pytest.warns(UserWarning, match="has the value 'moon'"):
        features(where={"place": "moon"})
    with pytest.warns(UserWarning, match="no customer in common"):
        features(customers=pl.DataFrame({"who": ["0007"], "age": [3]}))
    with pytest.warns(UserWarning, match="1 row .* no time"):
        features(CALLS.with_columns(pl.col("when").replace("2024-01-01 09:00", None)))


NUMBERED = pl.DataFrame({"who": [1, 2, 3], "when": [1_709_251_200] * 3})


@pytest.mark.parametrize(
    "links",
    [
        "1,2\n2,3\n",
        ",a,b\n0,1,2\n1,2,3\n",
        "link_id,a,b\n1,1,2\n2,2,3\n",
        "a,b,since\n1,2,2024-01-01\n2,3,2024-03-31\n1,3,2024-04-01\n",
    ],
)
def test_links_as_people_save_them(saved, links):
    assert [row["contacts"] for row in features(NUMBERED, links=saved(links)).values()] == [1, 2, 1]


def test_ids_that_another_program_has_rewritten(saved):
    with pytest.warns(UserWarning, match="1 row .* no customer"):
        rows = features(NUMBERED, customers=saved("who,plan\n1.0,a\n2.0,b\nNULL,c\n"))
    assert {who: row["plan"] for who, row in rows.items()} == {"1": "a", "2": "b", "3": None}


def test_signs_that_the_future_may_get_in_are_warnings(saved):
    with pytest.warns(UserWarning, match="later dates in 'joined'"):
        features(NUMBERED, customers=saved("who,joined\n1,2024-01-01\n4,2024-04-02\n"))
    log = pl.DataFrame({"who": [1, 1], "when": ["2024-03-31T23:00+09:00", "2024-04-01T05:00+09:00"]})
    with pytest.warns(UserWarning, match="midnight UTC"):
        assert features(log, cutoff="2024-03-31T23:59:59+09:00")["1"]["count"] == 1
