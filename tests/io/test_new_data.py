from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from weald import WealdError, fit, read
from weald.core.tasks import Threads
from weald.io import ReadOptions, read_new

TRAINING = "id,plan,spend,joined,y\n" + "".join(
    f"{n:03},{['basic', 'plus'][n % 2]},{100 + n},{13 + n % 9}/03/2024,{['>50K', '<=50K'][n % 2]}\n"
    for n in range(100)
)
HEADER, INPUTS = "id,plan,spend,joined\n", ["plan", "spend", "joined"]


@pytest.fixture
def admit(saved):
    """The typed rows, identifiers, flags and notes of new text."""

    def run(text, training=TRAINING, needed=INPUTS, options=None, trained_with=None, **settings):
        schema = read(saved(training, "training.csv"), **{"target": "y"} | (trained_with or {})).schema
        new = read_new(saved(text), schema, needed, options=ReadOptions(**options or {}), **settings)
        batches = list(new)
        frame = pl.concat(
            pl.DataFrame([*batch.identifiers, *batch.table.to_polars(), batch.flags]) for batch in batches
        )
        return frame, {note.kind: note for note in new.notes}, batches

    return run


def test_order_extra_columns_and_spellings_do_not_matter(admit):
    clean = admit(HEADER + "007,plus,150,14/03/2024\n")[0]
    assert clean["id"].to_list() == ["007"]
    assert admit("Joined;extra; SPEND ;Plan;ID\n2024-03-14;x;150,0;PLUS;007\n")[0].equals(clean)


def test_an_absent_column_is_named(admit):
    with pytest.raises(WealdError, match=r"lacks the column 'spend'.*If 'spent' is 'spend'"):
        admit("plan,spent,joined\nplus,1,14/03/2024\n")


@pytest.mark.parametrize("header", ["plan,spend,joined,spend", "plan,Spend,joined,SPEND"])
def test_a_needed_column_that_comes_twice_is_refused(admit, header):
    with pytest.raises(WealdError, match="more than one column named 'spend'"):
        admit(f"{header}\nplus,1,14/03/2024,2\n")


ODD = HEADER + (
    "1,gold,150,14/03/2024\n2,plus,,14/03/2024\n3,gold,9000,14/03/2024\n4,plus,lots,14/03/2024\n"
    "5,plus,205,14/03/2024\n"
)


def test_odd_rows_are_flagged_and_counted(admit):
    frame, notes, _ = admit(ODD)
    assert frame["flags"].to_list() == [
        "unseen:plan",
        "missing:spend",
        "unseen:plan; out_of_range:spend",
        "unreadable:spend",
        "",
    ]
    assert frame["plan"][0] is None
    assert (notes["unseen"].count, notes["unseen"].line) == (2, 2)
    assert all(
        notes[kind].warning and "does not cover" in notes[kind].message
        for kind in ("missing", "out_of_range")
    )


def test_map_renames_and_strict_refuses(admit):
    assert admit(ODD, level_map={"plan": {"Gold": "plus"}})[0]["plan"].to_list() == ["plus"] * 5
    with pytest.raises(WealdError, match="had no level 'silver'"):
        admit(ODD, level_map={"plan": {"gold": "silver"}})
    with pytest.raises(WealdError, match=r"line 2, column 'plan'.*'gold'"):
        admit(ODD, strict=True)


def test_a_column_that_has_drifted_or_emptied_gets_a_warning(admit):
    training = TRAINING.replace("000,basic", "000,")
    frame, notes, _ = admit(HEADER + "1,,220,14/03/2024\n1,plus,221,14/03/2024\n" * 15, training)
    assert set(frame["flags"]) == {""}
    assert (notes["more-missing"].count, notes["shifted"].count) == (15, 30)


def test_labels_are_matched_and_new_ones_kept(admit):
    rows = "".join(f"plus,150,14/03/2024,{label}\n" for label in (">50K.", "other", ""))
    frame, notes, (batch,) = admit("plan,spend,joined,y\n" + rows, target="y")
    assert batch.table.texts("y").to_list() == [">50K", "other", None]
    assert "'>50K.' as '>50K'" in notes["level-spelling"].message
    assert set(frame["flags"]) == {""}


