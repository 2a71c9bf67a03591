import csv
import io

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fewsim.files.tables import read_table
from fewsim.files.writers import csv_text, write_csv

AWKWARD = ["007", "1e5", "NA", "=A1", "'=A1", "''=A1", "-3", "'-3", "-3+A1", "+x", "@x", "'a", "id"]
texts = st.text("a1 '\"=+-@,;.#\t\r\né\u2028", min_size=1, max_size=5)


@settings(max_examples=300)
@given(st.lists(texts, min_size=1, max_size=4), st.booleans())
@example(AWKWARD, True)
@example(AWKWARD, False)
def test_ids_come_back_unchanged(tmp_path_factory, ids, alone):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    width = 1 if alone else 2
    write_csv(path, ["id", "=y"][:width], [[id_, 1.5][:width] for id_ in ids])
    table = read_table(path)
    assert (table.ids, table.columns) == (ids, [] if alone else ["=y"])


@settings(max_examples=200)
@given(texts)
def test_no_text_becomes_a_formula(text):
    [[cell]] = csv.reader(io.StringIO(csv_text([[text]]), newline=""))
    assert cell in (text, "'" + text)
    if cell.lstrip().startswith(tuple("=+-@")):
        assert np.isfinite(float(cell))


@given(st.lists(st.floats(), min_size=1))
def test_floats_come_back_exactly(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    write_csv(path, ["id", "x"], enumerate(np.array(values)))
    assert_array_equal(read_table(path).numbers("x"), values)


def test_formatting():
    row = [None, np.nan, np.float32(0.5), -1e-7, np.int64(-3), "-x", "a;=b", 'say "é"']
    assert csv_text([row, [None]]) == ',,0.5,-1e-07,-3,\'-x,"a;=b","say ""é"""\n""\n'


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "t.csv"
    write_csv(path, ["x"], [[1]])
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["x"], ([1 / n] for n in (1, 0)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["x\n1\n"]
