import bz2
import gzip
import io
import lzma
import sys
import zipfile

import pytest

from weald import WealdError, read

CLEAN = "name,age,spend\nAnn,41,1200.5\nBo,29,30.25\nCy,35,8\nBo,52,410\nAnn,23,77.75\nCy,60,5\n"
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = [
    ("Ann", 41, 1200.5),
    ("Bo", 29, 30.25),
    ("Cy", 35, 8),
    ("Bo", 52, 410),
    ("Ann", 23, 77.75),
    ("Cy", 60, 5),
]

RESAVINGS = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": " " + CLEAN.replace(",", "   ").replace("\n", " \n "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted with spaces": ('"' + CLEAN.replace(",", '", "').replace("\n", '"\n"'))[:-1],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "byte-order mark": "\ufeff" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Customers, by age\n\n" + CLEAN,
    "padded title": "Customers,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,6\n\n" + CLEAN,
    "comments": "# made by hand, with care, today\n# v2\n" + CLEAN,
    "group names": "Who,,Money\n" + CLEAN,
    "units": f"{HEADER}\n,years,EUR\n{BODY}",
    "units of dashes": f"{HEADER}\n,-,-\n{BODY}",
    "markdown": "|" + f"{HEADER}\n---,---:,---\n{BODY}".replace(",", "|").replace("\n", "|\n|")[:-1],
    "total": CLEAN + "Total,240,1731.5\n",
    "total of one column": CLEAN + "\nGrand Total:,,1731.5\n",
    "total with no label": CLEAN + ",240,1731.5\n",
    "total and average": CLEAN + "Sum,240,1731.5\nAverage,40,288.58\n",
    "footnote": CLEAN + "\nSource: our books\n(6 rows)\n",
    "empty rows": CLEAN.replace("Cy,35", "\n,,\n  \nCy,35") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the body": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing separators in the header": f"{HEADER},\n{BODY}",
    "one trailing separator": CLEAN.replace("8\n", "8,\n"),
    "joined files": CLEAN.replace("Bo,52", f"{HEADER}\nBo,52"),
    "spaced header": CLEAN.replace("age", " age\xa0"),
}


@pytest.mark.parametrize("text", RESAVINGS.values(), ids=RESAVINGS)
def test_a_resaved_file_reads_as_the_clean_one(saved, text):
    frame = read(saved(text)).to_polars()
    assert (frame.columns, frame.rows()) == (["name", "age", "spend"], ROWS)


def test_each_repair_is_a_note_with_its_line(saved):
    table = read(
        saved(f"Report\n\n{HEADER}\n,years,EUR\n" + BODY.replace("Cy,35", "\nCy,35") + "Total,,1731.5\n")
    )
    assert {note.kind: note.line for note in table.notes} == {
        "title": 1,
        "units": 4,
        "empty-rows": 7,
        "totals": 12,
    }
    assert table.lines.tolist() == [5, 6, 8, 9, 10, 11]


@pytest.mark.parametrize(
    "last", ["Total,30,12", "Average,30,12", "Dee,,", ",30,12", "Dee,240,1731.5", "Source: web,30,12"]
)
def test_a_real_last_row_is_kept(saved, last):
    assert read(saved(CLEAN + last)).n_rows == 7


@pytest.mark.parametrize("first", ["Dee,,", "Dee,NA,NA", "Ann,old,", ",,3"])
def test_a_real_first_row_is_kept(saved, first):
    assert read(saved(f"{HEADER}\n{first}\n{BODY}")).n_rows == 7


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (BODY, ("c1", "c2", "c3"), 6),
        ("Ann,old,3\n" + BODY, ("c1", "c2", "c3"), 7),
        ("Dee,,\n" + BODY, ("c1", "c2", "c3"), 7),
        ("1,2,3\n4,5,6\n7,8,9\n", ("c1", "c2", "c3"), 3),
        ("1,5;2,5\n3,5;4,25\n", ("c1", "c2"), 2),
        ("ham\thi there\nspam\twin, now\nham\tok\n", ("c1", "c2"), 3),
        ("name,town\nAnn,Rome\nBo,Oslo\n", ("name", "town"), 2),
        ("land,2019,2020,2021\nDE,5,3,4\nFR,7,8,2\n", ("land", "2019", "2020", "2021"), 2),
        ("0,1,2\n5,3,4\n7,8,2\n", ("0", "1", "2"), 2),
        (",a\n0,5\n1,3\n", ("c1", "a"), 2),
        ('"a" "b"\n"1" 5 "x y"\n"2" 3 "z"\n', ("c1", "a", "b"), 2),
        ("a,a,b\n1,2,3\n", ("a", "a_2", "b"), 1),
        ("price\n1,5\n2,25\n3\n", ("price",), 3),
        ("full name\nAnn Lee\nBo Ek\n", ("full name",), 2),
        ("when,tags\n2024-01-02 10:00,a;b\n2024-01-03 11:00,c;d\n", ("when", "tags"), 2),
        ("x^2,y\n1,2\n4,3\n", ("x^2", "y"), 2),
    ],
)
def test_header_and_separator(saved, text, names, n_rows):
    table = read(saved(text))
    assert (table.schema.names, table.n_rows) == (names, n_rows)


