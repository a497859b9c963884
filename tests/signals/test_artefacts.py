from itertools import groupby

import numpy as np
import pytest

from lvqkit.signals import Artefact, find_artefacts


def noise(n=1024):
    return np.random.default_rng(0).normal(0, 20, n)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_missing_sample_marks_the_segment(value):
    x = noise()
    x[-1] = value
    assert find_artefacts(x, 128) == Artefact.MISSING


def test_half_a_second_of_one_value_is_flat_and_a_sample_less_is_not():
    x = np.stack([noise(), noise()])
    x[0, -64:] = x[1, -63:] = 1.5
    assert find_artefacts(x, 128).tolist() == [Artefact.FLAT, Artefact.NONE]


def test_a_constant_segment_is_flat_however_short():
    assert find_artefacts(np.ones(8), 128) == Artefact.FLAT


def test_brief_visits_to_the_recorders_limits_add_up():
    x = noise().clip(-40, 40)
    assert find_artefacts(x, 128, (-40, 40)) == Artefact.CLIPPED
    assert find_artefacts(x, 128, (40, -40)) == Artefact.CLIPPED
    assert find_artefacts(x, 128, (-500, 500)) == Artefact.NONE


def test_a_range_fitted_to_the_data_is_no_clipping():
    x = noise()
    assert find_artefacts(x, 128, (x.min(), x.max())) == Artefact.NONE


def test_the_coarse_search_finds_what_a_look_at_every_sample_finds():
    rng = np.random.default_rng(1)
    for _ in range(300):
        x = np.repeat(rng.integers(0, 9, 12), rng.geometric(0.15, 12)).astype(float)
        runs = [(value, len(list(run))) for value, run in groupby(x)]
        expected = Artefact.NONE
        if any(n >= min(len(x), 25) for _, n in runs):
            expected = Artefact.FLAT
        elif any(n >= 5 and value in (x.min(), x.max()) for value, n in runs):
            expected = Artefact.CLIPPED
        assert find_artefacts(x, 50) == expected
