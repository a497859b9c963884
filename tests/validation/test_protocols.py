import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lvqkit.runtime.errors import InputError
from lvqkit.svm import SVM, svm_xi_alpha
from lvqkit.validation import leave_one_out, make_splits, multiple_hold_out, xi_alpha
from tests.validation.examples import blobs, fingerprints


@pytest.mark.parametrize("model", [KNeighborsClassifier(7), LinearDiscriminantAnalysis()])
@pytest.mark.parametrize(("n_classes", "auc"), [(2, "roc_auc"), (3, "roc_auc_ovr")])
def test_hold_out_figures_equal_scikit_learns_on_the_same_splits(n_classes, auc, model):
    data = blobs(distance=1, n_classes=n_classes)
    result = multiple_hold_out(model, data.X, data.y)
    theirs = cross_validate(
        model,
        data.X,
        data.y,
        cv=make_splits(data, "holdout"),
        scoring=["accuracy", "balanced_accuracy", auc],
        return_train_score=True,
    )
    assert result.test_error == pytest.approx(1 - theirs["test_accuracy"].mean())
    assert result.test_sd == pytest.approx(theirs["test_accuracy"].std(ddof=1))
    assert result.train_error == pytest.approx(1 - theirs["train_accuracy"].mean())
    assert result.balanced_error == pytest.approx(1 - theirs["test_balanced_accuracy"].mean())
    assert result.auc == pytest.approx(theirs[f"test_{auc}"].mean())
    drawn = np.trapezoid(result.roc.true_positive_rate, result.roc.false_positive_rate)
    assert drawn == pytest.approx(result.auc, abs=0.01)


def test_with_groups_the_figures_are_those_of_the_pooled_predictions():
    data, model = blobs(distance=1, n_subjects=7), LinearDiscriminantAnalysis()
    result = multiple_hold_out(model, data.X, data.y, groups=data.subjects)
    predicted = cross_val_predict(model, data.X, data.y, cv=make_splits(data, "subjects"))
    wrong = pd.Series(predicted != data.y)
    assert result.test_error == pytest.approx(wrong.mean())
    assert result.confusion.tolist() == confusion_matrix(data.y, predicted).tolist()
    assert result.subject_errors == pytest.approx(
        wrong.groupby(data.subjects.astype(str)).mean().to_dict()
    )


def test_folds_that_hold_one_class_each_still_give_an_auc():
    data = fingerprints(n_subjects=4)
    X = data.X + 100 * data.y[:, None]
    assert multiple_hold_out(KNeighborsClassifier(1), X, data.y, groups=data.subjects).auc == 1


def test_a_data_frame_reaches_a_pipeline_that_picks_columns_by_name():
    data = blobs(40, distance=9)
    frame = pd.DataFrame(data.X, columns=list("wxyz"), index=np.arange(40)[::-1])
    model = make_pipeline(make_column_transformer((StandardScaler(), ["w"])), SVC())
    assert multiple_hold_out(model, frame, data.y).test_error == 0
    assert leave_one_out(model, frame, data.y, n_jobs=1).error == 0


def test_an_estimator_without_a_seed_gives_repeatable_results():
    data, model = blobs(), DummyClassifier(strategy="uniform")
    first, second = (multiple_hold_out(model, data) for _ in range(2))
    assert first.confusion.tolist() == second.confusion.tolist()
    assert model.random_state is None


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (KNeighborsClassifier(4),) * 2,
        (KNeighborsClassifier(3, weights="distance"),) * 2,
        (SVM(C=3, gamma=0.3, tol=1e-6), SVC(C=3, gamma=0.3, tol=1e-6)),
    ],
)
def test_the_fast_routes_behind_a_scaler_equal_refitting(ours, theirs, n_classes):
    data = blobs(45, distance=1, n_classes=n_classes)
    X = data.X * [1, 100, 0.01, 1]
    result = leave_one_out(make_pipeline(StandardScaler(), ours), X, data.y, n_jobs=1)
    expected = cross_val_predict(
        theirs, StandardScaler().fit_transform(X), data.y, cv=LeaveOneOut()
    )
    assert result.predictions.tolist() == expected.tolist()
    assert result.error == np.mean(expected != data.y)


def test_any_other_estimator_is_refitted_and_its_scores_are_pooled():
    data, model = blobs(40, distance=1), LinearDiscriminantAnalysis()
    result = leave_one_out(model, data, n_jobs=1)
    scores = cross_val_predict(model, data.X, data.y, cv=LeaveOneOut(), method="decision_function")
    assert result.predictions.tolist() == np.where(scores > 0, "b", "a").tolist()
    assert result.auc == pytest.approx(roc_auc_score(data.y, scores))
    assert result.balanced_error == pytest.approx(
        1 - balanced_accuracy_score(data.y, result.predictions)
    )


def test_a_step_that_sees_the_labels_is_refitted_for_each_row():
    noise = blobs(40, n_features=2000, distance=0)
    model = make_pipeline(SelectKBest(k=20), KNeighborsClassifier(3))
    assert leave_one_out(model, noise, n_jobs=1).error > 0.3


def test_balanced_class_weights_do_not_give_away_the_missing_row():
    noise = blobs(60, distance=0).take(np.r_[0:60:2, 1:30:2])
    result = leave_one_out(SVC(C=1e-3, class_weight="balanced"), noise, n_jobs=1)
    assert result.balanced_error >= 0.4


def test_leaving_out_the_only_row_of_one_of_two_classes_is_refused():
    with pytest.raises(InputError, match="'b' has one row"):
        leave_one_out(SVM(), np.arange(5.0)[:, None], list("aaaab"))


def test_xi_alpha_behind_a_scaler_is_that_of_the_scaled_data():
    data = blobs(distance=2)
    estimate = xi_alpha(make_pipeline(StandardScaler(), SVM()), 1000 * data.X + 5, data.y)
    expected = svm_xi_alpha(SVM(), StandardScaler().fit_transform(data.X), data.y)
    assert (estimate.error, estimate.recall) == (expected.error, expected.recall)


def test_xi_alpha_refuses_other_classifiers():
    with pytest.raises(InputError, match="Use leave_one_out"):
        xi_alpha(KNeighborsClassifier(), blobs())
