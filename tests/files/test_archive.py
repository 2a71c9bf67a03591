import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fewsim.files.archive import load_pool, save_pool
from fewsim.learning.pool import Pool

IDS = ["007", "=é "]
POOLS = [Pool(IDS, np.ones((2, 3, 4), np.uint8)), Pool(IDS, np.eye(2) / 3, ["a", "1"])]


@pytest.mark.parametrize("pool", POOLS)
def test_a_pool_and_its_extras_come_back(tmp_path, pool):
    save_pool(tmp_path / "a.npz", pool, {"basis": np.arange(3)})
    again, extras = load_pool(tmp_path / "a.npz")
    assert (again.ids, again.columns, again.checksum) == (IDS, pool.columns, pool.checksum)
    assert_array_equal(again.values, pool.values, strict=True)
    assert {name: array.tolist() for name, array in extras.items()} == {"basis": [0, 1, 2]}


def test_only_arrays_that_shrink_are_packed_and_numpy_reads_all(tmp_path):
    noise = np.random.default_rng(0).normal(size=(50, 40, 30))
    extras = {"noise": noise.T, "none": np.empty((0, 2)), "one": np.float64(2)}
    save_pool(tmp_path / "a.npz", Pool.numbered(np.uint8(noise > 0)), extras)
    with np.load(tmp_path / "a.npz") as arrays:
        for name, array in {"structures": np.uint8(noise > 0), **extras}.items():
            assert_array_equal(arrays[name], array, strict=True)
        assert arrays.zip.getinfo("noise.npy").compress_type == zipfile.ZIP_STORED
        assert arrays.zip.getinfo("structures.npy").compress_size < noise.size / 4


def test_no_pickle_is_written_or_read(tmp_path):
    objects = np.array([{}, {}])
    with pytest.raises(ValueError, match="allow_pickle"):
        save_pool(tmp_path / "a.npz", POOLS[0], {"objects": objects})
    assert not list(tmp_path.iterdir())
    np.savez(tmp_path / "a.npz", ids=IDS, structures=objects)
    with pytest.raises(ValueError, match="allow_pickle"):
        load_pool(tmp_path / "a.npz")
