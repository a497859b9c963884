import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from lvqkit import GAOLVQ1, OLVQ1, resumable
from lvqkit.prototypes import genetic
from tests.prototypes.data import clouds


def small(**changes):
    settings = {"population": 12, "generations": 6, "n_jobs": 1, "random_state": 0}
    return GAOLVQ1(8, **settings | changes)


@pytest.fixture
def heats(monkeypatch):
    """The generation of each heat that ran. Ctrl-C comes once, at the first of generation 4."""
    seen, run_heat = [], genetic.run_heat

    def counted(heat, *shared):
        seen.append(heat[0])
        if heat[0] == 4 and seen.count(4) == 1:
            raise KeyboardInterrupt
        return run_heat(heat, *shared)

    monkeypatch.setattr(genetic, "run_heat", counted)
    return seen


@pytest.mark.parametrize("changes", [{}, {"racing": False}, {"fitness": "test", "cv": 2}], ids=str)
def test_the_search_finds_two_features_that_matter_only_together(changes):
    X = np.random.default_rng(0).normal(size=(1000, 16))
    y = X[:, 3] * X[:, 11] > 0
    model = small(population=24, generations=20, **changes).fit(X[:500], y[:500])
    plain = OLVQ1(8, random_state=0).fit(X[:500], y[:500])
    assert set(np.argsort(model.relevances_)[-2:]) == {3, 11}
    assert model.score(X[500:], y[500:]) > plain.score(X[500:], y[500:]) + 0.1
    assert model.history_["mean_error"][-1] < model.history_["mean_error"][0]
    assert model.relevances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("racing", [False, True])
def test_the_result_does_not_depend_on_the_jobs(racing):
    one, two = (small(n_jobs=n, racing=racing).fit(*clouds()) for n in (1, 2))
    assert_array_equal(one.relevances_, two.relevances_)
    assert_array_equal(one.prototypes_, two.prototypes_)


def test_an_interrupted_search_goes_on_to_the_same_result(tmp_path, heats):
    with pytest.raises(KeyboardInterrupt), resumable(tmp_path / "work"):
        small().fit(*clouds())
    with resumable(tmp_path / "work"):
        resumed = small().fit(*clouds())
    assert heats.count(3) == 3
    assert not (tmp_path / "work").exists()
    assert_array_equal(resumed.relevances_, small().fit(*clouds()).relevances_)


def test_a_checkpoint_of_other_data_is_not_used(tmp_path, heats):
    with pytest.raises(KeyboardInterrupt):
        small(checkpoint=tmp_path).fit(*clouds())
    small(checkpoint=tmp_path).fit(*clouds(seed=1))
    assert heats.count(0) == 6


@pytest.mark.parametrize(("tie", "axis"), [("channel", 1), ("band", 0)])
def test_tied_features_share_a_weight(tie, axis):
    X, y = clouds()
    names = [f"{channel}_{band}Hz" for channel in ("C3", "O1", "O2") for band in (2, 4, 6, 8)]
    grid = small(tie=tie).fit(pd.DataFrame(X, columns=names), y).relevances_.reshape(3, 4)
    assert not np.ptp(grid, axis=axis).any()
    assert np.ptp(grid) > 0


def test_fitness_by_subject_is_not_fooled_by_recognising_the_subject():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(30), 10)
    X, y = rng.normal(size=(30, 40))[subjects] + 0.05 * rng.normal(size=(300, 40)), subjects % 2
    model = small(fitness="test").set_params(n_prototypes=100)
    assert model.fit(X, y).history_["mean_error"].mean() < 0.1
    assert model.fit(X, y, groups=subjects).history_["mean_error"].mean() > 0.3
