import json

import pytest

from weald.cli import main


@pytest.fixture
def table(tmp_path):
    rows = [f"{n:04};{'SML'[n % 3]};{n % 7};{n % 2};\x1b[31m{'yes' if n % 2 else 'no'}" for n in range(60)]
    (tmp_path / "t.csv").write_text("\n".join(["ref;size;glucose;copy;y", *rows]))
    return str(tmp_path / "t.csv")


def test_kinds_gaps_duplicates_and_leaks_are_shown(table, capsys):
    assert (
        main(["inspect", table, "--target", "y", "--order", "size", "S,M,L", "--missing", "glucose", "0"])
        == 0
    )
    text = " ".join(capsys.readouterr().out.split())
    for expected in (
        "60 rows, 5 columns",
        "aside: 18",
        "3: S < M < L",
        "glucose number 9 1 to 6",
        "copy: likely leak",
    ):
        assert expected in text
    assert "\x1b" not in text


def test_json_and_the_column_flags(table, capsys):
    assert (
        main(["inspect", table, "--json", "--ignore", "copy", "--id", "size", "--kind", "ref", "number"]) == 0
    )
    columns = json.loads(capsys.readouterr().out)["columns"]
    assert [column["kind"] for column in columns] == ["number", "identifier", "number", "category"]


def test_bad_input_is_one_message(table, capsys):
    assert main(["inspect", table, "--kind", "ref", "number", "--kind", "ref", "text"]) == 2
    assert capsys.readouterr().err == "Error: --kind is given twice for 'ref'. Keep one.\n"
