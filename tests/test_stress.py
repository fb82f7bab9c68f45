"""A quick slice of `make stress`."""

import pytest
from stress import check_case


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_cases(first):
    for seed in range(first, first + 50):
        check_case(seed)
