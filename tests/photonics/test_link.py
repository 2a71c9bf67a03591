"""When band edges are taken for the parts of the target, and what a network gains by them."""

import numpy as np
import pytest

from fewsim.cli.config import build
from fewsim.learning.contracts import Labels
from fewsim.learning.posterior import AffineLink
from fewsim.photonics.link import gap_parts

N = 40
RNG = np.random.default_rng(0)
GAPS = RNG.normal(-8, 6, (N, 9))
GAP = GAPS.max(axis=1).clip(0)
ROWS = np.arange(N)


def edges(gaps=GAPS):
    """Bands whose gap above band n is centred on n/10."""
    values = {"band1_min": np.zeros(len(gaps)), "band10_max": np.ones(len(gaps))}
    for band, gap in enumerate(gaps.T, start=1):
        values[f"band{band}_max"] = band / 10 * (1 - gap / 200)
        values[f"band{band + 1}_min"] = band / 10 * (1 + gap / 200)
    return values


@pytest.mark.parametrize("unit", [1, 0.01])
def test_the_parts_are_the_signed_gaps_in_the_targets_unit(unit):
    np.testing.assert_allclose(gap_parts(Labels(ROWS, unit * GAP, edges())), unit * GAPS)


def test_fewer_bands_rounded_edges_and_cells_without_gaps_have_parts():
    four = GAPS[:, :3]
    others = {name: values for name, values in edges(four).items() if "10" not in name}
    np.testing.assert_allclose(gap_parts(Labels(ROWS, four.max(axis=1).clip(0), others)), four)
    rounded = {name: values.round(3) for name, values in edges().items()}
    assert np.nanmean(abs(gap_parts(Labels(ROWS, GAP, rounded)) - GAPS)) < 0.2
    np.testing.assert_allclose(gap_parts(Labels(ROWS, 0 * GAP, edges(-abs(GAPS)))), -abs(GAPS))


def test_a_row_without_bands_or_with_a_wrong_target_has_no_parts():
    others = {name: np.where(ROWS < 10, np.nan, values) for name, values in edges().items()}
    parts = gap_parts(Labels(ROWS, GAP + 7 * (ROWS == 10), others))
    assert np.isnan(parts[:11]).all()
    np.testing.assert_allclose(parts[11:], GAPS[11:])


@pytest.mark.parametrize(
    "target", [edges()["band3_max"], GAPS[:, 0].clip(0), 0 * GAP, 2 * GAP, 1.0 * (GAP > 0)]
)
def test_another_target_has_no_parts(target):
    assert gap_parts(Labels(ROWS, target, edges())).shape == (N, 0)


def test_a_small_target_is_not_the_gap_of_cells_that_have_none():
    assert gap_parts(Labels(ROWS, np.full(N, 0.3), edges(-abs(GAPS)))).shape == (N, 0)


def test_labels_without_bands_have_no_parts():
    assert gap_parts(Labels(ROWS, GAP, {"seconds": GAP})).shape == (N, 0)


def test_the_default_network_follows_what_the_labels_hold(compose):
    model = build(compose("model=fourier_net", "model.steps=3", "target=gap")["model"])
    table = RNG.normal(size=(N, 54))

    def posterior(target, others):
        model.fit(table, Labels(ROWS, target, others), RNG)
        return model.posterior(table)

    assert posterior(GAP, edges()).mean.shape == (N, 9)
    alone = posterior(GAP, {})
    assert alone.mean.shape == (N, 1) and alone.link.is_censored(GAP).any()
    for other in (edges()["band3_max"], GAPS.max(axis=1)):
        assert isinstance(posterior(other, edges()).link, AffineLink)
