import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from fewsim.errors import InputError
from fewsim.learning.splits import paper_split, random_split


@pytest.mark.parametrize("seed", [0, 7])
def test_the_paper_split_follows_the_authors_recipe(seed):
    training, test = train_test_split(np.arange(1708), test_size=0.2, random_state=seed)
    stream = np.random.RandomState(seed)
    picks = training[stream.choice(1366, 10, replace=False)].tolist()
    for _ in range(50):
        remaining = training[~np.isin(training, picks)]
        picks.append(remaining[stream.choice(len(remaining), 1, replace=False)].item())
    split = paper_split(1708, 0.2, seed, initial=10)
    assert split.test.tolist() == test.tolist()
    assert split.candidates[:60].tolist() == picks
    assert sorted(split.candidates) == sorted(training)


@pytest.mark.parametrize("size, count", [(0, 0), (0.0, 0), (0.07, 7), (1, 1), (30, 30)])
def test_the_test_size_is_a_count_or_a_fraction(size, count):
    split = random_split(100, size, seed=0)
    assert len(split.test) == count
    assert sorted([*split.test, *split.candidates]) == list(range(100))


@pytest.mark.parametrize("size", [-1, 2.5, 100, "many", None, float("nan")])
def test_a_bad_test_size_is_refused(size):
    with pytest.raises(InputError, match="test_size"):
        random_split(100, size, seed=0)


@given(seed=st.integers(0, 1000), n_groups=st.integers(2, 30))
def test_no_group_lies_on_both_sides(seed, n_groups):
    groups = np.arange(90) % n_groups
    split = random_split(90, 0.2, seed, groups)
    assert 18 <= len(split.test) < 18 + 90 / n_groups + 1
    assert len(split.test) + len(split.candidates) == 90
    assert not set(groups[split.test]) & set(groups[split.candidates])
