import math

import numpy as np
import pytest

from fewsim import options
from fewsim.errors import InputError

NOT_NUMBERS = [True, np.True_, "3", None, [3], 3j, math.nan, math.inf, np.arange(3)]


@pytest.mark.parametrize("value", [5, 5.0, np.uint8(5), np.float32(5)])
def test_numbers_come_back_as_plain_python(value):
    assert repr(options.whole_number("n", value, 5, 5)) == "5"
    assert repr(options.number("x", value, 5, 5)) == "5.0"


def test_a_seed_may_be_larger_than_any_float():
    assert options.whole_number("seed", 10**400, least=0) == 10**400


@pytest.mark.parametrize("value", [*NOT_NUMBERS, 0, 10, 2.5])
def test_what_is_no_whole_number_in_range_is_refused(value):
    with pytest.raises(InputError, match="n must be a whole number from 1 to 9, not"):
        options.whole_number("n", value, 1, 9)


@pytest.mark.parametrize("value", NOT_NUMBERS)
def test_what_is_no_number_is_refused(value):
    with pytest.raises(InputError, match="x must be a finite number, not"):
        options.number("x", value)


def test_only_least_and_most_include_their_bound():
    assert options.number("x", 0, least=0, below=1) == 0
    assert options.number("x", 1, above=0, most=1) == 1
    with pytest.raises(InputError, match="that is at least 0 and below 1, not 1"):
        options.number("x", 1, least=0, below=1)
    with pytest.raises(InputError, match="that is above 0 and at most 1, not 0"):
        options.number("x", 0, above=0, most=1)


def test_flags_and_choices_come_back_clean():
    assert [repr(options.flag("on", value)) for value in (1, np.False_)] == ["True", "False"]
    assert repr(options.choice("kind", np.str_("b"), "a", "b")) == "'b'"


@pytest.mark.parametrize("value", ["false", 2, None, [True], np.arange(2)])
def test_other_flags_and_choices_are_refused(value):
    with pytest.raises(InputError, match="on must be true or false"):
        options.flag("on", value)
    with pytest.raises(InputError, match="kind must be one of a, b"):
        options.choice("kind", value, "a", "b")


@pytest.mark.parametrize(
    ("value", "entries"),
    [((1, 2), [1, 2]), (np.arange(2), [0, 1]), (3, [3]), (np.array(3), [3]), ("ab", ["ab"])],
)
def test_any_sequence_is_a_list_and_a_single_value_may_be(value, entries):
    assert options.items("shape", value, 1, 2, or_single=True) == entries


@pytest.mark.parametrize("value", [[], 7, [1, 2, 3, 4], {1: 2, 3: 4}])
def test_what_is_no_list_of_that_length_is_refused(value):
    with pytest.raises(InputError, match="shape must be a list of 1 to 3 entries"):
        options.items("shape", value, 1, 3)
