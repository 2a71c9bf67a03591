import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from fewsim.errors import InputError
from fewsim.files import published

TABLE = b"PHI,JSC\n0.5,-1.5\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The path of the table on a loopback server, which stands in for its only source."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    source = f"http://127.0.0.1:{server.server_port}/served.csv", hashlib.sha256(TABLE).hexdigest()
    monkeypatch.setattr(published, "SOURCES", {"CombinedPSP.csv": source})
    monkeypatch.delenv("FEWSIM_DATA", raising=False)
    monkeypatch.setenv("FEWSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield tmp_path / "served.csv"
    server.shutdown()
    server.server_close()


def test_a_download_is_kept_and_a_damaged_copy_replaced(served):
    served.write_bytes(TABLE)
    copy = published.solar_cell_table().path
    copy.write_bytes(b"JSC\n0\n")
    assert published.solar_cell_table().numbers("jsc") == [-1.5]
    served.unlink()
    assert published.solar_cell_table().numbers("jsc") == [-1.5]


@pytest.mark.parametrize(("content", "cause"), [(None, "HTTPError"), (b"x", "wrong checksum")])
def test_a_failed_download_says_how_to_supply_the_file(served, tmp_path, content, cause):
    if content:
        served.write_bytes(content)
    with pytest.raises(InputError, match=rf"^CombinedPSP.csv .*{cause}.*set FEWSIM_DATA.*\Z"):
        published.solar_cell_table()
    assert not list((tmp_path / "cache" / "downloads").iterdir())


def test_a_data_folder_without_the_file(served, tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSIM_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"CombinedPSP\.csv is missing"):
        published.solar_cell_table()


@pytest.mark.parametrize("name", published.SOURCES)
def test_checksums_match_the_reference_files(reference, name):
    assert hashlib.sha256(reference(name).read_bytes()).hexdigest() == published.SOURCES[name][1]


def test_solar_cell_table(reference):
    expected = np.loadtxt(reference("CombinedPSP.csv"), delimiter=",", skiprows=1)
    table = published.solar_cell_table()
    assert expected.shape == (1708, 26)
    np.testing.assert_array_equal([table.numbers(name) for name in table.columns], expected.T)


def test_composites_are_in_gigapascals(reference):
    converged = np.load(reference("elastic2d_c11.npz"))["c11_pymks"]
    pool, c11 = published.composites()
    assert (pool.values.shape, pool.values.dtype) == ((500, 51, 51), np.uint8)
    assert np.median(abs(c11 / converged - 1)) < 0.01
