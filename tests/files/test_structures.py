import pickle
import re
import struct
import tracemalloc
import zipfile
import zlib
from contextlib import chdir

import h5py
import numpy as np
import pytest
import tifffile
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat

from fewsim.errors import InputError
from fewsim.files import folders, grids
from fewsim.files.structures import describe_reading, file_name, read_structures, write_structures
from fewsim.learning.pool import Pool

RANDOM = np.random.default_rng(0)
PHASES = RANDOM.integers(2, size=(3, 6, 7), dtype=np.uint8)
PHASES[1], PHASES[2] = 0, 1
VOLUME = RANDOM.integers(2, size=(5, 6, 7), dtype=np.uint8)
PERMITTIVITY = RANDOM.uniform(1, 20, size=(3, 6, 6))
IDS = ["007", "é", "long name"]


def assert_holds(pool, values, ids=None):
    assert_array_equal(pool.values, values, strict=True)
    assert list(pool.ids) == (ids or [str(row) for row in range(len(values))])


def painted(phases, dark, light):
    return Image.fromarray(np.array([dark, light], dtype=np.uint8)[phases])


def with_palette(phases):
    image = Image.fromarray(1 - phases)
    image.putpalette([255, 255, 255, 0, 0, 0])
    return image


IMAGES = {
    "0/1": Image.fromarray,
    "0/255": lambda x: painted(x, 0, 255),
    "1-bit": lambda x: Image.fromarray(x.astype(bool)),
    "16-bit": lambda x: Image.fromarray(x.astype(np.uint16) * 65535),
    "RGB": lambda x: painted(x, [0] * 3, [255] * 3),
    "RGBA": lambda x: painted(x, [0, 0, 0, 255], [255] * 4),
    "palette": with_palette,
    "labels 1/2": lambda x: painted(x, 1, 2),
    "greys": lambda x: painted(x, 40, 200),
    "colours": lambda x: painted(x, [68, 1, 84], [253, 231, 37]),
}


@pytest.mark.parametrize("saving", [".png", ".TIF", ".tiff tiff_lzw"])
@pytest.mark.parametrize("form", IMAGES)
def test_two_phase_images_are_the_same_however_saved(tmp_path, form, saving):
    suffix, _, compression = saving.partition(" ")
    for row, phases in enumerate(PHASES):
        IMAGES[form](phases).save(tmp_path / f"{row}{suffix}", compression=compression or None)
    assert_holds(read_structures(tmp_path), PHASES)


def test_a_folder_of_mixed_files_in_natural_order(tmp_path):
    ids = [f"s{number}" for number in range(4, 13)]
    for id_, form in zip(ids, list(IMAGES)[:7], strict=False):
        IMAGES[form](PHASES[0]).save(tmp_path / f"{id_}.png")
    np.save(tmp_path / "s11.npy", PHASES[0].astype(float))
    np.savetxt(tmp_path / "s12.txt", PHASES[0])
    np.save(tmp_path / "labels.npy", np.arange(9.0))
    (tmp_path / "old.png").mkdir()
    for name in ("._s4.png", "Thumbs.db", "README.txt", "labels.csv", "cache.dat"):
        (tmp_path / name).write_bytes(b"12 images\0\x81")
    (tmp_path / "empty.txt").touch()
    assert_holds(read_structures(tmp_path), PHASES[[0] * 9], ids)


def test_grey_images_stay_grey_even_where_one_has_two_levels(tmp_path, caplog):
    greys = np.stack([PHASES[0] * 255, np.arange(42, dtype=np.uint8).reshape(6, 7)])
    for row, grey in enumerate(greys):
        Image.fromarray(grey).save(tmp_path / f"{row}.png")
    assert_holds(read_structures(tmp_path), greys)
    assert "1.png has over two grey levels" in caplog.text


@pytest.mark.parametrize("suffix", [".npy", ".tif"])
def test_two_real_values_are_untouched(tmp_path, suffix):
    permittivity = np.array([1.0, 11.7])[PHASES]
    for row, cell in enumerate(permittivity):
        (np.save if suffix == ".npy" else tifffile.imwrite)(tmp_path / f"{row}{suffix}", cell)
    assert_holds(read_structures(tmp_path), permittivity)


