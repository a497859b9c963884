"""Leave-one-out for one two-class machine: each sample takes the cheapest route that is certain."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lvqkit.runtime.parallel import run_tasks, worker_count
from lvqkit.svm.kernels import spans
from lvqkit.svm.matrices import RowCache, WholeMatrix, whole_bytes
from lvqkit.svm.pivoting import FAILED, MAX_EVENTS, STOPPED, Tableau
from lvqkit.svm.smo import smo
from lvqkit.svm.solver import Solver

# A path may stop early once it has cost about this many operations; short ones run to their end.
_PATIENCE = 2e7
_NEIGHBOURS = 256


@dataclass
class Omitted:
    """Each sample's decision value from the machine trained without it."""

    decisions: np.ndarray
    estimated: np.ndarray
    refitted: np.ndarray
    converged: bool = True


def omit_each(
    solver: Solver, tol: float, max_steps: int, n_jobs: int | None, label: str | None
) -> Omitted:
    """Leave out each sample of a trained `solver`, which may move closer to its optimum."""
    n, convex = len(solver.coef), solver.matrix.kernel.positive_definite
    if convex and solver.converged:
        solver.sharpen(tol * 1e-3, min(max_steps, 10 * solver.steps + 100_000))
    # A sample with α = 0 has no influence, unless no free α fixes the intercept.
    anchored = convex and bool(solver.free.any())
    pending = solver.coef != 0 if anchored else solver.costs > 0
    result = Omitted(solver.decisions, np.zeros(n, bool), pending.copy())

    def for_pending(work: Callable[[np.ndarray], None], size: int, jobs: int | None) -> None:
        samples = np.flatnonzero(pending)
        batches = [samples[part] for part in spans(len(samples), size)]
        if batches:
            jobs = jobs if n > 300 else 1
            run_tasks(work, batches, n_jobs=jobs, threads=True, local=True, label=label)

    def follow_paths(samples: np.ndarray) -> None:
        work = np.empty((MAX_EVENTS, n))
        for sample in samples:
            outcome, gap = tableau.leave_out(sample, int(np.sqrt(_PATIENCE / n)), work)
            if outcome != FAILED:
                result.decisions[sample] = solver.signs[sample] + gap
                result.estimated[sample], pending[sample] = outcome == STOPPED, False

    def refit(samples: np.ndarray) -> None:
        for sample in samples:
            estimate = _certain_estimate(solver, sample, gap, tol) if certify else None
            if estimate is None:
                without = _without(solver, sample, convex).solve(tol, max_steps, 20 * tol)
                result.converged &= without.converged
            result.decisions[sample] = without.decisions[sample] if estimate is None else estimate
            result.estimated[sample] = estimate is not None

    budget = solver.matrix.budget
    has_tableau = anchored and 8 * n * n <= budget
    if has_tableau:
        solver.matrix = solver.matrix.in_double()
        tableau = Tableau(solver)
        for_pending(follow_paths, 32, n_jobs)
        del tableau
    if pending.any():
        embedding = solver.matrix.embedding
        if isinstance(solver.matrix, RowCache) and whole_bytes(embedding) <= budget:
            solver.matrix = WholeMatrix(embedding, budget)
        certify, gap = convex and solver.converged and n > _NEIGHBOURS, _duality_gap(solver)
        # A cache changes as it is used, so threads cannot share it.
        cached = isinstance(solver.matrix, RowCache)
        size = max(1, 20_000 // n // worker_count(n_jobs))
        for_pending(refit, size, 1 if cached else n_jobs)
    return result


def _without(full: Solver, sample: int, convex: bool) -> Solver:
    """A solver at a feasible start in which the sample has no part."""
    costs = full.costs.copy()
    costs[sample] = 0
    if not convex:  # a local optimum reached from the full solution would remember the sample
        return Solver(full.matrix, full.signs, costs)
    solver = full.copy()
    solver.set_costs(costs)
    if full.coef[sample] == 0:
        return solver
    # Others take over its coefficient: free samples first, then those nearest to the margin.
    sign = full.signs[sample]
    limit = solver.upper if sign > 0 else solver.lower
    room = np.abs(limit - full.coef)
    room[sample] = 0
    takers = np.flatnonzero(room)
    takers = takers[np.argsort(-sign * full.residual[takers], kind="stable")]
    left = abs(full.coef[sample]) - np.cumsum(room[takers])
    hair = 1e-12 * abs(full.coef[sample])
    count = min(np.count_nonzero(left > hair) + 1, len(takers))
    coef = limit[takers[:count]]
    if count and left[count - 1] < -hair:
        coef[-1] += sign * left[count - 1]
    solver.move(np.append(takers[:count], sample), np.append(coef, 0.0))
    return solver


def _duality_gap(solver: Solver) -> float:
    excess = solver.signs * solver.decisions - 1
    return float(np.abs(solver.coef) @ excess + solver.costs @ np.maximum(0, -excess))


def _certain_estimate(full: Solver, sample: int, gap: float, tol: float) -> float | None:
    """An estimate of the sample's decision value without it, if its sign can be proved cheaply.

    A sample that is wrong with itself in training is wrong without. For the others, take the best
    machine without the sample whose boundary passes through it; its dual is ours with the sample's
    label set to 0 and its α free. If any dual value exceeds the primal cost of the full machine on
    the other samples, the optimum lies on the full machine's side of that boundary, by convexity.
    """
    sign, intercept = full.signs[sample], full.intercept
    margin, alpha = sign * (sign - full.residual[sample] + intercept), abs(full.coef[sample])
    closeness, nowhere = np.zeros(len(full.coef)), np.zeros(len(full.coef), bool)
    full.matrix.subtract(np.array([sample]), np.ones(1), closeness, nowhere)
    closeness[~full.free] += np.ptp(closeness) * (1 + np.abs(full.residual - intercept))[~full.free]
    closeness[sample] = -np.inf
    rows = np.sort(np.argpartition(closeness, _NEIGHBOURS)[:_NEIGHBOURS])
    own, block = np.searchsorted(rows, sample), full.matrix.block(rows)
    coef, residual = full.coef[rows], full.residual[rows]
    lower, upper = full.lower[rows], full.upper[rows]
    if margin < -tol:
        # The path starts with this slope, as far as the neighbours tell.
        residual[own], target = intercept - sign, -1.0
    else:
        residual[own] -= sign
        target = margin
    lower[own], upper[own] = -np.inf, np.inf
    start = residual.copy()
    smo(block, coef, residual, lower, upper, 0.05, 4 * _NEIGHBOURS)
    change = coef - full.coef[rows]
    slope = abs(target) / max(abs(change[own]), 1e-300)
    estimate = float(sign * (margin - alpha * slope))
    if margin < -tol:
        return estimate
    gain = change @ (start + residual) / 2
    needed = alpha - full.costs[sample] * max(0, 1 - margin) + gap
    return estimate if margin > tol and gain > needed * (1 + tol) and sign * estimate > 0 else None
