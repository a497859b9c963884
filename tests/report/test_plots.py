import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lvqkit import GLVQ, GMLVQ, GRLVQ, LGMLVQ, InputError, load, save
from lvqkit.report.plots import (
    plot_class_relevances,
    plot_projection,
    plot_prototypes,
    plot_relevances,
)
from lvqkit.report.style import plain_apart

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


def test_a_loaded_model_plots_as_the_pipeline_that_was_saved(local, tmp_path):
    save(local, tmp_path / "model.lvq")
    model, reordered = load(tmp_path / "model.lvq"), X.iloc[:, ::-1]
    assert bars(plot_relevances(model)) == bars(plot_relevances(local))
    for plot, labels in ((plot_projection, [y]), (plot_prototypes, [])):
        ours, theirs = plot(model, reordered, *labels), plot(local, X, *labels)
        np.testing.assert_allclose(*(f.axes[0].lines[0].get_xydata() for f in (ours, theirs)))


def test_all_ten_digits_are_drawn_whole_each_in_a_look_of_its_own():
    pixels, digits = load_digits(return_X_y=True)
    model = GMLVQ(10, n_epochs=1, random_state=0).fit(pixels, digits)
    rows = plot_projection(model, pixels, digits).axes[0].lines[::2]
    assert [len(line.get_xdata()) for line in rows] == np.bincount(digits).tolist()
    assert len({(line.get_color(), line.get_marker()) for line in rows}) == 10
    assert len(plot_prototypes(model).axes[0].lines) == 10


def test_a_figure_says_what_it_has_no_room_for():
    rows, labels = np.random.default_rng(0).normal(size=(500, 30)), np.arange(500) % 50
    model = LGMLVQ(250, rank=2, n_epochs=1, random_state=0).fit(rows, labels)
    for figure, parts in (
        (plot_relevances(model), ["20 of 30 features"]),
        (plot_class_relevances(model), ["20 of 30 features"]),
        (plot_prototypes(model), ["48 of 50 classes", "192 of 250 prototypes", "16 of 30 feat"]),
        (plot_projection(model, rows, labels), ["48 of 50 classes", "480 of 500 rows"]),
    ):
        assert all(part in figure.axes[0].get_xlabel() for part in parts)
    names = [f"C{channel}_{band}Hz" for channel in range(14) for band in (1, 2)] + ["age", "mass"]
    label = plot_prototypes(model, feature_names=names).get_supxlabel()
    assert all(part in label for part in ("8 of 50 classes", "12 of 14 channels", "28 of 30 feat"))


def test_names_keep_a_transformers_prefix_only_where_it_tells_them_apart():
    table, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    columns = ["mean concave points", "worst concave points", "mean area"]
    both = make_column_transformer((StandardScaler(), columns), ("passthrough", ["mean area"]))
    model = make_pipeline(both, StandardScaler(), GRLVQ(random_state=0)).fit(table, labels)
    twice = ["standardscaler__mean area", "passthrough__mean area"]
    assert set(bars(plot_relevances(model))) == {*columns[:2], *twice}


@pytest.mark.parametrize("width", [7, 12, 30])
def test_shortened_names_stay_distinct(width):
    names = [f"{'long ' * 9}{a}{' middle' * 5}{b}{' end' * 9}" for a in "xy" for b in range(12)]
    short = plain_apart(names, width)
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= width


def test_shortening_keeps_the_word_in_which_names_differ():
    names = [f"measured by the lab {word} of all concave points" for word in ("mean", "worst")]
    assert [name.split()[2] for name in plain_apart(names, 30)] == ["mean", "worst"]