@pytest.mark.parametrize("last", [[1, 2], [0.5, 300], [1, 2, 3]])
def test_each_file_is_read_once_whenever_it_turns_out_to_hold_no_phases(
    tmp_path, monkeypatch, last
):
    cells = [PHASES[0] + 1, PHASES[1] + 1, np.resize(last, (6, 7))]
    for row, cell in enumerate(cells):
        np.save(tmp_path / f"{row}.npy", cell)
    opened = []
    monkeypatch.setattr(folders, "read_grid", lambda p: opened.append(p) or grids.read_grid(p))
    assert_holds(read_structures(tmp_path), np.stack(cells))
    assert len(opened) == 3


def test_workers_in_another_folder_read_relative_paths(tmp_path, monkeypatch):
    def elsewhere(function, items, description):
        with chdir(tmp_path / "other"):
            return list(map(pickle.loads(pickle.dumps(function)), items))

    monkeypatch.setattr(folders, "parallel_map", elsewhere)
    monkeypatch.chdir(tmp_path)
    for folder, phases in (("cells", PHASES[0]), ("other/cells", PHASES[1])):
        (tmp_path / folder).mkdir(parents=True)
        np.save(f"{folder}/0.npy", phases)
    assert_holds(read_structures("cells"), PHASES[:1])
    (tmp_path / "cells" / "1.png").write_text("no image")
    with pytest.raises(InputError, match=r"^cells.1\.png: the file is damaged"):
        read_structures("cells")


def save_pages(path, **options):
    first, *others = (painted(page, 0, 255) for page in VOLUME)
    first.save(path, save_all=True, append_images=others, **options)


