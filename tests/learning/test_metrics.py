import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from fewsim.learning.metrics import spearman


@given(st.integers(0, 10**6), st.integers(2, 50))
def test_spearman_agrees_with_scipy_on_ties(seed, levels):
    first, second = np.random.default_rng(seed).integers(levels, size=(2, 60)).astype(float)
    assert spearman(first, second) == pytest.approx(spearmanr(first, second).statistic)