def test_options_override_the_layout(saved):
    assert read(saved(BODY), header=True).schema.names == ("Ann", "41", "1200.5")
    assert read(saved(CLEAN), header=False).n_rows == 7
    assert read(saved(CLEAN), names="a,b,c").to_polars().rows() == ROWS
    assert read(saved("a,b,c\n1,2,3\n" + CLEAN), skip=2).lines[0] == 4
    assert read(saved(CLEAN.replace(",", "~")), separator="~").to_polars().rows() == ROWS


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('n,t\n1,"a, ""b""\nc"\n2,d\n', ['a, "b"\nc', "d"]),
        ('n,t\n1,5" pipe\n2,"a, b"\n', ['5" pipe', "a, b"]),
        ('n,t\n1,"Big" Joe\n2,"open\n3,x\n', ['"Big" Joe', '"open', "x"]),
        ('n,t\n1,"say \\"hi\\", now"\n2,x\n', ['say "hi", now', "x"]),
        ('n\tt\n1\t"open\n2\tmid\n3\tshut"\n', ['"open', "mid", 'shut"']),
    ],
)
def test_quotes(saved, text, cells):
    assert read(saved(text)).texts("t").to_list() == cells


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("Cy,35,8", "Cy,35"), "line 4: this line has 2 fields"),
        (CLEAN.replace("Cy,35,8", "Cy,35,8,5"), "line 4: this line has 4 fields"),
        (CLEAN.replace("Cy,35,8\nBo,52", "Cy,35,8,5\nBo"), "line 4: this line has 4 fields"),
        (CLEAN + "Dee,4", "line 8"),
        (CLEAN + "Dee", "line 8"),
        ('a,b\n"x\ny",1\nz\nw,2\n', "line 4"),
        ("a,b\n1,2,5\n3,4,5\n", "line 2"),
        ("a,b,c\n1,2\n3,4\n", "line 2"),
        ("", "is empty"),
        ("\n \n", "no rows"),
        (HEADER, "a header but no rows"),
    ],
)
def test_a_broken_file_is_named_by_line(saved, text, message):
    with pytest.raises(WealdError, match=message):
        read(saved(text))


def zipped(data, *names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ["table.csv"]:
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compressed_or_not_from_a_path_or_a_pipe(saved, monkeypatch, pack):
    packed = pack(CLEAN.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert read(saved(packed, "no suffix")).to_polars().rows() == read("-").to_polars().rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (zipped("a", "one.csv", "two.csv"), "a zip of 'one.csv', 'two.csv'"),
        (bytes(range(256)) * 9, "not a table"),
        (b"%PDF-1.7", "a PDF"),
        (b"PAR1\0\0junk", "as Parquet"),
    ],
    ids=range(5),
)
def test_what_is_no_table_is_refused(saved, content, message):
    with pytest.raises(WealdError, match=message):
        read(saved(content))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(WealdError, match="no such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(WealdError, match="a folder"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MOST_COLUMNS", 2, "3 columns, and the limit is 2"),
        ("LONGEST_CELL", 5, "line 2, column 'spend': the cell is longer"),
        ("LARGEST_TABLE", 50, "the limit for a table"),
        ("FREE_EXPANSION", 1000, "expands to more than"),
    ],
)
def test_limits(saved, monkeypatch, limit, value, message):
    monkeypatch.setattr(f"weald.io.limits.{limit}", value)
    with pytest.raises(WealdError, match=message):
        read(saved(bz2.compress((CLEAN + BODY * 5000).encode())))


def test_a_line_without_end_is_refused(saved, monkeypatch, small_pieces):
    monkeypatch.setattr("weald.io.limits.LONGEST_LINE", 1000)
    with pytest.raises(WealdError, match="line 8: the line is longer"):
        read(saved(CLEAN + "x" * 5000))


@pytest.mark.parametrize(
    "footer",
    [
        "Total sales,240,1731.5",
        "All,240,288.6",
        ",240,288.6",
        "Mean,40,288.6\nSD,14,470",
        "Total,240,1731.5\nMin,23,5\nMax,60,1200.5",
        "Confidential - do not distribute,,",
    ],
)
def test_summaries_under_other_names_are_skipped(saved, footer):
    assert read(saved(CLEAN + footer)).to_polars().rows() == ROWS


def test_a_customer_called_max_stays_and_a_row_that_adds_up_gets_a_warning(saved):
    assert read(saved(CLEAN + "Max,60,1200.5")).n_rows == 7
    assert [note.line for note in read(saved(CLEAN + "Acme,240,1731.5")).notes if note.warning] == [8]


def test_footers_beside_an_empty_margin(saved):
    lines = (CLEAN + "Total,240,1731.5\nSource: the shop,,").splitlines()
    assert read(saved("".join(f",{line}\n" for line in lines))).to_polars().rows() == ROWS


def test_files_joined_end_to_end(saved):
    assert read(saved(2 * ("\ufeff" + CLEAN))).to_polars().rows() == 2 * ROWS
    with pytest.raises(WealdError, match=r"line 8: the header comes again .* another order"):
        read(saved(CLEAN + "name,spend,age\n" + BODY))


def test_points_that_may_mark_thousands_get_a_warning(saved):
    def warnings(cells):
        text = "name\tspend\n" + "".join(f"Ann\t{cell}\n" for cell in cells)
        return [note.kind for note in read(saved(text)).notes if note.warning]

    assert warnings(["950", "1.040", "12.500"]) == ["ambiguous-number"]
    assert warnings(["9.501", "1.040", "12.500"]) == []


def test_a_second_table_below_gets_a_warning(saved):
    table = read(saved(CLEAN + ",,\nBy customer,,\nAnn,32,1278.25\nBo,40,440.25\n"))
    assert [(note.kind, note.line) for note in table.notes if note.warning] == [("second-table", 9)]


@pytest.mark.parametrize("end", ["", ","])
def test_export_details_above_two_columns_are_not_the_header(saved, end):
    table = read(
        saved(
            "Exported by,Ann\n\n" + "".join(f"{row}{end}\n" for row in ("size,count", "100,7", "3,", "5,2"))
        )
    )
    assert list(table.schema.names) == ["size", "count"]
    assert table.series("size").to_list() == [100, 3, 5]