@pytest.mark.parametrize(
    "save",
    [
        save_pages,
        lambda path: save_pages(path, compression="tiff_lzw"),
        lambda path: tifffile.imwrite(path, VOLUME.astype(bool)),
        lambda path: tifffile.imwrite(path, VOLUME.astype(np.int64), compression="zlib"),
        lambda path: tifffile.imwrite(path, VOLUME * 255, imagej=True),
        lambda path: tifffile.imwrite(path, 255 - VOLUME * 255, photometric="miniswhite"),
        lambda path: tifffile.imwrite(path, np.repeat(VOLUME[..., None] * 255, 3, axis=-1)),
        lambda path: [tifffile.imwrite(path, page, append=True) for page in VOLUME],
    ],
)
def test_a_stack_is_one_3d_structure(tmp_path, save):
    save(tmp_path / "v.tif")
    assert_holds(read_structures(tmp_path / "v.tif"), VOLUME[None], ["v"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3 2\n0 1 1\n0 0 1\n", [[0, 1, 1], [0, 0, 1]]),
        ("3 2 0\n0 1 1 0 0 1", [[0, 1, 1], [0, 0, 1]]),
        ("3 2 1\r\n0\r\n1\r\n1\r\n0\r\n0\r\n1\r\n", [[0, 1, 1], [0, 0, 1]]),
        ("0 1 1\n0 0 1\n\n", [[0, 1, 1], [0, 0, 1]]),
        ("2 2 2\n0 1 0 0\n1 1 0 1\n", [[[0, 1], [0, 0]], [[1, 1], [0, 1]]]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_graspi_text(tmp_path, text, expected, encoding):
    (tmp_path / "m.txt").write_bytes(text.encode(encoding))
    for path in (tmp_path, tmp_path / "m.txt"):
        assert_holds(read_structures(path), np.array([expected], np.uint8), ["m"])


@pytest.mark.parametrize("values", [PHASES, PERMITTIVITY, PHASES.astype(np.float32)])
def test_npy_is_memory_mapped(tmp_path, values):
    np.save(tmp_path / "a.npy", values)
    pool = read_structures(tmp_path / "a.npy")
    assert isinstance(pool.values, np.memmap)
    assert_holds(pool, values)


@pytest.mark.parametrize(
    "stored",
    [PHASES * 255, PHASES > 0, PHASES.astype(">i8"), PHASES[:, None], np.asfortranarray(PHASES)],
)
def test_two_phase_arrays_are_the_same_however_saved(tmp_path, stored):
    np.savez(tmp_path / "a.npz", structures=stored, ids=np.arange(3.0))
    assert_holds(read_structures(tmp_path / "a.npz"), PHASES)


def test_an_npz_is_in_memory_once(tmp_path):
    values = np.ones((8000, 64, 64), np.uint8)
    np.savez_compressed(tmp_path / "a.npz", structures=values)
    tracemalloc.start()
    pool = read_structures(tmp_path / "a.npz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(pool) == 8000
    assert peak < 1.2 * values.nbytes


def test_hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["run/cells"], file["run/ids"], file["run/gap"] = PERMITTIVITY, IDS, np.ones(3)
    assert_holds(read_structures(tmp_path / "a.h5"), PERMITTIVITY, IDS)
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["fields"] = PERMITTIVITY
    with pytest.raises(InputError, match="name one array 'structures'"):
        read_structures(tmp_path / "a.h5")


def cell_array(items):
    return np.fromiter(items, object)[None]


def save_new_mat(path, variables):
    """MATLAB's version 7.3: HDF5 after 512 bytes, with reversed axes and cells as references."""

    def store(name, value):
        if isinstance(value, str):
            file[name] = np.array([[ord(letter)] for letter in value], np.uint16)
            file[name].attrs["MATLAB_class"] = np.bytes_("char")
        elif value.dtype == object:
            cells = [store(f"#refs#/{name}{at}", cell) for at, cell in enumerate(value.flat)]
            file[name] = np.array(cells, h5py.ref_dtype)[:, None]
        else:
            file[name] = value.T
        return file[name].ref

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            store(name, value)


@pytest.mark.parametrize("save", [savemat, save_new_mat])
def test_mat(tmp_path, save):
    def read(**variables):
        save(tmp_path / "a.mat", variables)
        return read_structures(tmp_path / "a.mat")

    counted_last = np.moveaxis(PHASES, 0, -1)
    assert_holds(read(eps=PERMITTIVITY), PERMITTIVITY)
    assert_holds(read(eps=np.moveaxis(PERMITTIVITY, 0, -1), gap=np.ones((1, 3))), PERMITTIVITY)
    assert_holds(read(structures=counted_last, ids=cell_array(IDS)), PHASES, IDS)
    assert_holds(read(structures=PHASES, ids=np.array([[0.0, 1, 2]])), PHASES)
    assert_holds(read(images=cell_array(PHASES)), PHASES)
    for ambiguous in (counted_last, np.ones((4, 4, 4))):
        with pytest.raises(InputError, match="either the first or the last axis"):
            read(structures=ambiguous)


def png_that_declares(side):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0), b"IDAT"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def npz_that_declares(path, shape):
    with zipfile.ZipFile(path, "w") as archive, archive.open("structures.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(member, header)


def hdf5_that_declares(path, shape):
    with h5py.File(path, "w") as file:
        file.create_dataset("structures", shape, "f8", chunks=True)


def tiff_that_declares(path, side):
    tifffile.imwrite(path, PHASES[0], metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages.first.tags[tag].overwrite(side)


BAD_FILES = [
    ("a.npz", lambda path: None, "no such file"),
    ("a.npz", lambda path: path.touch(), "empty"),
    ("a", lambda path: path.mkdir(), "no structures"),
    ("a.jpg", lambda path: path.write_text("x"), "read from a folder or"),
    ("a.npz", lambda path: np.savez(path, x=PHASES), "no array 'structures' among 'x'"),
    ("a.npz", lambda path: np.savez(path, structures=cell_array(PHASES)), "pickled"),
    ("a.npy", lambda path: np.save(path, cell_array(PHASES)), "Python objects"),
    ("a.npz", lambda path: np.savez(path, structures=PHASES, ids=[1, 2]), "2 ids for 3"),
    ("a.npz", lambda path: np.savez(path, structures=PHASES, ids=[1, 2, 1]), "repeat: '1'"),
    ("a.npz", lambda path: np.savez(path, structures=PHASES[:0]), "shape"),
    ("a.npy", lambda path: np.save(path, np.ones(5)), "2 or 3 axes"),
    ("a.npy", lambda path: np.save(path, PHASES * 1j), "real numbers"),
    ("a.npy", lambda path: np.save(path, np.array([1, np.nan])[PHASES[1:]]), "'1' holds NaN"),
    ("a.txt", lambda path: path.write_text("3 2\n0 1 1\n0 1"), "6 values, but 5 follow"),
    ("a.txt", lambda path: path.write_text("0 1 1\n0 1"), "from 2 to 3 values"),
    ("a.png", lambda path: painted(PHASES[0], [0] * 4, [0, 0, 0, 255]).save(path), "transparent"),
    ("a.png", lambda path: IMAGES["colours"](PHASES[1]).save(path), "exactly two"),
    ("a.txt", lambda path: path.write_text("9999 9999 9999\n0"), "limit"),
    ("a.png", lambda path: path.write_bytes(png_that_declares(12_000)), "limit"),
    ("a.png", lambda path: path.write_bytes(png_that_declares(10**6)), "limit"),
    ("a.tif", lambda path: tiff_that_declares(path, 60_000), "limit"),
    ("a.npz", lambda path: npz_that_declares(path, (10**6, 512, 512)), "limit"),
    ("a.npz", lambda path: npz_that_declares(path, (10**7, 2, 2)), "limit"),
    ("a.h5", lambda path: hdf5_that_declares(path, (10**6, 512, 512)), "limit"),
    ("a.h5", lambda path: hdf5_that_declares(path, (10**8, 2, 2)), "limit"),
    ("a.h5", lambda path: hdf5_that_declares(path, (1, 1024, 1024, 1024)), "limit"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "save", "cause"), BAD_FILES)
def test_a_bad_file_is_one_line_with_its_name_and_takes_no_memory(tmp_path, name, save, cause):
    save(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=rf"^{re.escape(str(tmp_path / name))}: .*{cause}.*\Z"):
            read_structures(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", lambda path: np.save(path, PERMITTIVITY)),
        ("a.npz", lambda path: np.savez(path, structures=PERMITTIVITY)),
        ("a.mat", lambda path: savemat(path, {"structures": PERMITTIVITY})),
        ("a.h5", lambda path: hdf5_that_declares(path, (3, 4, 4))),
        ("a.png", lambda path: IMAGES["RGB"](PHASES[0]).save(path)),
        ("a.tif", save_pages),
        ("a.tif", lambda path: save_pages(path, compression="tiff_lzw")),
        ("a.tif", lambda path: tifffile.imwrite(path, np.tile(VOLUME, (1, 9, 9)), imagej=True)),
    ],
)
@pytest.mark.parametrize("kept", [0.02, 0.4, 0.6])
def test_a_truncated_file_is_refused(tmp_path, name, save, kept):
    save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"{name}: .*\Z"):
        read_structures(path)


def test_a_wrong_shape_in_a_folder_names_both_files(tmp_path):
    np.save(tmp_path / "a.npy", PHASES[0])
    np.save(tmp_path / "b.npy", PHASES[0].T)
    with pytest.raises(InputError, match=r"b\.npy: its shape is \(7, 6\), but a\.npy has \(6, 7\)"):
        read_structures(tmp_path)


def test_describe_reading():
    assert describe_reading(Pool.numbered(PHASES[1:])) == (
        "2 structures of 6 x 7 (axis 0: rows, axis 1: columns); "
        "phases 0 (dark) and 1 (light), 50.0% of phase 1"
    )
    assert describe_reading(Pool.numbered(VOLUME[None] + 1.5)).endswith("values from 1.5 to 2.5")
    assert describe_reading(Pool.numbered(PHASES[1:] * 1.0)).endswith("50.0% of phase 1")
    assert describe_reading(Pool.numbered(np.arange(3)[None, None] / 2)).endswith("from 0 to 1")


@pytest.mark.parametrize("name", ["out.npz", "out"])
def test_written_structures_are_read_back(tmp_path, name):
    ids = ["../x", "a/b", "CON", "Ab", "ab", ".hidden", "-rf", "é+%41", "007", "a.b"]
    pool = Pool(ids, RANDOM.uniform(size=(10, 3, 4, 5)))
    write_structures(pool, tmp_path / name)
    again = read_structures(tmp_path / name)
    assert_holds(again.take(again.rows(ids)), pool.values, ids)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@given(st.sets(st.text("aA./\\~ -é", max_size=3) | st.text(), min_size=2))
@example({"con", "CON", "nul.txt", "com1", "a.", "a", "x" * 300, "x" * 301, "a\n"})
def test_file_names_are_safe_and_distinct(ids):
    names = [file_name(id_) for id_ in ids]
    assert len({name.casefold() for name in names}) == len(ids)
    for name in names:
        assert re.fullmatch(r"(?![.-])[\w.+~-]{1,240}(?<!\.)", name, re.ASCII)
        assert name.split(".")[0].lower() not in ("con", "nul", "com1")


@pytest.mark.parametrize("id_", ["007", "sample_12", "run-1.5", "console"])
def test_a_harmless_id_is_its_own_file_name(id_):
    assert file_name(id_) == id_
