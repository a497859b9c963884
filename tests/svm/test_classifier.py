import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_kernels
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from lvqkit.runtime.errors import InputError
from lvqkit.svm import SVM
from tests.svm.cases import blobs


def assert_agrees(X, y, sample_weight=None, atol=0.01, cache_size=1024, **settings):
    ours = SVM(decision_function_shape="ovo", cache_size=cache_size, **settings)
    theirs = SVC(decision_function_shape="ovo", tol=1e-6, **settings)
    ours.fit(X, y, sample_weight), theirs.fit(X, y, sample_weight)
    assert ours.converged_
    np.testing.assert_allclose(
        ours.decision_function(X), theirs.decision_function(X), atol=atol, rtol=atol
    )


@parametrize_with_checks([SVM(), SVM(kernel="linear")])
def test_the_estimator_contract_holds(estimator, check):
    check(estimator)


def test_two_points_give_the_machine_worked_out_on_paper():
    model = SVM(kernel="linear", C=10).fit([[1.0], [5.0]], ["low", "high"])
    assert model.coef_[0, 0] == pytest.approx(-0.5)
    assert model.intercept_[0] == pytest.approx(1.5)
    assert model.dual_coef_[0] == pytest.approx([-0.125, 0.125])


@pytest.mark.parametrize("C", [1e-3, 1, 100, 1e4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(("n", "n_classes"), [(70, 2), (120, 4)])
def test_decision_values_are_those_of_libsvm(kernel, C, n, n_classes):
    # LIBSVM rounds the kernel to float32, which a large C magnifies. These products are exact.
    X, y = blobs(n, n_classes=n_classes)
    assert_agrees(np.round(X * 256) / 256, y, kernel=kernel, C=C, coef0=1.0)


@pytest.mark.parametrize("C", [1, 1e4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_badly_scaled_data_reach_the_optimum_by_the_duality_gap(kernel, C):
    X, y = load_breast_cancer(return_X_y=True)
    model = SVM(kernel=kernel, C=C).fit(X, y)
    coef, vectors = model.dual_coef_[0], model.support_vectors_
    K = pairwise_kernels(X, vectors, kernel, filter_params=True, gamma=model.gamma_, coef0=0)
    squared_norm = coef @ K[model.support_] @ coef
    slack = np.maximum(0, 1 - (2 * y - 1) * (K @ coef + model.intercept_))
    assert np.abs(coef).max() <= C
    assert coef.sum() == pytest.approx(0, abs=1e-9 * C)
    primal, dual = squared_norm / 2 + C * slack.sum(), np.abs(coef).sum() - squared_norm / 2
    assert primal == pytest.approx(dual, rel=1e-3)


@pytest.mark.parametrize("n_features", [3, 40])
def test_shrinking_reaches_the_solution_of_a_full_cache(n_features):
    X, y = blobs(4000, n_features, spread=1.7 / np.sqrt(n_features))
    full, shrunk = (SVM(cache_size=size).fit(X, y).decision_function(X) for size in (100, 0.5))
    np.testing.assert_allclose(shrunk, full, atol=5e-3)


@pytest.mark.parametrize("cache_size", [1024, 1, 0.001])
@pytest.mark.parametrize(("kernel", "C"), [("rbf", 1), ("rbf", 300), ("poly", 1), ("linear", 0.1)])
def test_working_sets_give_the_same_values_with_any_cache(kernel, C, cache_size):
    assert_agrees(*blobs(1500, 6, spread=1.2), kernel=kernel, C=C, cache_size=cache_size, atol=0.02)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
@pytest.mark.parametrize("settings", [{}, {"C": 100}, {"gamma": 1.0}, {"kernel": "poly"}])
def test_unscaled_data_give_the_values_of_libsvm(load, settings):
    assert_agrees(*load(return_X_y=True), **settings)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n", [100, 1500])
def test_an_offset_of_a_million_changes_nothing(kernel, n):
    X, y = blobs(n, n_classes=3)
    plain = SVM(kernel=kernel, tol=1e-5).fit(X, y).decision_function(X)
    shifted = SVM(kernel=kernel, tol=1e-5).fit(X + 1e6, y).decision_function(X + 1e6)
    np.testing.assert_allclose(shifted, plain, atol=1e-3)


def test_a_far_outlier_costs_the_other_samples_no_digits():
    X, y = blobs(300)
    near, far = X.copy(), X.copy()
    near[0, 0], far[0, 0] = 100, 1e12
    expected = SVC(gamma=0.3, tol=1e-6).fit(near, y).decision_function(near)
    np.testing.assert_allclose(
        SVM(gamma=0.3).fit(far, y).decision_function(far), expected, atol=5e-3
    )


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0}])
def test_class_weights_act_as_in_libsvm(class_weight):
    assert_agrees(*blobs(n_classes=3), class_weight=class_weight)


def test_sample_weights_act_as_in_libsvm():
    assert_agrees(*blobs(), np.random.default_rng(0).uniform(0.1, 4, 120), gamma=0.3)


def test_support_indexes_the_given_rows_where_some_have_no_weight():
    X, y = blobs()
    model = SVM().fit(X, y, np.arange(120) % 2)
    assert np.all(model.support_ % 2 == 1)
    np.testing.assert_array_equal(model.support_vectors_, X[model.support_])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_and_scores_have_the_layout_of_svc(n_classes):
    X, y = blobs(n_classes=n_classes)
    ours, theirs = (kind(kernel="linear", tol=1e-7).fit(X, y) for kind in (SVM, SVC))
    for name in ("support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_", "coef_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(("n", "C"), [(200, 1), (200, 1e4), (1600, 1), (1600, 100)])
def test_the_sigmoid_kernel_ends_at_an_error_no_worse_than_that_of_libsvm(n, C):
    X, y = blobs(n + 2000, 8, spread=0.6)
    ours, theirs = (kind(kernel="sigmoid", C=C).fit(X[:n], y[:n]) for kind in (SVM, SVC))
    assert ours.converged_
    assert ours.score(X[n:], y[n:]) >= theirs.score(X[n:], y[n:]) - 0.005


@pytest.mark.parametrize(
    ("n", "settings"),
    [
        (1000, {"C": 10}),
        (6000, {"C": 10, "gamma": 1e-4}),  # long sums of nearly equal values
        (1000, {"kernel": "poly", "coef0": 1}),
        (1000, {"kernel": "sigmoid", "gamma": 0.02}),
    ],
    ids=str,
)
def test_predictions_follow_the_decision_values_right_at_the_boundary(n, settings):
    X, y = blobs(n, 10, spread=0.4)
    model = SVM(**settings).fit(X, y)
    values = model.decision_function(X)
    low, high = X[values < 0][:100], X[values > 0][:100]
    for _ in range(28):
        middle = (low + high) / 2
        above = model.decision_function(middle)[:, None] > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
        assert model.predict(np.vstack([low, high])).tolist() == [0] * 100 + [1] * 100


def test_an_enormous_query_gets_the_intercept():
    X, y = blobs(1000, 10, spread=0.4)
    model = SVM().fit(X, y)
    assert np.all(model.predict(X * 1e200) == (model.intercept_ > 0))
    np.testing.assert_allclose(model.decision_function(X * 1e200), model.intercept_[0])


@pytest.mark.parametrize("kernel", ["poly", "sigmoid"])
@pytest.mark.parametrize("size", [1e13, 1e60])
def test_queries_that_overflow_float32_are_predicted_as_by_libsvm(kernel, size):
    X, y = blobs(1000, 10, spread=0.4)
    ours, theirs = (kind(kernel=kernel, gamma=0.02, tol=1e-5).fit(X, y) for kind in (SVM, SVC))
    assert np.mean(ours.predict(X * size) == theirs.predict(X * size)) > 0.99


def test_a_second_fit_and_a_pickle_keep_nothing_from_earlier_predictions():
    X, y = blobs(1000, 10, spread=0.4)
    model = SVM().fit(X, y)
    stored, first = pickle.dumps(model), model.predict(X)
    assert pickle.dumps(model) == stored
    np.testing.assert_array_equal(pickle.loads(stored).predict(X), first)
    assert np.mean(model.fit(X, 1 - y).predict(X) == first) < 0.01


def test_one_row_gets_the_value_that_it_gets_among_many():
    X, y = blobs(900, n_classes=3)
    model = SVM().fit(X, y)
    np.testing.assert_allclose(model.decision_function(X[:1]), model.decision_function(X)[:1])


def test_many_classes_trained_side_by_side_agree_with_libsvm():
    assert_agrees(*blobs(1500, n_classes=5, spread=2))


def test_a_fit_that_reaches_the_cap_says_so():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = SVM(max_iter=5).fit(*blobs())
    assert not model.converged_
    assert model.n_iter_.tolist() == [5]


def test_identical_rows_give_the_larger_class():
    assert SVM().fit(np.ones((9, 2)), [0] * 3 + [1] * 6).predict([[1, 1]]).tolist() == [1]


def test_a_data_frame_keeps_its_column_names():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = SVM().fit(frame, pd.Series(y).map({0: "wake", 1: "sleep"}))
    assert model.feature_names_in_.tolist() == list("abcd")
    assert set(model.predict(frame)) == {"wake", "sleep"}


def test_a_data_frame_is_checked_as_by_scikit_learn():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = SVM().fit(frame, pd.Series(y))
    np.testing.assert_array_equal(model.predict(frame), SVC().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacd")])
    with pytest.raises(ValueError, match="NaN"):
        model.predict(frame.mask(frame > 2))
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X)


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 0},
        {"C": np.nan},
        {"kernel": "gauss"},
        {"gamma": -1},
        {"degree": 2.5},
        {"max_iter": 0},
        {"cache_size": "1 GB"},
        {"class_weight": {"typo": 2}},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        SVM(**settings).fit(*blobs())


def test_a_kernel_that_overflows_is_refused():
    X, y = blobs()
    with pytest.raises(InputError, match="overflows"):
        SVM(kernel="poly", gamma=1, degree=30).fit(X * 1e6, y)
