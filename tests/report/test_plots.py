import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lvqkit import GLVQ, GRLVQ, LGMLVQ, InputError
from lvqkit.report.plots import (
    plot_class_relevances,
    plot_projection,
    plot_prototypes,
    plot_relevances,
)

X, y = load_iris(return_X_y=True, as_frame=True)


@pytest.fixture(scope="module")
def local():
    return make_pipeline(StandardScaler(), LGMLVQ(n_prototypes=3, random_state=0)).fit(X, y)


def bars(figure):
    axes = figure.axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    return dict(zip(names, [bar.get_width() for bar in axes.patches], strict=True))


def test_bars_are_the_relevances_of_the_named_columns_from_the_highest_down(local):
    drawn = bars(plot_relevances(local))
    assert drawn == pytest.approx(dict(zip(X.columns, 4 * local[-1].relevances_, strict=True)))
    assert list(drawn.values()) == sorted(drawn.values(), reverse=True)


def test_names_follow_a_selection_inside_a_searched_pipeline():
    pipeline = make_pipeline(SelectKBest(k=2), StandardScaler(), GRLVQ(random_state=0))
    search = GridSearchCV(pipeline, {"grlvq__n_prototypes": [3]}, cv=2).fit(X, y)
    assert set(bars(plot_relevances(search))) == {"petal length (cm)", "petal width (cm)"}


def test_band_powers_are_mapped_by_channel_and_frequency_whatever_their_order():
    model = GRLVQ(random_state=0).fit(X.to_numpy(), y)
    figure = plot_relevances(model, ["O1_9Hz", "C3_10Hz", "C3_9Hz", "O1_10Hz"])
    expected = 4 * model.relevances_[[[0, 3], [2, 1]]]
    np.testing.assert_allclose(figure.axes[0].images[0].get_array(), expected, rtol=1e-6)


def test_the_users_axes_are_used_and_their_names_are_not_read_as_math():
    figure = Figure()
    model = GRLVQ(random_state=0).fit(X.to_numpy(), y)
    assert plot_relevances(model, [r"$\no{$", "b", "c", "d"], ax=figure.subplots()) is figure
    figure.savefig(io.BytesIO(), format="png")


def test_the_projection_shows_the_scaled_rows(local):
    first_class = plot_projection(local, X, y).axes[0].lines[0].get_xydata()
    np.testing.assert_allclose(first_class, local[-1].project(local[0].transform(X[:50])))


def test_class_relevances_have_a_column_for_each_class(local):
    drawn = plot_class_relevances(local).axes[0].images[0].get_array()
    np.testing.assert_allclose(np.sort(drawn.T), np.sort(4 * local[-1].class_relevances_), 1e-6)


def test_prototypes_are_drawn_in_the_order_of_the_relevances(local):
    model, figure = local[-1], plot_prototypes(local, X)
    expected = model.prototypes_[model.prototype_labels_ == 0][0, np.argsort(-model.relevances_)]
    np.testing.assert_allclose(figure.axes[0].lines[0].get_xdata(), expected)
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_model_without_relevances_is_refused_with_a_remedy():
    with pytest.raises(InputError, match=r"GLVQ has no relevances_\. Use GRLVQ"):
        plot_relevances(GLVQ(random_state=0).fit(X, y))


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        plot_relevances(GRLVQ())
