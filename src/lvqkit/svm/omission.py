"""Leave-one-out for one two-class machine: each sample takes the cheapest route that is certain."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lvqkit.runtime.parallel import run_tasks
from lvqkit.runtime.progress import progress
from lvqkit.svm.certificate import NEIGHBOURS, Certifier
from lvqkit.svm.embedding import Embedding, single_noise
from lvqkit.svm.kernels import spans
from lvqkit.svm.matrices import RowCache, WholeMatrix, kernel_sums, whole_bytes
from lvqkit.svm.pivoting import FAILED, STOPPED, Tableau
from lvqkit.svm.solver import Solver


@dataclass
class Omitted:
    """Each sample's decision value from the machine trained without it."""

    decisions: np.ndarray
    estimated: np.ndarray
    refitted: np.ndarray
    converged: bool = True


def omit_each(
    full: Solver, tol: float, max_steps: int, n_jobs: int | None, label: str | None
) -> Omitted:
    """Leave out each sample of a trained solver, which may move closer to its optimum."""
    optimal = full.matrix.kernel.positive_definite and full.converged
    capacity = int(np.sqrt(full.matrix.budget / 8))
    if optimal:
        full.sharpen(tol / 10, min(max_steps, 10 * full.steps + 100_000))
    # A sample with α = 0 has no influence, unless no free α fixes the intercept.
    anchored = full.matrix.kernel.positive_definite and bool(full.free.any())
    pending = full.coef != 0 if anchored else full.costs > 0
    if not full.converged:
        # Each refit would run to the cap as well; the result is marked in any case.
        max_steps = max(max_steps // len(pending), min(max_steps, 1000))
    with progress(label, int(pending.sum())) as advance:
        run = _Run(full, pending, tol, max_steps, n_jobs, advance)
        # Exact values are worth their cost only where there is room to pivot on all samples.
        if optimal and len(pending) > max(capacity, NEIGHBOURS):
            run.certify()
        if optimal and anchored:
            run.follow_paths(capacity)
        run.refit()
    return run.result


class _Run:
    """The routes. Each settles some of the pending samples."""

    def __init__(
        self,
        full: Solver,
        pending: np.ndarray,
        tol: float,
        max_steps: int,
        n_jobs: int | None,
        advance: Callable[[], Any],
    ) -> None:
        self.full, self.pending, self.advance = full, pending, advance
        self.tol, self.max_steps = tol, max_steps
        self.n_jobs = n_jobs if len(pending) > 400 else 1
        self.result = Omitted(full.decisions, np.zeros(len(pending), bool), pending.copy())

    def certify(self) -> None:
        """Stop at once where the sign is certain."""
        for sample, value in Certifier(self.full, self.tol).estimates(np.flatnonzero(self.pending)):
            self._settle(sample, value, estimated=True)

    def follow_paths(self, capacity: int) -> None:
        """Pivot on a tableau of the free samples, some pending ones and those near the margin."""
        full, n = self.full, len(self.pending)
        n_free = int(full.free.sum())
        room = capacity - n_free
        # A tableau that displaces the cache has to fit, and to serve enough samples to pay.
        if capacity < n and (room < capacity // 8 or self.pending.sum() <= n_free // 32):
            return
        budget = full.matrix.budget
        if isinstance(full.matrix, RowCache) and capacity < n:  # the tableau takes its place
            full.matrix = RowCache(full.matrix.embedding, budget / 4)
        bounded = np.flatnonzero(self.pending & ~full.free)
        waiting = self.pending & full.free
        per_tableau = n if capacity >= n else max(room // 2, room - capacity // 4)
        for group in spans(max(len(bounded), 1), per_tableau):
            waiting[bounded[group]] = True
            distance = np.abs(full.decisions - full.signs)
            distance[waiting], distance[full.free] = -1, -2
            # Few samples far from the margin ever reach it; leave them out where they cost much.
            needed = np.count_nonzero(distance < 0)
            size = max(int(needed * 1.4), int(np.sqrt(2e10 / n_free)))
            rows = np.argsort(distance, kind="stable")[: min(size, capacity)]
            tableau, samples = Tableau(full, rows), np.flatnonzero(waiting)
            for batch in spans(len(samples), min((1 << 23) // len(rows), (1 << 26) // n)):
                self._follow(tableau, samples[batch])
            waiting[:] = False
            del tableau
        if full.matrix.budget < budget:
            full.matrix = RowCache(full.matrix.embedding, budget)

    def refit(self) -> None:
        """Train again, from the full solution where the problem is convex."""
        full, samples = self.full, np.flatnonzero(self.pending)
        embedding, budget = full.matrix.embedding, full.matrix.budget
        if (
            isinstance(full.matrix, RowCache)
            and len(samples) > 8
            and whole_bytes(embedding) <= budget
        ):
            full.matrix = WholeMatrix(embedding, budget)

        def decide(sample: int) -> float:
            return self._solved(_without(full, sample), sample)

        # A cache changes as it is used, so threads cannot share it.
        jobs = 1 if isinstance(full.matrix, RowCache) else self.n_jobs
        for batch in spans(len(samples), 64):
            values = run_tasks(decide, samples[batch], n_jobs=jobs, threads=True, local=True)
            for sample, value in zip(samples[batch], values, strict=True):
                self._settle(sample, value)

    def _follow(self, tableau: Tableau, samples: np.ndarray) -> None:
        """The tableau only proposes solutions: the solver checks each on all samples."""
        full, rows = self.full, tableau.rows
        batches = [samples[part] for part in spans(len(samples), 32)]
        paths = run_tasks(tableau.leave_out, batches, n_jobs=self.n_jobs, threads=True, local=True)
        outcomes, gaps, coefs = (np.concatenate(field) for field in zip(*paths, strict=True))
        del paths
        changes = coefs - full.coef[rows]
        balanced = np.abs(changes.sum(axis=1)) <= 1e-7 * np.abs(full.coef[samples])
        usable = (outcomes != FAILED) & balanced
        changes[~usable] = 0
        embedding = full.matrix.embedding
        sizes = np.maximum(changes.max(axis=0), -changes.min(axis=0))
        if single_noise(sizes, embedding.magnitudes[rows]) < self.tol / 10:
            embedding = Embedding(embedding.kernel, embedding.X, single=True)
        moved = np.flatnonzero(sizes)
        changes = changes.astype(embedding.dtype, copy=False).take(moved, axis=1)
        shifts = kernel_sums(embedding, rows[moved], changes)
        for index in np.flatnonzero(usable):
            sample, stopped = samples[index], outcomes[index] == STOPPED
            solver = full.copy()
            solver.coef[rows] = coefs[index]
            solver.set_cost(sample, abs(solver.coef[sample]))
            solver.residual -= shifts[index]
            value, sign = self._solved(solver, sample), full.signs[sample]
            if not stopped:
                self._settle(sample, value)
            elif sign * value < 0:
                self._settle(sample, sign * min(sign * value, 1 + sign * gaps[index]), True)

    def _solved(self, solver: Solver, sample: int) -> float:
        if not solver.solve(self.tol, self.max_steps, 20 * self.tol).converged:
            self.result.converged = False
        return float(solver.signs[sample] - solver.residual[sample] + solver.intercept)

    def _settle(self, sample: int, value: float, estimated: bool = False) -> None:
        self.result.decisions[sample], self.result.estimated[sample] = value, estimated
        self.pending[sample] = False
        self.advance()


def _without(full: Solver, sample: int) -> Solver:
    """A solver at a feasible start in which the sample has no part."""
    solver = full.copy()
    solver.set_cost(sample, 0)
    if not full.matrix.kernel.positive_definite:
        # A local optimum reached from the full solution would remember the sample.
        return Solver(full.matrix, full.signs, solver.costs)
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
    count = min(int(np.sum(left > hair)) + 1, len(takers))
    coef = limit[takers[:count]]
    if count and left[count - 1] < -hair:
        coef[-1] += sign * left[count - 1]
    solver.move(np.append(takers[:count], sample), np.append(coef, 0.0))
    return solver
