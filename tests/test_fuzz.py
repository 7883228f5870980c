import pytest

import fuzz


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_mutated_input_gives_a_result_or_a_clear_error(target, tmp_path):
    run = fuzz.TARGETS[target](tmp_path)
    # Some are read and some are refused, or else the mutations reach nothing.
    assert {fuzz.attempt(run, seed) for seed in range(40 if target == "weights" else 250)} == {
        True,
        False,
    }
