import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import pdist

from lvqkit.signals import SWAY_MEASURES, cop_from_corners, cop_from_moments, sway_measures


def measures(path, rate=100):
    return dict(zip(SWAY_MEASURES, sway_measures(path, rate), strict=True))


def test_five_turns_of_a_circle_in_ten_seconds_give_the_values_worked_on_paper():
    n, r = 10_000, 2
    angle = np.linspace(0, 10 * np.pi, n, endpoint=False)
    found = measures([7 + r * np.cos(angle), r * np.sin(angle)], rate=1000)
    plane = [r, r, 2 * r, 10 * np.pi * r, np.pi * r, 0.5]
    axis = [2 * r / np.pi, r / 2**0.5, 2 * r, 20 * r, 2 * r, np.pi / (4 * 2**0.5)]
    ellipse = stats.chi2.ppf(0.95, 2) * r**2 / 2
    fractal = np.log(n) / np.log(n * 2 * np.array([r, ellipse**0.5]) / plane[3])
    areas = [np.pi * r**2, np.pi * ellipse, np.pi * r**2 / 2]
    assert len(found) == 23
    expected = [*np.column_stack([plane, axis, axis]).ravel(), *areas, *fractal]
    assert_allclose(list(found.values()), expected, rtol=1e-3)


def test_the_range_is_the_greatest_distance_between_two_points():
    path = np.random.default_rng(0).normal(size=(2, 500)).cumsum(axis=1)
    assert measures(path)["range"] == pytest.approx(pdist(path.T).max())
    assert measures([[0, 3, 6], [0, -4, -8]])["range"] == pytest.approx(10)


def test_a_path_with_a_missing_sample_gives_nan_and_leaves_the_others():
    paths = np.random.default_rng(0).normal(size=(2, 2, 50))
    paths[0, 1, 3] = np.nan
    assert np.isfinite(sway_measures(paths, 10)).sum(axis=1).tolist() == [0, 23]


def test_a_load_on_one_sensor_puts_the_centre_on_its_corner():
    forces = np.column_stack([np.eye(4) * 700, np.zeros(4)])
    expected = [[-20, 20, -20, 20, np.nan], [10, 10, -10, -10, np.nan]]
    assert_allclose(cop_from_corners(forces, (40, 20)), expected)


def test_forces_and_moments_give_the_published_centre_of_pressure(data_folder):
    trial = pd.read_csv(data_folder / "balance" / "BDS00001_all_columns.txt", sep="\t")
    found = 100 * cop_from_moments(trial["Fz[N]"], trial["Mx[Nm]"], trial["My[Nm]"])
    assert_allclose(found.T, trial[["COPx[cm]", "COPy[cm]"]], atol=1e-5)


def test_velocity_and_ellipse_area_are_the_published_ones_on_all_trials(data_folder):
    published = pd.read_csv(data_folder / "balance" / "published_measures.csv")
    assert len(published) == 200
    for trial, area, velocity in published.itertuples(index=False):
        path = pd.read_csv(data_folder / "balance" / f"{trial}.tsv.gz", sep="\t").to_numpy().T[1:]
        found = measures(path)
        assert_allclose(
            [found["ellipse_area"], found["mean_velocity"]], [area, velocity], rtol=1e-6
        )
