import logging
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fewsim.errors import InputError
from fewsim.files import delimited, parquet, reading, workbooks
from fewsim.files.tables import read_table, table_pool

CLEAN = "id,Länge,gap\n007,0.25,1.234\n1e5,-1.5,2\nNA,1e-3,\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def workbook(path, **rows_of):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in rows_of.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def assert_is_clean(table):
    assert table.ids == ["007", "1e5", "NA"]
    assert len(table.columns) == 2
    assert_array_equal(table.numbers("länge"), [0.25, -1.5, 0.001])
    assert_array_equal(table.numbers("gap"), [1.234, 2, np.nan])


FORMS = {
    "clean": CLEAN,
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "padded": CLEAN.replace(",", " , "),
    "case": CLEAN.replace("id,Länge,gap", " ID ,LÄNGE,Gap "),
    "titles": "Run 3; May\nby A, B, C, D\n\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "short row": CLEAN.replace("1e-3,", "1e-3"),
    "joined files": CLEAN.replace("NA", "id,Länge,gap\nNA"),
    "savetxt": "# " + CLEAN,
    "fortran and minus sign": CLEAN.replace("1e-3", "1.0D-03").replace("-1.5", "−1.5"),
}


@pytest.mark.parametrize("required", [(), ("id", "gap")])
@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it_equals_the_clean_one(saved, form, required):
    assert_is_clean(read_table(saved(FORMS[form]), required))


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "indexed parquet"])
def test_tables_from_pandas(saved, tmp_path, kind):
    frame = pd.read_csv(saved(CLEAN), dtype={"id": str}, keep_default_na=False, na_values=[""])
    path = tmp_path / f"table.{kind.split()[-1]}"
    if kind == "xlsx":
        frame.to_excel(path, index=False, startrow=2, startcol=1)
    else:
        (frame if kind == "parquet" else frame.set_index("id")).to_parquet(path)
    assert_is_clean(read_table(path))


def test_parquet_keeps_whole_ids_and_every_digit(tmp_path):
    path, values = tmp_path / "t.parquet", np.random.default_rng(0).normal(size=3)
    for index in (pd.RangeIndex(5, 11, 2, name="id"), pd.Index([2**60 + 1, 3, 9], name="ID")):
        pd.DataFrame({"x": values}, index).to_parquet(path)
        table = read_table(path)
        assert table.ids == list(map(str, index))
        assert_array_equal(table.numbers("x"), values)


def test_parquet_text_is_measured_before_it_is_repeated(tmp_path, monkeypatch):
    path = tmp_path / "t.parquet"
    frame = pd.DataFrame({"note": ["x" * 1000, None, "é"] * 100, "x": [1.5, None, 2] * 100})
    frame.to_parquet(path, row_group_size=200)
    table = read_table(path)
    assert table.text("note") == ["x" * 1000, "", "é"] * 100
    assert_array_equal(table.numbers("x"), frame.x)
    monkeypatch.setattr(parquet, "MAX_TEXT_BYTES", 50_000)
    with pytest.raises(InputError, match="100,100 characters"):
        read_table(path)


def test_changing_the_numbers_does_not_change_the_table(saved):
    table = read_table(saved(CLEAN))
    table.numbers("gap")[:] = 0
    assert_is_clean(table)


def test_workbook_with_a_cover_sheet_and_formulas_that_were_never_computed(tmp_path):
    rows = [["Title"], [], ["id", "x", "y"], ["=A1", 1.5, "=B4*2"], [7, 2, 3]]
    table = read_table(workbook(tmp_path / "t.xlsx", cover=[["About"], ["text"]], data=rows))
    assert table.ids == ["=A1", "7"]
    assert_array_equal(table.numbers("x"), [1.5, 2])
    with pytest.raises(InputError, match=r"row 4 .*'=B4\*2'"):
        table.numbers("y")


def test_workbook_gives_the_stored_result_of_a_formula(tmp_path):
    source = workbook(tmp_path / "a.xlsx", data=[["id", "x"], ["a", 1], ["b", "=B2*5"]])
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v />", b"</f><v>5</v>"))
    assert_array_equal(read_table(tmp_path / "b.xlsx").numbers("x"), [1, 5])


