import io

import numpy as np
import pytest

from fewsim.errors import InputError
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.figures import band_diagram, symmetry_copies
from fewsim.photonics.oracle import TMBands


def test_the_shading_is_the_oracles_gap():
    cell = np.ones((32, 32))
    cell[:9, :13] = 12
    values, figure = TMBands().simulate(cell), band_diagram(cell)
    axes = figure.axes[1]
    (shading,) = axes.patches
    span = shading.get_y(), shading.get_y() + shading.get_height()
    assert span == pytest.approx((values["band1_max"], values["band2_min"]))
    assert f"{values['gap']:.2f}%" in axes.get_title()
    assert len(axes.lines) == 10
    assert axes.lines[0].get_ydata().max() == pytest.approx(values["band1_max"], rel=1e-3)
    figure.savefig(io.BytesIO())


def test_no_gap_no_shading():
    axes = band_diagram(np.ones((16, 16))).axes[1]
    assert not axes.patches
    assert "No TM gap" in axes.get_title()


def test_the_copies_differ_but_share_their_bands():
    figure = symmetry_copies(LevelSetCells().generate(1, 0).values)
    copies = [np.asarray(axes.images[0].get_array()) for axes in figure.axes if axes.images]
    assert len({copy.tobytes() for copy in copies}) == 7
    tops = [TMBands("paper").simulate(copy)["band4_max"] for copy in copies]
    np.testing.assert_allclose(tops, tops[0], rtol=1e-4)


def test_a_phase_map_is_no_cell():
    with pytest.raises(InputError, match="positive"):
        band_diagram(np.eye(16))