def test_a_column_blank_in_training_may_be_filled_later(admit, saved):
    training = "a,b,y\n1,,u\n2,,v\n"
    assert [note.column for note in read(saved(training)).notes if note.kind == "constant"] == ["b"]
    assert admit("a,b\n1,now\n", training, ["a"])[0].rows() == [(1, "")]


@pytest.mark.parametrize("cell", ["02/04/2024", "2 Apr 2024", "45384", "20240402"])
def test_dates_follow_the_training_order_in_any_spelling(admit, cell):
    assert str(admit(f"{HEADER}1,plus,150,{cell}\n")[0]["joined"][0]) == "2024-04-02"


def test_a_file_that_proves_the_other_order_is_believed(admit):
    frame = admit(HEADER + "1,plus,150,02/04/2024\n1,plus,150,03/25/2024\n")[0]
    assert str(frame["joined"][0]) == "2024-02-04"


def test_a_stream_cannot_change_its_order_midway(admit, small_pieces):
    with pytest.raises(WealdError, match=r"line 202 is written month first.*dates='mdy'"):
        admit(HEADER + "1,plus,150,02/04/2024\n" * 200 + "1,plus,150,03/25/2024\n")


def test_a_stream_cannot_change_its_decimal_mark_midway(admit, small_pieces):
    with pytest.raises(WealdError, match=r"line 202.*decimal="):
        admit(HEADER + '1,plus,"150,125",14/03/2024\n' * 200 + '1,plus,"150,5",14/03/2024\n')


@pytest.mark.parametrize(
    ("trained", "new", "value"),
    [
        (["10%", "30%"], "0.2", 0.2),
        (["0.1", "0.3"], "20%", 0.2),
        (["10", "30"], "20%", 20),
        (["10 kg", "30 kg"], "20", 20),
        (["10 kg", "30 kg"], "20 lb", None),
        (["1.000,5", "3.000,5"], "2.000", 2000),
        (["1.5", "3.5"], "2.000", 2),
    ],
)
def test_numbers_stay_in_the_training_units(admit, trained, new, value):
    training = "x;y\n" + "".join(f"{cell};{label}\n" for cell, label in zip(trained, "uv", strict=True))
    assert admit(f"x;z\n{new};u\n", training, ["x"])[0]["x"].to_list() == [value]


def test_declared_missing_values_are_remembered(admit):
    frame = admit("x\n0\n5\n", "x,y\n0,u\n4,v\n6,u\n", ["x"], trained_with={"missing": {"x": 0}})[0]
    assert frame.rows() == [(None, ""), (5, "")]


@pytest.mark.parametrize("text", ["v,1,red\n", "1,red\n", "c3,c2\nred,1\n"])
def test_a_headerless_file_may_come_with_or_without_its_target(admit, text):
    frame = admit(text, "u,1,red\nv,2,blue\nu,3,red\n", ["c2", "c3"], trained_with={"target": "c1"})[0]
    assert frame.rows() == [(1, "red", "")]


def test_a_headerless_row_of_words_is_not_taken_for_a_header(admit):
    frame = admit(
        "red,big\nblue,small\n", "red,big,u\nblue,small,v\nred,big,u\n", ["c1"], trained_with={"target": "c3"}
    )[0]
    assert frame["c1"].to_list() == ["red", "blue"]


def test_a_headerless_file_of_another_width_is_refused(admit):
    with pytest.raises(WealdError, match="no header and 4 columns"):
        admit("1,2,3,4\n", "1,2,0\n3,5,1\n", ["c1"], trained_with={"target": "c3"})


