from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from weald import WealdError, read
from weald.encoding.table_encoder import TableEncoder
from weald.io import ReadOptions, read_new


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def test_a_workbook_keeps_exact_numbers_codes_dates_and_times(tmp_path):
    rows = [
        ["p", "code", "when", "at"],
        [1.23456789012e-12, "007", datetime(2024, 1, 2, 3, 4), time(9, 30)],
        [0.5, "7", datetime(2024, 1, 3), time(10)],
    ]
    assert read(workbook(tmp_path / "a.xlsx", data=rows)).to_polars().rows() == [
        (1.23456789012e-12, "007", datetime(2024, 1, 2, 3, 4), 9.5),
        (0.5, "7", datetime(2024, 1, 3), 10),
    ]


def test_number_cells_are_never_taken_for_thousands(tmp_path):
    rows = [["typed", "real"], ["1,5", 1.234], ["2,25", 5.678], ["3,75", 2]]
    assert read(workbook(tmp_path / "a.xlsx", data=rows)).numbers("real").tolist() == [1.234, 5.678, 2]


def test_error_cells_are_missing_and_noted(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["a", "b"], [1, 2], [3], [5, 6]]):
            sheet.write_row(at, 0, row)
        sheet.write_formula(2, 1, "=1/0", None, "#DIV/0!")
    table = read(tmp_path / "a.xlsx")
    assert table.series("b").to_list() == [2, None, 6]
    assert [(note.kind, note.count, note.line) for note in table.notes] == [("error-cells", 1, 3)]


def test_sheets(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", About=[["Read me"]], Sales=[["a", "b"], *[[n, n * n] for n in range(9)]]
    )
    assert (
        read(path).schema.names == read(path, sheet="sales").schema.names == read(path, sheet=2).schema.names
    )
    assert "'Sales'" in read(path).notes[0].message
    with pytest.raises(WealdError, match="Its sheets are 'About', 'Sales'"):
        read(path, sheet="Costs")


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data={0: ["a"], 1_000_000: [None] * 16_000 + [1]})
    with pytest.raises(WealdError, match="spans 1,000,001 rows by 16,001 columns"):
        read(path)


def test_parquet_streams_with_its_types(tmp_path, monkeypatch):
    frame = pl.DataFrame(
        {"id": [2**53 + n for n in range(450)], "x": np.arange(450) / 7, "d": date(2024, 1, 2)}
    )
    frame.write_parquet(path := tmp_path / "a[1].parquet")
    schema = read(path).schema
    monkeypatch.setattr("weald.io.request.BATCH_CELLS", 1)
    batches = list(read_new(path, schema, ["x"], options=ReadOptions()))
    assert [batch.table.lines[0] for batch in batches] == [1, 201, 401]
    assert pl.concat(batch.identifiers for batch in batches)["id"].cast(pl.Int64).equals(frame["id"])


@pytest.mark.parametrize("name", ["__index_level_0__", "__null_dask_index__"])
def test_an_index_saved_in_parquet_is_no_input(tmp_path, name):
    pl.DataFrame({"x": np.arange(30) / 7, name: np.arange(30) * 3}).write_parquet(path := tmp_path / "a.pq")
    assert read(path).schema[name].kind == "identifier"
    assert read(path, kind={name: "number"}).schema[name].kind == "number"


@pytest.mark.parametrize("form", ["{}\n\n{}\n", "[\n{},\n{}\n]"])
def test_json(saved, form):
    records = (
        '{"id": 9007199254740993, "a": {"b": 1.234}, "ok": true, "t": "1,5"}',
        '{"a": {"b": null}, "id": 1}',
    )
    assert read(saved(form.format(*records))).to_polars().to_dicts() == [
        {"id": "9007199254740993", "a.b": 1.234, "ok": "true", "t": 1.5},
        {"id": "1", "a.b": None, "ok": None, "t": None},
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"a": }', "line 2: this is not valid JSON"),
        ("3", "line 2: each record must be an object"),
        ('{"a": 1, "a": 2}', "line 2: the key 'a' comes twice"),
        ('{"a":' * 30 + "1" + "}" * 30, "line 2: the record is nested"),
        ('{"a":' + "[" * 99_999, "line 2: the record is nested"),
    ],
    ids=range(5),
)
def test_bad_json_is_named_by_line(saved, second, message):
    with pytest.raises(WealdError, match=message):
        read(saved('{"a": 1}\n' + second))


def test_a_key_that_first_comes_late_in_a_stream(saved, small_pieces):
    path = saved('{"a": 1}\n' * 200 + '{"a": 2, "b": 3}\n{"a": 2, "b": 4}\n')
    batches = list(read_new(path, read(path).schema, ["a", "b"], options=ReadOptions()))
    assert len(batches) > 1
    assert batches[-1].table.numbers("b")[-1] == 4


