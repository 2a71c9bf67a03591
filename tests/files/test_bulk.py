"""A large table gives the same cells, numbers and refusals as it does cell by cell."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fewsim.errors import InputError
from fewsim.files import bulk, delimited, sheets
from fewsim.files.tables import read_table, table_pool

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 8)) * 10.0 ** np.arange(-8, 8, 2))
FRAME.insert(0, "id", [f"{row:05}" for row in range(len(FRAME))])
FRAME.insert(3, "note", ['é, "x"; y', ""] * 1500)
FRAME["y"] = np.where(np.arange(3000) % 3, np.nan, 1.5)


def outcome(path, large):
    """All that a caller can see of a table, with every table taken as large or none."""

    def attempt(call, *arguments):
        try:
            return call(*arguments)
        except InputError as error:
            return str(error)

    def column(table, name):
        numbers = attempt(lambda: repr(table.numbers(name).tolist()))
        return name, numbers, table.text(name), table.locate(len(table) - 1, name)

    def everything():
        table = read_table(path)
        pool = attempt(lambda: table_pool(table).checksum)
        return table.ids, pool, [column(table, name) for name in table.columns]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "LARGE_BYTES", 0 if large else np.inf)
        patch.setattr(delimited, "BYTES_PER_THREAD", 64)
        patch.setattr(delimited, "BYTES_PER_COLUMN", 0)
        patch.setattr(sheets, "ROWS_SEARCHED_FOR_HEADER", 3)
        return attempt(everything)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n\r\n"},
        {"sep": "\t", "encoding": "utf-16", "na_rep": "NA"},
        {"quoting": 1, "encoding": "utf-8-sig"},
        {"sheet_name": "data", "startrow": 2, "startcol": 1},
    ],
)
def test_a_large_table_from_pandas_is_read_in_bulk(tmp_path, options):
    is_workbook = "sheet_name" in options
    path = tmp_path / ("t.xlsx" if is_workbook else "t.csv")
    (FRAME.to_excel if is_workbook else FRAME.to_csv)(path, index=False, **options)
    table = read_table(path)
    assert table._sheet.as_text
    assert (table.ids, table.text("note")) == (list(FRAME.id), list(FRAME.note))
    assert_array_equal(table.numbers("y"), FRAME.y)
    values = table_pool(table, exclude=["y"]).values
    np.testing.assert_allclose(values, FRAME[list(range(8))], rtol=1e-15 * is_workbook)


def test_the_spelling_of_numbers_is_read_when_it_is_asked_for(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,error\n" + "a,007\n" * 50_000)
    first, second = read_table(path), read_table(path)
    assert first.text("error") == ["007"] * 50_000
    path.write_text("id,error\na,1\n")
    with pytest.raises(InputError, match="changed"):
        second.text("error")


NUMBERS = ["1", "-0", "0.50", "1.234", "2e3", "007", ".5", "+2.", "", "NA", "NaN", "inf", '"3"']
ODD = [
    *("1,234", "1,5", '"1,5"', "1.5", '"1,234.5"', "1_0", "1D3", "−1", " 1", "1 ", " ", "0x1"),
    *("-nan(ind)", "NAN", "Null", "x", "Total", "'=A1", '"a""b"', '"a"b', 'a"b', ' "a;b"', '"'),
    *('"a\nb"', '"a,b;c"', '""', "\n", "\r", "\u2028", "\x0c", "\ufeff", "é"),
]


@st.composite
def tables(draw):
    """A header and rows of numbers, of which a few cells or rows are out of the ordinary."""
    header = draw(st.sampled_from(["id a b", "a ID b", "a b c", "id 0 1", " 0 1", "n a b"])).split(
        " "
    )
    decimal = draw(st.sampled_from(".,"))
    number = st.sampled_from([cell.replace(".", decimal) for cell in NUMBERS])
    rows = draw(st.lists(st.lists(number, min_size=3, max_size=3), min_size=4, max_size=30))
    for at, row in enumerate(rows):
        for name in {"id", "ID", "n"}.intersection(header):
            row[header.index(name)] = f"s{at}"
    places = st.integers(0, len(rows) - 1)
    for at in draw(st.lists(places, max_size=2)):
        rows[at][draw(st.integers(0, 2))] = draw(st.sampled_from(ODD))
    for at in draw(st.lists(places, max_size=1)):
        rows[at] = draw(st.sampled_from([header, [], [""] * 3, [" "] * 3, ["", "NA", ""], ["1"]]))
    separator = draw(st.sampled_from(";\t" + "," * (decimal == ".")))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    title = draw(st.sampled_from(["", "Title" + end, '"two' + end + 'lines"' + end]))
    return title + end.join(map(separator.join, [header, *rows])) + end * draw(st.integers(0, 2))


@settings(max_examples=300)
@given(tables())
def test_text_is_the_same_either_way(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "either.csv").write_bytes(text.encode())
    assert outcome(path, large=True) == outcome(path, large=False)


@pytest.mark.parametrize("place", ["A8", "B8", "C8", "D8", "A9", "B12", "XFD9999"])
@pytest.mark.parametrize(
    "value",
    [None, 7, 0.1, 2**60, True, " ", "1,5", "#N/A", "=A2", datetime.date(2020, 1, 2), "000"],
)
def test_a_workbook_is_the_same_either_way(tmp_path, place, value):
    book = openpyxl.Workbook()
    for row in [["Title"], ["id", "x", "note"], *([n, n / 3, "a"] for n in range(100, 106))]:
        book.active.append(row)
    cell = book.active[place]
    if value == "000":
        cell.value, cell.number_format = 7, value
    else:
        cell.value = value
    book.save(path := tmp_path / "t.xlsx")
    assert outcome(path, large=True) == outcome(path, large=False)


def test_whole_ids_that_are_stored_with_a_point_are_the_same_either_way(tmp_path):
    pd.DataFrame({"id": [1, 2], "x": 0.5}).to_excel(tmp_path / "a.xlsx", index=False)
    path = tmp_path / "b.xlsx"
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"n"><v>1<', b'"n"><v>1.0<'))
    assert outcome(path, large=True)[0] == outcome(path, large=False)[0] == ["1.0", "2"]