def test_streaming_keeps_order_lines_and_counts(admit, small_pieces):
    rows = "".join(
        f'"{n}\nx",{"gold" if n % 50 == 49 else "PLUS"},{100 + n % 90},14/03/2024\r\n' for n in range(300)
    )
    frame, notes, batches = admit(HEADER + rows + "Total,,43050,\n")
    assert len(batches) > 10
    assert frame["id"].to_list() == [f"{n}\nx" for n in range(300)]
    assert np.concatenate([batch.table.lines for batch in batches]).tolist() == list(range(2, 602, 2))
    assert (notes["unseen"].count, notes["unseen"].line, notes["level-spelling"].count) == (6, 100, 294)
    assert "294 cells" in notes["level-spelling"].message


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        (["1", "0"], ["TRUE", "false", "0"], [1, 0, 0]),
        (["1", "0", "2"], ["TRUE", "2"], [None, 2]),
        (["True", "False"], ["t", "f"], ["True", "False"]),
        (["gold", "basic", "NA"], ["", "NULL", "gold"], ["NA", "NA", "gold"]),
        (["DE", "FR", "NA"], ["", "NA"], [None, "NA"]),
        (["1940-03-25", "2001-03-25"], ["3/25/52", "3/25/05"], [date(1952, 3, 25), date(2005, 3, 25)]),
        (["1990-03-25", "1995-03-25"], ["3/25/24"], [date(2024, 3, 25)]),
    ],
)
def test_another_programs_spelling_of_the_training_values(admit, trained, new, expected):
    def table(cells):
        return "x,y\n" + "".join(f"{cell},{n % 2}\n" for n, cell in enumerate(cells))

    assert admit(table(new), table(trained * 3), ["x"])[0]["x"].to_list() == expected


def test_numbered_classes_can_be_renamed(admit):
    def labels(renames):
        settings = {"target": "y", "level_map": {"y": renames}}
        return admit("x,y\n1,1\n2,left\n", "x,y\n1,0\n2,1\n", ["x"], **settings)[0]["y"].to_list()

    assert labels({1: 0, "left": 1}) == [0, 1]
    with pytest.raises(WealdError, match="no level 'one'"):
        labels({"left": "one"})


def test_a_skipped_row_is_a_warning_where_only_position_matches_results_to_rows(admit):
    row = "plus,150,14/03/2024\n"
    assert admit(f"plan,spend,joined\n{row},,\n{row}")[1]["empty-rows"].warning
    assert not admit(f"{HEADER}1,{row},,,\n2,{row}")[1]["empty-rows"].warning


@pytest.mark.parametrize("target", ["k", "a"])
def test_a_frame_gets_one_result_for_each_row_even_if_blank_or_none(target, tmp_path):
    frame = pl.DataFrame(
        [(n / 7, "xy"[n % 2], date(2024, 1, 1 + n % 28), f"it is the note of {n}") for n in range(40)],
        schema=["a", "k", "d", "words"],
        orient="row",
    )
    model = fit(frame, target, trees=2, folds=2)
    for empty in (frame.clear(), pd.DataFrame(columns=frame.columns)):
        assert_frame_equal(model.predict(empty), model.predict(frame).clear())
    with pytest.raises(WealdError, match="No row"):
        model.evaluate(frame.clear())
    frame.clear(2).write_parquet(tmp_path / "blank.parquet")
    assert len(model.predict(frame.clear(2))) == len(model.predict(tmp_path / "blank.parquet")) == 2


def test_reading_keeps_to_the_threads_that_were_asked_for(saved, monkeypatch):
    sizes, original = set(), Threads.map
    monkeypatch.setattr("weald.tables.numeric_blocks._BLOCK_CELLS", 100)
    monkeypatch.setattr("weald.tables.build.usable_cores", lambda: 4)
    monkeypatch.setattr(Threads, "map", lambda self, *work: sizes.add(self.workers) or original(self, *work))
    fit(saved(TRAINING), "y", trees=2, folds=2, threads=1).predict(saved(TRAINING), threads=1)
    assert sizes == {1}


@pytest.mark.parametrize("corner", ["", "gene"])
def test_new_samples_in_columns(admit, corner):
    genes = f"{corner},s1,s2,s3,s4\nTP53,0.5,1.5,2.5,0.7\nMYC,3.5,1.25,0.1,9.5\nEGFR,4.5,0.2,6.5,1.1\n"
    training = {"training": genes + "y,0,1,1,0\n", "trained_with": {"transpose": True}}
    frame = admit(genes, needed=["TP53", "EGFR"], options={"transpose": True}, **training)[0]
    assert frame.row(1) == ("s2", 1.5, 0.2, "")
    with pytest.raises(WealdError, match="give transpose=True"):
        admit(genes, needed=["TP53", "EGFR"], **training)
