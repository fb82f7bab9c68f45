"""A quick slice of `make stress`."""

import pytest
from stress import check_case


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_cases(first):
    for seed in range(first, first + 50):
        check_case(seed)


@pytest.mark.parametrize("seed", [11469, 17425])
def test_a_state_ruled_out_beyond_the_look_ahead_is_zero(seed):
    check_case(seed)
