import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from lvqkit.runtime.errors import InputError
from lvqkit.svm import SVM, svm_leave_one_out, svm_xi_alpha
from tests.svm.cases import blobs


@pytest.mark.parametrize("rho", [1, 2])
@pytest.mark.parametrize("positive", [0, 1])
def test_the_estimates_follow_the_formula_on_the_solution_of_libsvm(rho, positive):
    X, y = blobs(150, spread=0.7)
    model = SVC(C=0.8, gamma=0.05, tol=1e-6).fit(X, y)
    alpha = np.zeros(len(X))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    slack = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
    flagged = rho * alpha * (1 - rbf_kernel(X, gamma=0.05).min()) + slack >= 1

    estimate = svm_xi_alpha(SVM(C=0.8, gamma=0.05, tol=1e-6), X, y, rho, positive=positive)
    np.testing.assert_array_equal(estimate.flagged, flagged)
    assert estimate.error == flagged.mean()
    assert estimate.recall == pytest.approx(recall_score(y, y ^ flagged, pos_label=positive))
    assert estimate.precision == pytest.approx(precision_score(y, y ^ flagged, pos_label=positive))
    assert estimate.train_error == pytest.approx(1 - model.score(X, y))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_rho_two_flags_every_leave_one_out_error(kernel, n_classes):
    X, y = blobs(n_classes=n_classes, seed=4)
    svm = SVM(kernel=kernel, C=3)
    wrong = svm_leave_one_out(svm, X, y).predictions != y
    assert wrong.any()
    assert svm_xi_alpha(svm, X, y, rho=2).flagged[wrong].all()


@pytest.mark.parametrize(
    ("svm", "reason"), [(SVM(C=1e-3), "inside its bounds"), (SVM(kernel="sigmoid"), "definite")]
)
def test_an_undefined_estimate_gives_the_reason(svm, reason):
    estimate = svm_xi_alpha(svm, blobs(60)[0], np.arange(60) % 2)
    assert np.isnan([estimate.error, estimate.recall, estimate.precision]).all()
    assert reason in estimate.undefined


def test_an_unknown_positive_class_is_refused():
    with pytest.raises(InputError, match="not among"):
        svm_xi_alpha(SVM(), *blobs(), positive="sleep")
