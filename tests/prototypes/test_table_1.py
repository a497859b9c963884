"""One step on a line, worked out on paper: x = 0, A at 1, B at −1.2, a rate of 0.1."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lvqkit

LABELS = {"a": [0, 1], "b": [1, 0], "c": [0, 0], "d": [1, 1]}  # x has class 0
KAPPA = 0.3
# d_A = 1 and d_B = 1.44, so μ = −0.44 / 2.44, where the sigmoid's slope is 0.247979.
K_A, K_B = 0.247979 * 1.44 / 2.44**2, 0.247979 / 2.44**2
ONE = {"a": (1, 0), "b": (-1, 0), "c": (1, 0), "d": (-1, 0)}
THREE = {"a": (1, -1), "b": (-1, 1), "c": (KAPPA, KAPPA), "d": (0, 0)}
GENERALIZED = {"a": (K_A, -K_B), "b": (-K_A, K_B), "c": (0, 0), "d": (0, 0)}
TABLE = {
    "LVQ1": ONE,
    "OLVQ1": ONE,
    "LVQ2": {"a": (1, -1), "b": (0, 0), "c": (0, 0), "d": (0, 0)},
    "LVQ21": {"a": (1, -1), "b": (-1, 1), "c": (0, 0), "d": (0, 0)},
    "LVQ3": THREE,
    "OLVQ3": THREE,
    "RLVQ": ONE,
    "DSLVQ": THREE,
    "GLVQ": GENERALIZED,
    "GRLVQ": GENERALIZED,
}


def one_step(name, case, a=(1.0,), b=(-1.2,), **parameters):
    d = len(a)
    model = getattr(lvqkit, name)(
        init=([a, b, [50] * d, [-60] * d], [*LABELS[case], 0, 1]),
        n_steps=1,
        learning_rate=0.1,
        shuffle=False,
    )
    wanted = {"kappa": KAPPA, "window": 0.2, "solver": "online", "variant": "table"} | parameters
    model.set_params(**{key: wanted[key] for key in wanted.keys() & model.get_params().keys()})
    return model.fit([[0.0] * d, [9.0] * d], [0, 1])


def moved(nu_a, nu_b, b=-1.2):
    return [1 - 0.1 * nu_a, b - 0.1 * nu_b * b, 50, -60]


@pytest.mark.parametrize("case", "abcd")
@pytest.mark.parametrize("name", TABLE)
def test_each_cell_moves_the_two_nearest_by_its_factors(name, case):
    assert_allclose(one_step(name, case).prototypes_[:, 0], moved(*TABLE[name][case]), atol=1e-7)


@pytest.mark.parametrize(("case", "factors"), [("a", (0, 0)), ("b", (-1, 1))])
def test_kohonens_lvq2_corrects_a_wrong_winner(case, factors):
    assert lvqkit.LVQ2().variant == "kohonen"
    assert_allclose(one_step("LVQ2", case, variant="kohonen").prototypes_[:, 0], moved(*factors))


@pytest.mark.parametrize("name", ["LVQ2", "LVQ21", "LVQ3", "OLVQ3", "DSLVQ", "GLVQ", "GRLVQ"])
def test_the_window_ends_at_the_ratio_of_distances_that_s_sets(name):
    # s = 0.2 puts the edge at |x − w_B| = 1.2 / 0.8.
    assert one_step(name, "a", b=(-1.49,)).prototypes_[0, 0] < 1
    assert one_step(name, "a", b=(-1.51,)).prototypes_[0, 0] == 1


@pytest.mark.parametrize("name", ["LVQ3", "OLVQ3", "DSLVQ"])
def test_case_c_has_no_window(name):
    assert_allclose(one_step(name, "c", b=(-5.0,)).prototypes_[:, 0], moved(KAPPA, KAPPA, b=-5))


@pytest.mark.parametrize(("case", "rate"), [("a", 0.1 / 1.1), ("b", 0.1)])
def test_olvq1_lowers_a_right_winners_rate_and_caps_a_wrong_ones(case, rate):
    assert_allclose(one_step("OLVQ1", case).learning_rates_, [rate, 0.1, 0.1, 0.1])


def relevances(name, case, rate):
    return one_step(name, case, a=(1.0, 0.0), b=(0.0, 1.2), relevance_rate=rate).relevances_


@pytest.mark.parametrize(("case", "change"), [("a", -0.1), ("b", 0.1)])
def test_rlvq_lowers_the_relevance_of_a_right_winners_misfit(case, change):
    expected = np.array([0.5**0.5 + change, 0.5**0.5])
    assert_allclose(relevances("RLVQ", case, 0.1), expected / expected.sum())


def test_rlvq_stops_a_relevance_at_zero():
    assert_allclose(relevances("RLVQ", "a", 5.0), [0, 1])


@pytest.mark.parametrize(
    ("case", "expected"), [("a", [4 / 9, 5 / 9]), ("b", [5 / 9, 4 / 9]), ("c", [0.5, 0.5])]
)
def test_dslvq_favours_the_feature_in_which_the_right_prototype_is_nearer(case, expected):
    # h° = ±(−0.5, 0.5), so r = 0.9 × 0.5 ∓ 0.05.
    assert_allclose(relevances("DSLVQ", case, 0.1), expected)


@pytest.mark.parametrize(("case", "zeta"), [("a", 1), ("b", -1), ("c", 0), ("d", 0)])
def test_grlvq_follows_the_gradient_of_its_cost(case, zeta):
    # r = 1/√2, so the bracket is ±√2 × (1.44, −1.44) / 2.44².
    expected = 0.5**0.5 - 0.1 * zeta * 2**0.5 * K_A * np.array([1, -1])
    assert_allclose(relevances("GRLVQ", case, 0.1), expected / expected.sum(), atol=1e-7)
