"""A search over C and the kernel's parameters that reuses distances, kernels and solutions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from lvqkit.runtime.errors import InputError
from lvqkit.runtime.parallel import worker_count
from lvqkit.runtime.progress import progress
from lvqkit.svm.classifier import SVM
from lvqkit.svm.grid_solver import GridSolver
from lvqkit.svm.kernels import Kernel, spans
from lvqkit.svm.problem import Problem
from lvqkit.svm.settings import check_setting

SEARCHABLE = ("C", "gamma", "degree", "coef0")


@dataclass(frozen=True)
class GridResult:
    """Every cell's outcome on every split.

    `cells` holds each cell's parameters, with the grid's last parameter varying fastest.
    `train_errors`, `test_errors` and `converged` are (n_cells, n_splits). `predictions`
    (n_cells, n_splits, n_samples) indexes `classes`, for every row whichever part it is in.
    """

    cells: list[dict[str, Any]]
    train_errors: np.ndarray
    test_errors: np.ndarray
    converged: np.ndarray
    classes: np.ndarray
    predictions: np.ndarray

    @property
    def best(self) -> dict[str, Any]:
        """The first cell of least mean test error, among those that converged if any did."""
        unconverged = ~self.converged.all(axis=1)
        return self.cells[int(np.argmin(self.test_errors.mean(axis=1) + 2 * unconverged))]


def search_grid(
    svm: SVM,
    X: Any,
    y: Any,
    splits: Iterable[tuple[Any, Any]],
    grid: Mapping[str, Sequence[Any]],
    *,
    steps_per_sample: int = 100,
    n_jobs: int | None = -1,
    label: str | None = None,
) -> GridResult:
    """Train `svm` on each split's training rows with each combination of the values in `grid`.

    `splits` gives (train, test) row indices; `grid` has any of "C", "gamma", "degree" and "coef0".
    Balanced class weights and `gamma="scale"` come from each training part. X is not scaled.
    A cell that needs more than `steps_per_sample` solver steps per sample is marked as not
    converged, and keeps the errors that it had by then. `label` names a progress bar.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import StratifiedKFold
    >>> X, y = load_iris(return_X_y=True)
    >>> splits = StratifiedKFold(5).split(X, y)
    >>> search_grid(SVM(), X, y, splits, {"C": [0.01, 1], "gamma": [0.1, 100]}).best
    {'C': 1, 'gamma': 0.1}
    """
    problem, cells = Problem.of(svm, X, y), _cells(grid)
    everything = np.arange(len(problem.X))
    parts = [(everything[train], everything[test]) for train, test in splits]
    if not parts or not all(len(train) and len(test) for train, test in parts):
        raise InputError("The search needs at least one split, each with training and test rows.")
    weights = [np.bincount(train, minlength=len(everything)).astype(float) for train, _ in parts]
    Cs, C_of = np.unique([float(cell.get("C", svm.C)) for cell in cells], return_inverse=True)
    # Beyond two classes the coefficients of all splits and all C are held at once.
    per_split = len(Cs) * len(everything) * (len(problem.classes) + 1)
    batches = list(spans(len(parts), max(worker_count(n_jobs), (1 << 25) // per_split)))
    by_kernels: dict[tuple[Kernel, ...], list[int]] = {}
    for index, cell in enumerate(cells):
        kernels = tuple(problem.kernel_for(cell, each) for each in weights)
        by_kernels.setdefault(kernels, []).append(index)
    predictions = np.empty((len(cells), len(parts), len(everything)), np.int16)
    converged = np.empty(predictions.shape[:2], bool)
    with progress(label, len(batches) * len(by_kernels)) as advance:
        for batch in batches:
            shares = [problem.shares(each) for each in weights[batch]]
            search = GridSolver(problem, shares, Cs, steps_per_sample)
            for kernels, indices in by_kernels.items():
                winners, finished = search.run(kernels[batch], n_jobs)
                predictions[indices, batch] = winners.swapaxes(0, 1)[C_of[indices]]
                converged[indices, batch] = finished.T[C_of[indices]]
                advance()
    wrong = predictions != problem.codes
    train_errors, test_errors = (
        np.column_stack([wrong[:, split, rows].mean(axis=1) for split, rows in enumerate(side)])
        for side in zip(*parts, strict=True)
    )
    return GridResult(cells, train_errors, test_errors, converged, problem.classes, predictions)


def _cells(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    for name, values in grid.items():
        if name not in SEARCHABLE:
            raise InputError(f"The SVM's search covers {', '.join(SEARCHABLE)}; got {name!r}.")
        if isinstance(values, str) or not np.iterable(values) or not len(values):
            raise InputError(f"The grid needs a list of values for {name}; got {values!r}.")
        for value in values:
            check_setting(name, value)
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