@pytest.mark.parametrize(
    ("content", "columns", "first"),
    [
        ("Title\n\na,b\n1,2\n3,4\n", ["a", "b"], [1, 3]),
        ("a;Length, mm\n1,5;2,5\n", ["a", "Length, mm"], [1.5]),
        ("a,state\n1,ID\n2,x;y\n", ["a", "state"], [1, 2]),
        ("0,1,y\n5,6,7\n", ["0", "1", "y"], [5]),
        ("a\n1\n2", ["a"], [1, 2]),
    ],
)
def test_without_an_id_column_rows_are_numbered(saved, content, columns, first):
    table = read_table(saved(content))
    assert (table.find("id"), table.columns) == (None, columns)
    assert table.ids == [str(row) for row in range(len(first))]
    assert_array_equal(table.numbers(columns[0]), first)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id;x\na;1,234\n", [1.234]),
        ("id;x\na;1.234\n", [1.234]),
        ("id;x\na;1.234\nb;1.234,5\n", [1234, 1234.5]),
        ('id,x\na,"1,234"\nb,"1,234.5"\n', [1234, 1234.5]),
        ('id,x\na,"1,234"\nb,"0,5"\n', [1.234, 0.5]),
        ("id;x\na;1 234,5\nb;0.25\n", [1234.5, 0.25]),
        ('id,x,note\na,1.234,"1,2"\nb,0.5,\n', [1.234, 0.5]),
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ("id,x\na,NaN\nb,\nc, \nd,NA\ne,-inf\n", [np.nan] * 4 + [-np.inf]),
    ],
)
def test_numbers(saved, content, expected):
    assert_array_equal(read_table(saved(content), ["x"]).numbers("x"), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,x\na,1\n\nb,oops\n", r"row 4 \(id 'b'\), column 'x' holds 'oops'"),
        ("id,x\na,1_0\n", "not a number"),
        ("id,x\na,5%\n", "not a number"),
        ('id,x\na,"1,234"\n', "decimals or thousands"),
        ("id;x;y\na;1.234;0,5\n", "decimals or thousands"),
        ("id;x;y\na;1,234;0.5\n", "decimals or thousands"),
    ],
)
def test_a_cell_that_is_no_number_is_named(saved, content, cause):
    table = read_table(saved(content))
    assert not table.is_numeric("x")
    with pytest.raises(InputError, match=rf"table\.csv: .*{cause}"):
        table.numbers("x")


def test_a_results_file(saved):
    table = read_table(saved('id,Band 1 max,I_D,error\na,,,"no\nluck, sorry"\na,2,3\n'), ["id"])
    assert table.ids == ["a", "a"]
    assert table.text("Error") == ["no\nluck, sorry", ""]
    assert [table.find(name) for name in ("band1_max", "ID", "gap")] == ["Band 1 max", "id", None]
    with pytest.raises(InputError, match="no column 'gap' among 'id', 'Band 1 max'"):
        table.numbers("gap")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("\ufeff", "empty"),
        ("id,x\n", "no rows"),
        ("1,2,3\n4,5,6\n", "add a header"),
        ("a,0.5,1.5\nb,2.5,3.5\n", "add a header"),
        ("id,x\na,1,5\n", "row 2 has 3 cells"),
        ("id,x\na,1\n,2\n", "row 3 has no id"),
        ("id,x,X\na,1,2\n", "same name: 'x', 'X'"),
        ('id,x\na,"1\nb,2\n', "row 2 has a stray quotation mark"),
        ("id,x,y\na,1.25,2\nb,1.2", "cut off in row 3"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        (b"PK\3\4 cut off", "damaged"),
        (b"PAR1 cut off", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old or encrypted"),
    ],
)
def test_a_bad_file_is_one_line_with_its_name(saved, content, cause):
    with pytest.raises(InputError, match=rf"^\S+table\.csv: .*{cause}.*\Z"):
        read_table(saved(content))


def test_missing_file_folder_and_column(saved, tmp_path):
    for path, cause in [
        (tmp_path / "none.csv", "no such file"),
        (tmp_path, "folder"),
        (saved("a,b\n1,2\n"), "no column 'id' among 'a', 'b'"),
    ]:
        with pytest.raises(InputError, match=cause) as caught:
            read_table(path, ["id"])
        assert str(caught.value).count(str(path)) == 1


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_TABLE_CELLS", "MAX_TEXT_BYTES"])
def test_limits(tmp_path, monkeypatch, kind, limit):
    path = tmp_path / f"t.{kind}"
    frame = pd.DataFrame(np.ones((5, 5)), columns=list("abcde"))
    getattr(frame, "to_excel" if kind == "xlsx" else f"to_{kind}")(path)
    for module in (reading, delimited, workbooks, parquet):
        monkeypatch.setattr(module, limit, 4, raising=False)
    with pytest.raises(InputError, match="limit of"):
        read_table(path)


def test_a_pool_takes_the_numeric_columns(saved, caplog):
    content = ",id,a,name,b,empty,Y\n0,s,1,2024_01,2,,\n1,t,3,2024_02,4,,9\n"
    with caplog.at_level(logging.INFO):
        pool = table_pool(read_table(saved(content)), exclude=["y", "absent"])
    assert (pool.ids, pool.columns) == (["s", "t"], ["a", "b"])
    assert_array_equal(pool.values, [[1, 2], [3, 4]])
    assert "'Unnamed: 0', 'name', 'empty'" in caplog.text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("s,1\nt,\n", r"id 't'\), column 'a' has no value"),
        ("s,1\nt,inf\n", r"id 't'\), column 'a' is infinite"),
        ("s,1\nt,two\nu,3\n", r"id 't'\), column 'a' holds 'two'"),
        ("s,1 nm\nt,2 nm\n", "holds '1 nm'"),
        ('s,"1,234"\nt,"2,345"\n', "thousands"),
        ("s,1\ns,2\n", "repeat: 's'"),
        ("s,x\nt,y\n", "no column of numeric features"),
        ("s,1\nt,2\nTotal,3\n", "row 4 sums up the others"),
    ],
)
def test_a_pool_refuses(saved, rows, cause):
    with pytest.raises(InputError, match=rf"table\.csv: .*{cause}"):
        table_pool(read_table(saved("id,a\n" + rows)))


def test_csv_needs_no_heavy_library(saved):
    script = (
        "import sys; from fewsim.files.tables import read_table; read_table(sys.argv[1]); "
        "assert not {'pandas', 'pyarrow', 'openpyxl', 'scipy', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, saved(CLEAN)]).returncode == 0
