import numpy as np
import pytest

from fewsim.errors import InputError
from fewsim.microstructure.phases import phase_indices

PATTERN = np.array([[0, 1, 1], [1, 0, 0]])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, ">i4", np.float16, np.float64])
@pytest.mark.parametrize("white", [1, 255])
def test_any_dtype_and_black_and_white_give_the_same_phases(dtype, white):
    phases = phase_indices(np.asfortranarray((PATTERN * white).astype(dtype)), 2)
    assert phases.dtype == np.uint8
    assert phases.flags.c_contiguous
    np.testing.assert_array_equal(phases, PATTERN)


def test_an_all_white_image_is_phase_one():
    np.testing.assert_array_equal(phase_indices(np.full((2, 2, 2), 255), 2), np.ones((2, 2, 2)))


@pytest.mark.parametrize(
    ("structure", "n_phases", "found"),
    [
        (PATTERN * 0.5, 2, "0.5"),
        (PATTERN + 1, 2, "'2'"),
        (PATTERN - 1, 2, "-1"),
        (PATTERN * 256, 2, "256"),
        (PATTERN * 255, 3, "255"),
        ([[0, 1, 255]], 2, "255"),
        ([[0, 128, 255]], 2, "128"),
        ([[0, np.nan]], 2, "nan"),
        ([[0, np.inf]], 2, "inf"),
        ([["0", "1"]], 2, "type"),
        ([0, 1], 2, "shape"),
        (np.zeros((0, 3)), 2, "shape"),
    ],
)
def test_anything_else_is_refused_with_what_was_found(structure, n_phases, found):
    with pytest.raises(InputError, match=found):
        phase_indices(structure, n_phases)
