import numpy as np
import pytest
from sklearn.model_selection import KFold
from sklearn.svm import SVC

from lvqkit.runtime.errors import InputError
from lvqkit.svm import SVM, search_grid
from tests.svm.cases import blobs


def assert_equals_plain_fits(X, y, grid, splits=None, cache_size=1024, **settings):
    splits = splits or list(KFold(2).split(X))
    result = search_grid(SVM(cache_size=cache_size, **settings), X, y, splits, grid)
    assert result.converged.all()
    for index, cell in enumerate(result.cells):
        for split, (train, test) in enumerate(splits):
            expected = SVC(**settings, **cell).fit(X[train], y[train]).predict(X)
            assert np.mean(result.classes[result.predictions[index, split]] != expected) < 0.01
            for errors, rows in ((result.train_errors, train), (result.test_errors, test)):
                error = np.mean(expected[rows] != y[rows])
                assert errors[index, split] == pytest.approx(error, abs=1.01 / len(rows) + 0.002)
    return result


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("kernel", "grid"),
    [
        ("rbf", {"gamma": [0.03, 1, "scale"], "C": [100, 0.1, 1]}),
        ("linear", {"C": [0.01, 0.1, 10]}),
        ("poly", {"C": [0.1, 2], "degree": [2, 3], "coef0": [1]}),
        ("sigmoid", {"C": [0.1, 1], "gamma": [0.02], "coef0": [-1, 0]}),
    ],
)
def test_each_cell_equals_a_plain_fit(kernel, grid, n_classes):
    assert_equals_plain_fits(*blobs(160, n_classes=n_classes), grid, kernel=kernel)


@pytest.mark.parametrize("cache_size", [1024, 12, 2])
def test_shared_distances_a_shared_kernel_and_row_caches_agree(cache_size):
    X, y = blobs(1500)
    assert_equals_plain_fits(X, y, {"gamma": [0.05, 0.5], "C": [0.5, 5]}, cache_size=cache_size)


@pytest.mark.parametrize("cache_size", [7, 0.5])
def test_splits_of_wide_data_take_turns_on_one_cache(cache_size):
    X, y = blobs(1500, 40, spread=0.25)
    assert_equals_plain_fits(X, y, {"gamma": [0.01], "C": [0.5, 20]}, cache_size=cache_size)


def test_cells_come_with_the_last_parameter_varying_fastest():
    result = assert_equals_plain_fits(*blobs(), {"gamma": [1, 0.1], "C": [3, 2]})
    assert [tuple(cell.values()) for cell in result.cells] == [(1, 3), (1, 2), (0.1, 3), (0.1, 2)]


def test_test_rows_have_no_part_in_training():
    X, y = blobs(200)
    splits, svm = [(np.arange(100), np.arange(100, 200))], SVM(class_weight="balanced")
    other_X, other_y = X.copy(), y.copy()
    other_X[150:] *= 5
    other_y[100:] = 0
    first, second = (
        search_grid(svm, *data, splits, {"C": [0.3, 3]}) for data in ((X, y), (other_X, other_y))
    )
    np.testing.assert_array_equal(first.predictions[..., :150], second.predictions[..., :150])


def test_a_class_that_a_training_part_lacks_is_never_predicted():
    X, y = blobs(150, n_classes=4)
    splits = [(np.flatnonzero(y > 1), np.flatnonzero(y <= 1))]
    assert np.all(assert_equals_plain_fits(X, y, {"C": [1, 5]}, splits).test_errors == 1)


def test_a_hopeless_cell_is_marked_and_not_chosen():
    X, y = blobs(300, 10, spread=0.2)
    result = search_grid(
        SVM(kernel="linear", max_iter=2000), X, y, KFold(2).split(X), {"C": [1e5, 0.01]}
    )
    assert result.converged.tolist() == [[False, False], [True, True]]
    assert result.best == {"C": 0.01}


def test_the_number_of_jobs_changes_nothing():
    X, y = blobs(400)
    one, two = (
        search_grid(SVM(), X, y, KFold(3).split(X), {"C": [1, 9], "gamma": [0.1, 1]}, n_jobs=jobs)
        for jobs in (1, 2)
    )
    np.testing.assert_array_equal(one.predictions, two.predictions)


@pytest.mark.parametrize("grid", [{"tol": [0.1]}, {"C": []}, {"C": 1}, {"gamma": [1, -1]}], ids=str)
def test_a_bad_grid_is_refused_by_name(grid):
    X, y = blobs()
    with pytest.raises(InputError, match=next(iter(grid))):
        search_grid(SVM(), X, y, KFold(2).split(X), grid)
