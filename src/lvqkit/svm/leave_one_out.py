"""Exact leave-one-out for the SVM, from one fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lvqkit.runtime.parallel import run_tasks, worker_count
from lvqkit.svm.classifier import SVM
from lvqkit.svm.machines import Machines, Solution, class_scores, votes
from lvqkit.svm.omission import Omitted, omit_each
from lvqkit.svm.problem import Pair, Problem, warn_unconverged


@dataclass(frozen=True)
class SVMLeaveOneOut:
    """What the machines trained without each sample say about it.

    `predictions` is (n_samples,). `scores` are the decision values, shaped like those of
    `SVM.decision_function`: pool them for an AUC. Where `estimated` is set, work stopped once the
    prediction was certain, and the score is extrapolated. `n_refits` counts the samples whose
    removal changed a machine.
    """

    classes: np.ndarray
    predictions: np.ndarray
    scores: np.ndarray
    estimated: np.ndarray
    error: float
    train_error: float
    n_refits: int
    converged: bool


def svm_leave_one_out(
    svm: SVM,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    n_jobs: int | None = -1,
    label: str | None = None,
) -> SVMLeaveOneOut:
    """Predict each row of X (n_samples, n_features) as `svm` would if trained on all the others.

    γ and balanced class weights are fixed once, from all samples: weights that were recomputed
    would give away the class of the missing sample. `label` names a progress bar.

    >>> from sklearn.datasets import load_iris
    >>> result = svm_leave_one_out(SVM(C=10), *load_iris(return_X_y=True))
    >>> round(result.error, 3)
    0.027
    """
    problem = Problem.of(svm, X, y, sample_weight)
    pairs, n_classes = problem.pairs, len(problem.classes)
    workers = worker_count(n_jobs)
    largest = max(len(pair.rows) for pair in pairs)
    if len(pairs) > workers and largest > 200 and 16 * largest**2 * workers <= problem.budget:
        shared = (problem, n_jobs, None)
        outcomes = run_tasks(
            _omit_each, pairs, shared=shared, n_jobs=n_jobs, threads=True, local=True, label=label
        )
    else:
        outcomes = [_omit_each(pair, problem, n_jobs, label) for pair in pairs]

    solutions = [solution for solution, _ in outcomes]
    decisions = Machines.assemble(problem, problem.kernel, solutions)[0].decisions(problem.X)
    train_error = np.mean(votes(decisions, n_classes).argmax(axis=0) != problem.codes)
    estimated, refitted = np.zeros((2, len(problem.X)), bool)
    for values, pair, (_, omitted) in zip(decisions, pairs, outcomes, strict=True):
        values[pair.rows] = omitted.decisions
        estimated[pair.rows] |= omitted.estimated
        refitted[pair.rows] |= omitted.refitted
    winners = votes(decisions, n_classes).argmax(axis=0)
    converged = all(solution.converged and omitted.converged for solution, omitted in outcomes)
    if not converged:
        warn_unconverged()
    return SVMLeaveOneOut(
        classes=problem.classes,
        predictions=problem.classes[winners],
        scores=class_scores(decisions, n_classes),
        estimated=estimated,
        error=float(np.mean(winners != problem.codes)),
        train_error=float(train_error),
        n_refits=int(refitted.sum()),
        converged=converged,
    )


def _omit_each(
    pair: Pair, problem: Problem, n_jobs: int | None, label: str | None
) -> tuple[Solution, Omitted]:
    solver = problem.solve(pair)
    omitted = omit_each(solver, problem.svm.tol, problem.max_steps(len(pair.rows)), n_jobs, label)
    return Solution.of(solver), omitted