ARFF = (
    "% about\n@RELATION r\n@attribute 'the size' real\n@attribute say string\n@attribute c {0, 1, 'a, "
    "b'}\n@data\n"
)


def test_arff(saved):
    table = read(saved(ARFF + "1.5, 'it\\'s, ok', 0\n% aside\n?,plain,'a, b'\n"))
    assert table.to_polars().rows() == [(1.5, "it's, ok", "0"), (None, "plain", "a, b")]
    with pytest.raises(WealdError, match="line 7: this line has 2 values"):
        read(saved(ARFF + "1,a\n"))


def test_sparse_arff(saved):
    table = read(saved(ARFF + "{0 2, 1 'x y'}\n{2 'a, b'}\n"))
    assert table.is_sparse
    assert table.to_polars().rows() == [(2, "x y", "0"), (0, None, "a, b")]


def test_svmlight_is_never_made_dense(saved):
    table = read(saved("# about\n+1 1:0.5 50000:2 # why\n-1 qid:3 2:1\n-1\n+1 2:3\n"), target="label")
    inputs = [column.name for column in table.schema if column.kind.is_input][1:]
    assert (inputs, table.numbers("label").tolist()) == (["c1", "c2", "c50000"], [1, -1, -1, 1])
    (batch,) = read_new(saved("0 2:9 60000:1\n0 1:0.5\n"), table.schema, inputs, options=ReadOptions())
    matrix = TableEncoder.fit(table.take([0, 1]), inputs).transform(batch.table)
    assert matrix.is_sparse
    assert matrix.values.toarray().tolist() == [[0, 9, 0], [0.5, 0, 0]]
    assert batch.flags.to_list() == ["out_of_range:c2", ""]


@pytest.mark.parametrize(
    ("line", "message"),
    [("1 2:x", "line 2: '2:x'"), ("1 2:1 2:3", "line 2: an index"), ("1 99999999:1", "limit")],
)
def test_bad_svmlight(saved, line, message):
    with pytest.raises(WealdError, match=message):
        read(saved(f"1 1:1.5\n{line}\n"))


GENES = (
    "About,Probe,12,call,3,call,7,call\nfirst gene,g1,5,A,6,P,7,A\nsame,g2,1,P,2,A,4,A\nsame,g3,9,A,8,A,0,P\n"
)


def test_genes_in_rows_with_labels_joined_by_id(saved):
    labels = saved("patient,cancer\n3,AML\n7,ALL\n12,ALL\n99,AML\n", "labels.csv")
    frame = read(saved(GENES), transpose=True, labels=labels, target="cancer").to_polars()
    assert frame.columns == ["sample", "g1", "g2", "g3", "cancer"]
    assert frame.rows() == [("12", 5, 1, 9, "ALL"), ("3", 6, 2, 8, "AML"), ("7", 7, 4, 0, "ALL")]


def test_labels_by_position_only_when_the_counts_match(saved):
    data = saved("1 2 \n3 4 \n5 7 \n")
    assert read(data, labels=saved("-1\n1\n1\n", "y"), target="y").numbers("y").tolist() == [-1, 1, 1]
    assert read(data, labels=saved("cat\ndog\ncat\n", "y")).texts("label").to_list() == ["cat", "dog", "cat"]
    with pytest.raises(WealdError, match=r"has 2 labels, but .* has 3 rows"):
        read(data, labels=saved("-1\n1\n", "y"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("who,y\nz,1\n", "No id in column"),
        ("who,y\na,1\na,0\n", "different labels"),
        ("who,x\na,1\n", "Both"),
    ],
)
def test_labels_that_do_not_join(saved, labels, message):
    with pytest.raises(WealdError, match=message):
        read(saved("who,x\na,1\nb,2\n"), labels=saved(labels, "labels.csv"))


def test_labels_are_not_joined_on_a_measurement(saved):
    with pytest.raises(WealdError, match="with id="):
        read(saved("age,x\n2,1\n3,2\n"), labels=saved("patient,y\n1,a\n2,b\n3,a\n", "labels.csv"))


def test_rows_without_a_label_are_counted(saved):
    table = read(saved("who,x\na,1\nb,2\nc,4\n"), labels=saved("y,Who\n1,c\n0,a\n", "labels.csv"))
    assert table.series("y").to_list() == [0, None, 1]
    assert [(note.count, note.line) for note in table.notes if note.warning] == [(1, 3)]


def test_a_wide_file_with_quotes_gaps_and_decimal_commas(saved):
    values = np.random.default_rng(0).integers(-999, 999, (5, 900)) / 8
    values[1, ::7] = np.nan
    names = [f"g{at}" for at in range(900)]
    lines = [";".join(['"who"', *names])]
    lines += [";".join([f'"a;{at}"', *map(str, row)]).replace(".", ",") for at, row in enumerate(values)]
    table = read(saved("\n".join(lines)))
    np.testing.assert_array_equal(table.matrix(names), values)
    assert table.texts("who")[4] == "a;4"
