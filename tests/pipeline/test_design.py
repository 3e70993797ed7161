import numpy as np
import polars as pl
import pytest

import weald
from weald import WealdError
from weald.estimators.targets import checked_groups
from weald.io import ReadOptions, read_table
from weald.pipeline.design import make_design
from weald.pipeline.roles import hints_for, usable_rows
from weald.pipeline.target_column import read_target

ROWS = np.arange(60)


def frame(**columns):
    return pl.DataFrame({"x": np.sin(ROWS), "z": np.cos(ROWS), "y": ["a", "b"] * 30} | columns)


def design_of(data, group=None, time=None, weight=None, target="y", reading=None, **options):
    hints = hints_for(ReadOptions(**reading or {}), group, time, weight)
    table, notes = usable_rows(read_table(data, hints, target), time, weight)
    inputs = [column.name for column in table.schema if column.kind.is_input and column.name != target]
    outcome = read_target(table, target, None)
    design = make_design(table, inputs, outcome.target, group=group, time=time, weight=weight, **options)
    return design, {note.kind: note for note in (*notes, *design.notes)}


def test_the_three_columns_are_read_and_are_not_inputs():
    days = [f"{1 + row // 3:02}/03/2024" for row in ROWS[::-1]]
    data = frame(who=[f"{row % 10:0{1 + row % 20 // 10}}" for row in ROWS], day=days, w=1 + ROWS % 3)
    design, _ = design_of(data, "WHO", "day", "w")
    assert design.inputs == ("x", "z")
    assert len(set(design.target.groups)) == 20  # 07 is not 7
    assert design.target.weights.tolist() == (1 + ROWS % 3).tolist()
    assert all(fold.test.max() < fold.train.min() for fold in design.folds)
    assert (design.scheme.group, design.scheme.folds) == ("who", 5)


def test_a_row_counter_can_be_the_time():
    design, _ = design_of(frame(order=ROWS + 1), time="order")
    assert [fold.test[0] for fold in design.folds] == [10, 20, 30, 40, 50]


def test_blank_cells_are_counted():
    blanks = [None, None, *range(2, 60)]
    design, notes = design_of(frame(who=[None, "NA", *map(str, ROWS[2:] // 2)]), group="who")
    assert (notes["no-group"].count, len(set(design.target.groups))) == (2, 31)
    for role in ("time", "weight"):
        design, notes = design_of(frame(it=blanks), **{role: "it"})
        assert (notes["left-out"].count, notes["left-out"].line, len(design.target.values)) == (2, 1, 58)


def test_repeats_test_every_row_again_in_other_company():
    design, _ = design_of(frame(), folds=3, repeats=2)
    assert np.bincount(np.concatenate([fold.test for fold in design.folds])).tolist() == [2] * 60
    assert len({tuple(fold.test) for fold in design.folds}) == 6


def test_copies_of_a_text_stay_together_and_are_noted():
    texts = [f"this is message number {row % 45} of the day" for row in ROWS]
    design, notes = design_of(frame(text=texts).drop("x", "z"))
    assert (notes["duplicates"].count, notes["duplicates"].line, design.scheme.duplicates) == (15, 46, 15)
    assert not any(set(fold.train % 45) & set(fold.test % 45) for fold in design.folds)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (ROWS, {"group": "its"}, r"no column 'its' \(named by group\). Did you mean 'it'"),
        (ROWS, {"time": "y"}, "'y' is the target"),
        (ROWS, {"group": "it", "weight": "it"}, "both group and weight"),
        (ROWS, {"time": "it", "reading": {"ignore": "it"}}, "drop it from ignore"),
        (ROWS, {"time": "it", "repeats": 2}, "repeats has no use"),
        (ROWS, {"folds": 61}, "60 rows with a target, too few for 61 folds"),
        (ROWS % 3, {"group": "it", "folds": 5}, "3 groups by 'it', too few for 5 folds"),
        (ROWS * 0, {"group": "it"}, "1 group by 'it', too few to test"),
        (ROWS % 3, {"time": "it", "folds": 5}, "give 2 folds, too few for 5"),
        (ROWS * 0, {"time": "it"}, "does not vary"),
        (["early", "late"] * 30, {"time": "it"}, "line 1: time needs dates or numbers"),
        (ROWS - 1, {"weight": "it"}, "Line 1 has -1 for the weight"),
        (ROWS * 0, {"weight": "it"}, "No row .* is left once those with a weight of 0"),
        (["heavy"] * 60, {"weight": "it"}, "no value is a number"),
    ],
)
def test_bad_designs_are_refused_by_name(column, options, message):
    with pytest.raises(WealdError, match=message):
        design_of(frame(it=column), **options)


def test_spellings_of_a_level_are_one_group():
    def spelled(form):
        return frame(who=[form.format(row % 20) for row in ROWS])

    mixed = frame(who=[("{}", "{}.0", " {}.00")[row // 20].format(row % 20) for row in ROWS])
    plain, _ = design_of(spelled("{}"), "who")
    assert design_of(mixed, "who")[0].target.groups.tolist() == plain.target.groups.tolist()
    assert checked_groups(["17", "17.0", "017", "Ann", "ann "], 5).tolist() == [1, 1, 0, 2, 2]
    model = weald.fit(spelled("{}"), "y", group="who", test=spelled("{}.0"), trees=5)
    assert [note.count for note in model.notes if note.kind == "shared-groups"] == [60]
    assert model.evaluate(mixed).groups == 20
